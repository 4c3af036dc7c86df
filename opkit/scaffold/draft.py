"""A package that is not yet written."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple


class Draft(NamedTuple):
    files: Mapping[str, bytes]
    origin: str
    """Where it comes from, in words."""
    kind: Literal["template", "copy", "skeleton"]
    notes: tuple[str, ...] = ()
    """How it differs from its source."""


def filled(templates: Path, name: str, **names: Any) -> dict[str, bytes]:
    """A file for each template in a folder. NAME in a file's name becomes the operator's."""
    from jinja2 import StrictUndefined, Template

    def fill(file: Path) -> bytes:
        text = file.read_text(encoding="utf-8")
        template: Template = Template(text, keep_trailing_newline=True, undefined=StrictUndefined)
        return template.render(names, name=name).encode()

    files = sorted(templates.glob("*.jinja"))
    return {file.stem.replace("NAME", name): fill(file) for file in files}
