"""Flags, barriers, and the calls that end a kernel."""

from __future__ import annotations

from opkit.ascendc.kernel.adapters.running import Running, adapter
from opkit.device import sync
from opkit.device.pipes import Pipe
from opkit.spec.errors import UnsupportedError

_PIPES = tuple(Pipe)
"""By `pipe_t`. The vendor's headers leave out a call for a pipe that this kind of core lacks."""
_ALL = len(Pipe)


@adapter
def set_flag(run: Running, source: int, target: int, event: int) -> None:
    core = run.core
    if source in core.pipes and target in core.pipes and source != target:
        sync.set_flag(core, _PIPES[source], _PIPES[target], event)


@adapter
def wait_flag(run: Running, source: int, target: int, event: int) -> None:
    core = run.core
    if source == target:
        barrier(run, source)
    elif source in core.pipes and target in core.pipes:
        sync.wait_flag(core, _PIPES[source], _PIPES[target], event)


@adapter
def barrier(run: Running, number: int) -> None:
    if number in run.core.pipes:
        sync.barrier(run.core, _PIPES[number])
    elif number == _ALL:
        sync.barrier(run.core, None)


@adapter
def sync_all(run: Running) -> None:
    run.launch.sync_all(run.core)
    run.tell(run.core.index)


@adapter
def arrive(run: Running, flag: int) -> None:
    run.arrivals.append(flag)


@adapter
def meet(run: Running, flag: int) -> None:
    if flag not in run.arrivals:
        raise UnsupportedError(
            "opkit does not model CrossCoreWaitFlag on a core that has not set it"
        )
    run.arrivals.remove(flag)
    sync_all(run)


@adapter
def saturate(run: Running, on: int) -> None:
    run.core.saturating = run.core.site if on else None


@adapter
def is_saturating(run: Running) -> int:
    return run.core.saturating is not None


@adapter
def trap(run: Running) -> None:
    run.core.halt("crash", "the kernel calls Trap")


@adapter
def fail(run: Running, condition: str) -> None:
    run.core.halt("crash", f"the kernel's assertion fails: {condition}")


@adapter
def count_instructions(run: Running) -> int:
    return sum(run.core.ordering.issued)


@adapter
def unsupported(run: Running, what: str) -> None:
    raise UnsupportedError(f"opkit does not model {what}")
