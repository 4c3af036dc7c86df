"""Whole commands, from start to exit, against their goals.

python benchmarks/commands.py

It needs an idle machine. Multiples of importing NumPy are on the clock, since the CPU time of that
import counts BLAS's idle threads. A command starts with an empty cache, unless it is run "again",
as after an edit to a kernel.
"""

from __future__ import annotations

import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Column, Table

from opkit.readers.discovery import library
from opkit.scaffold import create
from opkit.system.bundled import bundled

NUMPY = "python -c 'import numpy'"
ONE_CALL = "x = numpy.ones(231, 'float16'); opkit.load('add3')(x, x, const_bias=1)"
ADD3 = "add3 --input x1={0} --input x2={0} --attr const_bias=1"
TEST_ADD3 = "opkit test add3 --dtype f16"
GOALS = {
    "opkit --help": 2,
    "opkit check ops/add3": 2.5,
    "opkit check ops/softmax": 2.5,
    "opkit check ops/reverse_sequence": 2.5,
    TEST_ADD3: 7,
}
"""As multiples of importing NumPy."""
OTHERS = (
    f'python -c "import numpy, opkit; {ONE_CALL}"',
    "opkit test add3 -k odd_tail --dtype f16",
    "opkit list",
    "opkit explain mismatch",
    "opkit new gelu --dir spare",
    f"opkit tile {ADD3.format('f16:64,512')}",
    f"opkit run {ADD3.format('x.npy')} --out out",
    *(f"opkit build ops/add3 --target {each}" for each in ("table", "ascendc", "mindspore")),
    "python -m pytest -q ops/add3 --opkit-dtype f16",
)
MODEL = """<ir_version: 8, opset_import: ["" : 17]>
small (float16[8, 64] x, float16[64, 64] w) => (float16[8, 64] y) {
    a = MatMul(x, w)  b = Add(a, x)  c = Relu(b)  y = Softmax(c)
}"""
SECONDS_FOR_AN_OPERATOR, MOST_GROWTH = 1, 12


class Cost(NamedTuple):
    cpu: float
    clock: float


def cost(command: str, folder: Path, runs: int = 1, again: bool = False) -> Cost:
    """The best of some runs. `again` leaves the cache as the last command left it."""

    def now() -> Cost:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return Cost(used.ru_utime + used.ru_stime, time.perf_counter())

    program, *words = shlex.split(command)
    arguments = [sys.executable, *(["-m", program] if program != "python" else []), *words]
    costs, cache = [], folder / ".cache"
    settings = os.environ | {"OPKIT_CACHE_DIR": str(cache)}
    for _ in range(runs):
        if not again:
            shutil.rmtree(cache, ignore_errors=True)
        start = now()
        subprocess.run(arguments, cwd=folder, env=settings, check=True, capture_output=True)
        end = now()
        costs.append(Cost(end.cpu - start.cpu, end.clock - start.clock))
    return Cost(min(each.cpu for each in costs), min(each.clock for each in costs))


def table(title: str, *numbers: str) -> Table:
    return Table(title, *(Column(each, justify="right") for each in numbers), box=None)


def against(value: float, goal: float) -> str:
    return f"{goal:g}" if value <= goal else f"{goal:g}, missed"


def commands(folder: Path) -> Table:
    for name in ("add3", "softmax", "reverse_sequence"):
        create(name, folder / "ops")
    np.save(folder / "x.npy", np.ones((7, 33), np.float16))
    costs = {command: cost(command, folder, 5) for command in (NUMPY, *GOALS)}
    costs[f"{TEST_ADD3}, again"] = cost(TEST_ADD3, folder, 5, again=True)
    costs |= {command: cost(command, folder) for command in OTHERS}
    if find_spec("onnx"):
        import onnx.parser

        onnx.save(onnx.parser.parse_model(MODEL), folder / "small.onnx")
        command = "opkit graph small.onnx --plan"
        costs[command] = cost(command, folder)
    rows = table("Command", "CPU s", "clock s", "× NumPy", "goal")
    for command, (cpu, clock) in costs.items():
        times = clock / costs[NUMPY].clock
        goal = against(times, GOALS[command]) if command in GOALS else ""
        rows.add_row(command, f"{cpu:.2f}", f"{clock:.2f}", f"{times:.1f}", goal)
    return rows


def operators(folder: Path) -> Table:
    paths = {name: source.path for name, source in library().items()}
    for template in sorted(path.parent.name for path in bundled("scaffolds").glob("*/op.toml.*")):
        paths[f"the {template} scaffold"] = create(f"my_{template}", folder, template).folder
    rows = table("opkit test --dtype f16", "CPU s", "clock s", "again: CPU s", "clock s", "goal")
    for name, path in {**paths, "the whole library": bundled("ops")}.items():
        command = f"opkit test {shlex.quote(str(path))} --dtype f16"
        first, again = cost(command, folder, 2), cost(command, folder, 2, again=True)
        goal = against(again.clock, SECONDS_FOR_AN_OPERATOR) if name in paths else ""
        rows.add_row(name, *(f"{seconds:.2f}" for seconds in (*first, *again)), goal)
    return rows


def growth(folder: Path) -> Table:
    costs: dict[str, list[float]] = {}
    for scale in (1, 10):
        trees, lists = folder / f"operators{scale}", folder / f"cases{scale}"
        for number in range(2 * scale):
            create(f"op{number}", trees, "movement")
        cases = f"[Case(f'c{{n}}', x=(n % 97, 5)) for n in range({100 * scale})]"
        (create("op", lists, "elementwise").folder / "test_op.py").write_text(
            f"from opkit.testing import Case\nCASES = {cases}\n", encoding="utf-8"
        )
        for what, command, place in (
            ("2 operators, checked", "opkit check", trees),
            ("2 operators, tested", "opkit test --dtype f16", trees),
            ("100 named cases", "opkit test --dtype f16 --examples 0", lists),
            ("50 generated cases", f"opkit test --dtype f16 -k gen --examples {50 * scale}", lists),
        ):
            costs.setdefault(what, []).append(cost(command, place).cpu)
    rows = table("Ten times as many as", "CPU s before", "after", "×", "goal")
    for what, (few, many) in costs.items():
        goal = against(many / few, MOST_GROWTH)
        rows.add_row(what, f"{few:.2f}", f"{many:.2f}", f"{many / few:.1f}", goal)
    return rows


def main() -> None:
    for measure in (commands, operators, growth):
        with tempfile.TemporaryDirectory() as folder:
            Console(markup=False).print(measure(Path(folder).resolve()), "")


if __name__ == "__main__":
    main()
