"""Sharing the host's plans out among an operator's builds.

One host library serves every SoC and chooses at run time. So a key or a struct belongs to the
builds that can take it, and is a fault only if none of those that its file may serve can.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opkit.readers.cann.code.host_files import HostFile, HostFiles
from opkit.readers.cann.code.host_plans import KeySetting, Value, key_settings, struct_writes
from opkit.readers.cann.code.kernel import Kernel
from opkit.readers.model import HostPlan
from opkit.spec.keys import Axis, AxisValue, number


class Group(NamedTuple):
    """SoCs whose kernels are the same."""

    socs: list[str]
    archs: list[int | None]
    kernel: Kernel | None


def share_plans(host: HostFiles, groups: Sequence[Group]) -> list[list[HostPlan]]:
    """For each group."""
    plans: list[list[HostPlan]] = [[] for _ in groups]
    writes = [write for file in host.own for write in struct_writes(file)]

    def served(file: HostFile) -> dict[int, Kernel | None]:
        return {
            position: group.kernel
            for position, group in enumerate(groups)
            if file.serves(group.archs)
        }

    for file, struct, _ in {write.struct.name: write for write in reversed(writes)}.values():
        for position, kernel in served(file).items():
            if kernel and kernel.variants and _knows(kernel, struct.name):
                plans[position].insert(0, HostPlan(struct.location, struct, None))
    for setting in (setting for file in host.own for setting in key_settings(file, writes)):
        kernels = served(setting.file)
        for choice in _choices(setting):
            for position, plan in _takers(kernels, setting, choice):
                if plan not in plans[position]:
                    plans[position].append(plan)
    return plans


def _knows(kernel: Kernel, struct: str) -> bool:
    return any(
        read.struct.name == struct for read in kernel.source.reads
    ) or kernel.records.defines(struct)


def _choices(setting: KeySetting) -> Iterator[dict[int, Value]]:
    """Values by argument. Those that vary are taken one at a time, as they may go together."""
    fixed = {
        position: values[0]
        for position, values in enumerate(setting.fields)
        if setting.is_complete[position] and len({value.number for value in values}) == 1
    }
    varying = [
        (p, value) for p, values in enumerate(setting.fields) if p not in fixed for value in values
    ]
    yield from ({**fixed, position: value} for position, value in varying)
    if fixed and not varying:
        yield fixed


def _plan(kernel: Kernel, setting: KeySetting, choice: dict[int, Value]) -> HostPlan | None:
    space = kernel.keys
    if space.is_plain == setting.is_template or len(space.axes) != len(setting.fields):
        return None
    axes = {space.axes[p].name: (_as_declared(space.axes[p], v.number),) for p, v in choice.items()}
    location = setting.location if setting.is_template else choice[0].location
    struct = setting.struct if setting.struct and _knows(kernel, setting.struct.name) else None
    return HostPlan(location, struct, axes, all(value.is_direct for value in choice.values()))


def _as_declared(axis: Axis, value: int) -> AxisValue:
    return next((each for each in axis.values if number(each) == value), value)


def _takers(
    kernels: dict[int, Kernel | None], setting: KeySetting, choice: dict[int, Value]
) -> list[tuple[int, HostPlan]]:
    offers = [
        (p, kernel, plan)
        for p, kernel in kernels.items()
        if kernel and (plan := _plan(kernel, setting, choice))
    ]
    taken = [
        (position, plan)
        for position, kernel, plan in offers
        if kernel.keys.index.having(
            {name: values or () for name, values in (plan.axes or {}).items()}
        )
    ]
    # A kernel of another style, or whose keys are not known, may be the one that is meant.
    # So may another value, where one field of a key comes from a variable that many paths set.
    is_decided = len(offers) == len(kernels) and all(
        kernel.names_keys and (plan.is_certain or kernel.keys.is_plain)
        for _, kernel, plan in offers
    )
    return taken or [(position, plan) for position, _, plan in offers[:1] if is_decided]
