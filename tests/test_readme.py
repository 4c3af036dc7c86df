"""The README's commands are run, and its picture is made from a real report."""

import io
import re
import shlex

import pytest
from rich.console import Console
from rich.text import Text

from tests.conftest import ROOT
from tests.editing import edit

README = (ROOT / "README.md").read_text(encoding="utf-8")
# Rich's own template loads fonts from the web.
SVG = """\
<svg viewBox="0 0 {width} {height}" width="{width}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px/{line_height}px monospace; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def test_the_readmes_commands_work(cli):
    commands = re.findall(r"^opkit (.*?)(?: +#.*)?$", README.partition("## Limits")[0], re.M)
    assert len(commands) >= 7
    for command in commands:
        done = cli(*shlex.split(command))
        assert done.code == 0, done.out + done.err


def test_the_readme_links_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", README)) == {
        p.name for p in ROOT.glob("docs/*.md")
    }


@pytest.mark.snapshot
def test_the_picture(new, cli, snapshot, monkeypatch):
    edit(new() / "kernel.py", "core.output_queue", "core.input_queue")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    command = "test --dtype f16 -k by_hand"
    report = re.sub(r"\d+\.\d\d s\b", "0.01 s", cli(*command.split()).out)
    assert "missing-sync" in report
    console = Console(file=io.StringIO(), record=True, width=80)
    console.print(Text.from_ansi(f"$ opkit {command}\n{report.rstrip()}"))
    snapshot("docs/report.svg", console.export_svg(title="", code_format=SVG, unique_id="t"))
