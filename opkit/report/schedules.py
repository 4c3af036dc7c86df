"""What the scheduler wrote for a formula, as source that an author can take over."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Console
from rich.syntax import Syntax

from opkit.report.console import plain
from opkit.report.documents import Document
from opkit.spec.findings import shown
from opkit.spec.scheduled import Schedule


def _files(schedule: Schedule) -> dict[str, str]:
    return {"op.toml": schedule.manifest, **{file: schedule.text(file) for file in schedule.files}}


def document(schedules: Sequence[tuple[str, Schedule]]) -> Document:
    return {"ops": [{"op": name, "files": _files(schedule)} for name, schedule in schedules]}


def show(console: Console, schedules: Sequence[tuple[str, Schedule]]) -> None:
    """What is copied must still work, so no line is wrapped and no character is lost."""
    for _, schedule in schedules:
        for file, text in _files(schedule).items():
            path = shown(schedule.location.file.with_name(file))
            is_toml = file == "op.toml"
            title = f"# ── {path}{', before [[signatures]]' * is_toml} ──"
            syntax = Syntax("", "toml" if is_toml else "python", theme="ansi_dark")
            console.print(plain(title, "bold"), soft_wrap=True)
            code = text.encode(console.encoding, "backslashreplace").decode(console.encoding)
            console.print(syntax.highlight(plain(code).plain), soft_wrap=True)
