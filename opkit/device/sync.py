"""Flags and barriers within one core, and the state that a kernel must not leave behind."""

from __future__ import annotations

from opkit.device.core import AiCore
from opkit.device.pipes import Pipe

EVENTS = 8
"""Event ids for each pair of pipes. Every buffer of a queue needs one."""


def set_flag(core: AiCore, source: Pipe, target: Pipe, event: int) -> None:
    flag = _flag(core, source, target, event)
    if flag in core.flags:
        core.report(
            "flag-misuse",
            f"{_flag_name(flag)} is set again before anything waited for it",
            help="wait for it first, or use another event id",
            related=[(core.flags[flag][0][1], "first set here")],
        )
    core.flags.setdefault(flag, []).append((core.ordering.timelines[source].signal(), core.site))


def wait_flag(core: AiCore, source: Pipe, target: Pipe, event: int) -> None:
    flag = _flag(core, source, target, event)
    if flag not in core.flags:
        core.halt(
            "deadlock",
            f"{target} waits for {_flag_name(flag)}, which is not set",
            help="set the flag on every path that leads here",
        )
    core.ordering.wait(target, core.flags[flag].pop(0)[0])
    if not core.flags[flag]:
        del core.flags[flag]


def free_event(core: AiCore, source: Pipe, target: Pipe) -> int:
    """An event id that is not in use, as FetchEventID gives."""
    return next((event for event in range(EVENTS) if (source, target, event) not in core.flags), 0)


def barrier(core: AiCore, pipe: Pipe | None) -> None:
    if pipe is Pipe.S:
        core.report("flag-misuse", "the scalar pipe takes no barrier", help="it is always in order")
    if pipe is not None:
        core.timeline(pipe, "the barrier")
    core.ordering.barrier(pipe if pipe is None else Pipe(pipe))


def _flag(core: AiCore, source: Pipe, target: Pipe, event: int) -> tuple[Pipe, Pipe, int]:
    core.require_range("the event id", event, 0, EVENTS - 1)
    core.timeline(source, "the flag")
    core.timeline(target, "the flag")
    if source is target:
        message = f"a flag joins two pipes, but both are {source}"
        core.report("flag-misuse", message, help=f"use core.barrier(Pipe.{source})")
    return source, target, event


def _flag_name(flag: tuple[Pipe, Pipe, int]) -> str:
    return "flag {}_{} {}".format(*flag)


def report_leftovers(core: AiCore) -> None:
    """Report the state that the next kernel on this core would inherit."""
    for check in core.exit_checks:
        check()
    for flag, sets in core.flags.items():
        core.site = sets[-1][1]
        message = f"{_flag_name(flag)} is still set when the kernel ends"
        core.report("flag-misuse", message, help="wait for it, or the next kernel's wait will pass")
    if core.atomic:
        mode, _, core.site = core.atomic
        message = f"atomic {mode} is still on when the kernel ends"
        core.report("atomic-left-on", message, help="call core.atomic_off() after the last copy")
    if core.saturating:
        core.site = core.saturating
        message = "saturating mode is still on when the kernel ends"
        core.report("atomic-left-on", message, help="call core.saturate(False) when you are done")
