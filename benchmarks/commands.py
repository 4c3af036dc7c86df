"""Whole commands, beside `python -c "import numpy"`.

python benchmarks/commands.py
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import time

from rich.console import Console
from rich.table import Table

COMMANDS = (
    "-c import\tnumpy",
    "-m opkit --help",
    "-m opkit check ops/add3",
    "-m opkit check ops/reverse_sequence",
    "-m opkit build ops/reverse_sequence",
    "-m opkit test add3 --dtype f16 -k odd_tail",
    "-m opkit test add3 --dtype f16",
    "-m opkit test reverse_sequence --dtype f16",
    "-m pytest -q ops/add3 --opkit-dtype f16",
)


def seconds(command: str, folder: str) -> float:
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *command.split(" ")], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - started


def main() -> None:
    table = Table("python ...", "seconds", "× import numpy", box=None)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("add3", "reverse_sequence"):
            seconds(f"-m opkit new {name}", folder)
        medians = [statistics.median(seconds(c, folder) for _ in range(7)) for c in COMMANDS]
    for command, median in zip(COMMANDS, medians, strict=True):
        table.add_row(" ".join(command.split()), f"{median:.2f}", f"{median / medians[0]:.1f}")
    Console().print(table)


if __name__ == "__main__":
    main()
