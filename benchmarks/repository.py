"""`opkit check` on a CANN repository, beside a bare one-thread parse of its C++.

python benchmarks/repository.py PATH [RUNS]
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

from opkit.readers.discovery import find

PARSE = """
import sys, tree_sitter, tree_sitter_cpp
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))
for name in open(sys.argv[1], encoding="utf-8").read().splitlines():
    with open(name, "rb") as file:
        parser.parse(file.read())
"""
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of all its processes together."""
    megabytes: float
    """The peak of its largest process."""


def sources(root: Path) -> list[Path]:
    """The C++ in any op_host or op_kernel folder. Unit tests have such folders too."""
    return [
        file
        for file in root.rglob("*")
        if file.suffix in (".cpp", ".cc", ".h", ".hpp")
        and {"op_host", "op_kernel"} & set(file.relative_to(root).parts)
        and file.is_file()
    ]


def measure(arguments: list[str], folder: Path, cache: Path) -> Cost:
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"OPKIT_CACHE_DIR": str(cache)},
        stdout=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):  # 1 is for findings
        sys.exit(f"python {' '.join(arguments)} failed")
    cpu_seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * RSS_UNIT / 1e6
    return Cost(time.perf_counter() - started, cpu_seconds, megabytes)


def main(root: Path, runs: int) -> None:
    sizes = {file: file.stat().st_size for file in sources(root)}
    by_folder = {source.path: 0 for source in find([str(root)]) if source.kind == "cann"}
    if not by_folder:
        sys.exit(f"{root} has no CANN operator")
    shipped = [file for file in sizes if "tests" not in file.relative_to(root).parts]
    for file in shipped:
        if owner := next((folder for folder in file.parents if folder in by_folder), None):
            by_folder[owner] += sizes[file]
    ranked = sorted(by_folder, key=by_folder.__getitem__)
    check = ["-m", "opkit", "check"]
    costs: dict[str, list[Cost]] = {}
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as scratch:
            names, fewer = Path(scratch, "all.txt"), Path(scratch, "shipped.txt")
            names.write_text("\n".join(map(str, sizes)), encoding="utf-8")
            fewer.write_text("\n".join(map(str, shipped)), encoding="utf-8")
            commands = {
                "bare parse, one thread": ["-c", PARSE, str(names)],
                "the same, without tests": ["-c", PARSE, str(fewer)],
                "check, empty cache": check,
                "check again": check,
                "the median operator": [*check, "--no-cache", str(ranked[len(ranked) // 2])],
                "the largest operator": [*check, "--no-cache", str(ranked[-1])],
            }
            for label, arguments in commands.items():
                costs.setdefault(label, []).append(measure(arguments, root, Path(scratch, "cache")))
    medians = {k: Cost(*map(statistics.median, zip(*v, strict=True))) for k, v in costs.items()}
    parse = next(iter(medians.values())).seconds
    table = Table("", "seconds", "× the parse", "CPU seconds", "MB, largest process", box=None)
    for label, (seconds, cpu, megabytes) in medians.items():
        table.add_row(
            label, f"{seconds:.2f}", f"{seconds / parse:.3f}", f"{cpu:.2f}", f"{megabytes:.0f}"
        )
    scope = f"{len(sizes):,} host and kernel files, {sum(sizes.values()) / 1e6:.0f} MB"
    Console().print(f"{len(ranked):,} operator folders, {scope}", table)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 1)
