"""Building faulty operators in temporary folders."""

import re
from pathlib import Path


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def edit(file: Path, old: str, new: str) -> int:
    """Replace text that occurs exactly once. Returns the line on which it starts."""
    text = file.read_text(encoding="utf-8")
    assert text.count(old) == 1, f"{old!r} occurs {text.count(old)} times in {file}"
    file.write_text(text.replace(old, new), encoding="utf-8")
    return text.count("\n", 0, text.index(old)) + 1


def line_of(file: Path, words: str) -> int:
    """The one line that has some words."""
    lines = file.read_text(encoding="utf-8").splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if words in line)
    return number


def undo_example(folder: Path, example: str) -> set[tuple[Path, int]]:
    """Plant the fault that a rule's example mends. Returns the places that the example shows."""
    hunks = []
    for name, hunk in re.findall(r"^# (.+)\n((?:[-+ ].*\n)+)", example, re.MULTILINE):
        lines = hunk.splitlines(keepends=True)
        mended, faulty = ("".join(s[1:] for s in lines if s[0] != side) for side in "-+")
        edit(folder / name, mended.removesuffix("\n"), faulty.removesuffix("\n"))
        hunks.append((folder / name, faulty.removesuffix("\n")))
    places = set()
    for file, faulty in hunks:
        text = file.read_text(encoding="utf-8")
        first = text.count("\n", 0, text.index(faulty)) + 1
        places |= {(file, first + offset) for offset in range(faulty.count("\n") + 1)}
    return places
