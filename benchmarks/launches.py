"""Warm launches through `opkit.load`, with every check on, in CPU seconds.

python -m benchmarks.launches [awkward] [random] [growth] [small] [findings] [exports]

It runs all six parts unless some are named. `exports` needs a C++ compiler.
"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Column, Table

import opkit
from benchmarks import draws, workloads
from benchmarks.workloads import Workload

TIMES_NUMPY, SECONDS_PER_MILLION = 30, 0.25
"""A large launch should keep within one of these."""
TENFOLD, TIMES_PYTHON = 12, 1.25

Row = dict[str, str]


def children() -> Iterator[int]:
    """The processes that opkit keeps for C++ to run in."""
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"\nPPid:\t{os.getpid()}\n".encode() in status.read_bytes():
                yield int(status.parent.name)


def cpu_seconds(living: list[int]) -> float:
    """Of this process, of its children that have ended, and of those that are named."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.process_time() + ended.ru_utime + ended.ru_stime
    for pid in living:
        with suppress(OSError):
            seconds += time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid gives it
    return seconds


def best_of(runs: int, *functions: Callable[[], Any]) -> list[float]:
    """The functions take turns, so that a busy spell slows all of them."""
    best, living = [float("inf")] * len(functions), list(children())
    for _ in range(runs):
        for place, function in enumerate(functions):
            started = cpu_seconds(living)
            function()
            best[place] = min(best[place], cpu_seconds(living) - started)
    return best


def peak_bytes(function: Callable[[], Any]) -> int:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def warmed(work: Workload, folder: Path | None = None) -> Callable[[], Any]:
    """A launch that has been run once, and has given NumPy's result."""
    operator = opkit.load(folder or work.operator, signature=work.signature)
    launch = partial(operator, *work.inputs, **work.attributes)
    result, expected = launch(), work.plain(*work.inputs)
    ours = result[0] if isinstance(result, tuple) else result
    slack = 2e-2 if ours.dtype.kind != "i" else 0
    assert np.allclose(ours.astype("f"), expected.astype("f"), slack, slack), str(work)
    return launch


def goal(is_met: bool) -> Row:
    return {"goal": "met" if is_met else "missed"}


def beside_numpy(work: Workload) -> Row:
    plain = partial(work.plain, *work.inputs)
    ours, theirs = best_of(2, warmed(work), plain)
    rate = ours / max(array.size for array in (*work.inputs, plain())) * 1e6
    return {
        "workload": str(work),
        "opkit s": f"{ours:.3f}",
        "× NumPy": f"{ours / theirs:.0f}",
        "s/M": f"{rate:.3f}",
    } | goal(ours <= TIMES_NUMPY * theirs or rate <= SECONDS_PER_MILLION)


def awkward() -> Iterator[Row]:
    """Every operator beside plain NumPy. s/M is for each million elements of its largest tensor."""
    return map(beside_numpy, workloads.awkward())


def random() -> Iterator[Row]:
    """The same, on ten random inputs for each operator."""
    return map(beside_numpy, draws.at_random(seed=2028, rounds=10))


def growth() -> Iterator[Row]:
    """Ten times the elements, and so the tiles. Memory is the peak over the tensors' bytes."""
    for pair in zip(workloads.growing(1), workloads.growing(10), strict=True):
        launches = list(map(warmed, pair))
        once, tenfold = best_of(2, *launches)
        shares = (
            peak_bytes(launch) / sum(array.nbytes for array in (*work.inputs, launch()))
            for work, launch in zip(pair, launches, strict=True)
        )
        yield {
            "workload": str(pair[0]),
            "opkit s": f"{once:.3f}",
            "tenfold": f"× {tenfold / once:.1f}",
            "memory": " to ".join(f"{share:.2f}" for share in shares),
        } | goal(tenfold <= TENFOLD * once)


def small() -> Iterator[Row]:
    """Launches that are all set-up."""
    for work in workloads.small():
        yield {"workload": str(work), "opkit ms": f"{best_of(20, warmed(work))[0] * 1e3:.2f}"}


def findings() -> Iterator[Row]:
    """`scale` with a fault planted in it, which each of thousands of tiles meets."""
    work = workloads.scale("f32", 40, 64, 2051)
    faults = {
        "none": ("", ""),
        "a queue is bypassed": (
            "source.load(x, start, n)",
            "source.alloc(); dma.copy_pad(values, x[start:], n)",
        ),
        "every store runs over": ("store(y, start, out, n)", "store(y, start, out, n + 8)"),
    }
    for label, (right, wrong) in faults.items():
        with tempfile.TemporaryDirectory() as folder:
            command("new", "faulty", "--from", work.operator, "--dir", folder)
            kernel = Path(folder, "faulty", "kernel.py")
            kernel.write_text(kernel.read_text("utf-8").replace(right, wrong, 1), "utf-8")
            launch = partial(opkit.load(kernel.parent).run, *work.inputs)
            count = sum(finding.count for finding in launch().findings)
            assert bool(count) == bool(wrong), label
            (seconds,) = best_of(2, launch)
        yield {"fault": label, "findings": f"{count:,}", "opkit s": f"{seconds:.3f}"}


def exports() -> Iterator[Row]:
    """The same operator in Python, and exported as Ascend C."""
    with tempfile.TemporaryDirectory() as folder:
        for work in workloads.of_peers():
            command("build", work.operator, "--target", "ascendc", "--out", folder)
            python, native = best_of(3, warmed(work), warmed(work, Path(folder, work.operator)))
            yield {
                "workload": str(work),
                "Python s": f"{python:.3f}",
                "C++ s": f"{native:.3f}",
                "ratio": f"{native / python:.2f}",
            } | goal(native <= TIMES_PYTHON * python)


def command(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "opkit", *arguments], check=True, stdout=subprocess.PIPE)


def main(names: list[str]) -> None:
    parts = {part.__name__: part for part in (awkward, random, growth, small, findings, exports)}
    if not parts.keys() >= set(names):
        sys.exit(__doc__)
    np.seterr(all="ignore")  # random inputs overflow, and divide by zero
    for name in names or parts:
        rows = list(parts[name]())
        label, *figures = rows[0]
        columns = (Column(figure, justify="right", no_wrap=True) for figure in figures)
        met = [row["goal"] == "met" for row in rows if "goal" in row]
        caption = f"{sum(met)} of {len(met)} meet the goal" if met else None
        table = Table(label, *columns, caption=caption, box=None)
        for row in rows:
            table.add_row(*row.values())
        Console(markup=False, highlight=False).print(parts[name].__doc__, table, "")


if __name__ == "__main__":
    main(sys.argv[1:])
