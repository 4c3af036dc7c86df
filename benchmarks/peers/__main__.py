"""python -m benchmarks.peers [triton] [pallas]

It needs triton and torch for the first, and jax for the second. Each peer runs in its own process.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.peers import on_numpy

ENVIRONMENT = {"TRITON_INTERPRET": "1", "JAX_PLATFORMS": "cpu"}
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "add3": {"const_bias": on_numpy.CONST},
    "reverse_sequence": {"seq_dim": 1},
}
SMALL = (4096,)
BUDGET_SECONDS = 3


def launcher(peer: str, workload: str, shape: tuple[int, ...]) -> Callable[[], Any]:
    """A launch that has been run once, and has given NumPy's result."""
    inputs = on_numpy.inputs(workload, shape)
    if peer == "opkit":
        import opkit

        run = partial(opkit.load(workload), *inputs, **ATTRIBUTES.get(workload, {}))
    else:
        run = partial(getattr(import_module(f"benchmarks.peers.on_{peer}"), workload), *inputs)
    expected = getattr(on_numpy, workload)(*inputs)
    slack = (
        1e-7 if workload == "softmax" else 4e-3
    )  # add3 rounds once in opkit, and twice elsewhere
    assert np.allclose(np.asarray(run(), np.float32), expected, 2e-3, slack), (peer, workload)
    return run


def warm_seconds(peer: str, workload: str) -> float:
    run, times = launcher(peer, workload, on_numpy.SHAPES[workload]), list[float]()
    while len(times) < 15 and sum(times) < BUDGET_SECONDS:
        started = time.process_time()
        np.asarray(run())
        times.append(time.process_time() - started)
    return statistics.median(times)


def child(*arguments: str) -> tuple[str, float]:
    started = time.perf_counter()
    command = [sys.executable, "-m", "benchmarks.peers", *arguments]
    output = subprocess.check_output(command, env=os.environ | ENVIRONMENT, text=True)
    return output, time.perf_counter() - started


def compare(peers: list[str]) -> None:
    from rich.console import Console
    from rich.table import Table

    names = ["numpy", "opkit", *peers]
    warm = {name: json.loads(child("--warm", name)[0]) for name in names}
    small = {name: statistics.median(child("--small", name)[1] for _ in range(5)) for name in names}
    table = Table(
        "workload", *(f"{name} s" for name in names), *(f"× {p}" for p in peers), box=None
    )
    rows = {label: {name: warm[name][label] for name in names} for label in on_numpy.SHAPES}
    rows["geometric mean"] = {
        name: statistics.geometric_mean(warm[name].values()) for name in names
    }
    for label, times in (rows | {"small add3, whole process": small}).items():
        ratios = (f"{times[peer] / times['opkit']:.1f}" for peer in peers)
        table.add_row(label, *(f"{seconds:.3f}" for seconds in times.values()), *ratios)
    Console().print(table)


match sys.argv[1:]:
    case ["--warm", name]:
        print(json.dumps({workload: warm_seconds(name, workload) for workload in on_numpy.SHAPES}))
    case ["--small", name]:
        launcher(name, "add3", SMALL)
    case chosen:
        compare(chosen or ["triton", "pallas"])
