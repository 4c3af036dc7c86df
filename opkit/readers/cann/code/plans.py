"""Sharing the host's plans out among an operator's builds.

One host library serves every SoC and chooses at run time. So a key or a struct belongs to the
builds that can take it, and is a fault only if none of those that its file may serve can.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeGuard

from opkit.readers.cann.code.host.files import HostFile, HostFiles
from opkit.readers.cann.code.host.shared_keys import KeyTable, key_tables
from opkit.readers.cann.code.host.writes import KeySetting, Value, key_settings, struct_writes
from opkit.readers.cann.code.kernel.entry import Kernel
from opkit.readers.model import Gap, HostPlan
from opkit.spec.findings import Finding, Related, Severity
from opkit.spec.keys import PLAIN_AXIS, Axis, AxisValue, number
from opkit.spec.operator import OpSpec
from opkit.spec.words import counted


class Group(NamedTuple):
    """SoCs whose kernels are the same."""

    socs: list[str]
    archs: list[int | None]
    kernel: Kernel | None


def share_plans(
    host: HostFiles, groups: Sequence[Group], spec: OpSpec
) -> tuple[list[list[HostPlan]], list[list[Gap]], list[Finding]]:
    """The plans and the gaps of each group, and the keys that no group's declaration fits."""
    faults: list[Finding] = []
    plans: list[list[HostPlan]] = [[] for _ in groups]
    writes = [write for file in host.own for write in struct_writes(file)]

    def served(file: HostFile) -> dict[int, Kernel | None]:
        return {
            position: group.kernel
            for position, group in enumerate(groups)
            if file.serves(group.archs)
        }

    for file, struct, _ in {write.struct.name: write for write in reversed(writes)}.values():
        for position in _readers(served(file), struct.name):
            plans[position].insert(0, HostPlan(struct.location, struct, None))
    settings = [setting for file in host.own for setting in key_settings(file, writes)]
    counts = Counter((setting.scope, setting.is_template) for setting in settings)
    for setting in settings:
        kernels = served(setting.file)
        faults += _miscounted(kernels, setting)
        found = [each for choice in _choices(setting) for each in _takers(kernels, setting, choice)]
        if len(setting.structs) > 1 and counts[setting.scope, setting.is_template] == 1:
            found += _for_each_struct(kernels, setting)
        for position, plan in found:
            is_read = not plan.struct or position in _readers(kernels, plan.struct.name)
            if (kept := plan if is_read else plan._replace(struct=None)) not in plans[position]:
                plans[position].append(kept)
    for table in key_tables(host):
        for position in served(table.user):
            looked_up = _looked_up(table, groups[position], spec)
            plans[position] += [plan for plan in looked_up if plan not in plans[position]]
    gaps = [list(_gaps(host, *each, settings)) for each in zip(groups, plans, strict=True)]
    return plans, gaps, faults


def _gaps(
    host: HostFiles, group: Group, plans: Sequence[HostPlan], settings: Sequence[KeySetting]
) -> Iterator[Gap]:
    """Where the host may set a plain key that the kernel lacks. One place stands for its file."""
    if not _names_plain_keys(kernel := group.kernel):
        return
    serving = [setting for setting in settings if setting.file.serves(group.archs)]
    computed = [each.location for each in serving if each.is_computed and not each.is_template]
    for place in {place.file: place for place in sorted(computed, reverse=True)}.values():
        yield Gap(place, "computed key")
    takes_default = any(each.key == 0 for each in kernel.keys.selected)
    if not (serving or takes_default or host.findings or any(plan.axes for plan in plans)):
        yield Gap(kernel.keys.axes[0].location, "shared key")


def _names_plain_keys(kernel: Kernel | None) -> TypeGuard[Kernel]:
    """Such a kernel does nothing for any other number."""
    return kernel is not None and kernel.source.names_keys and kernel.keys.is_plain


def _looked_up(table: KeyTable, group: Group, spec: OpSpec) -> list[HostPlan]:
    """The keys for the dtypes that the first input and the first output share.

    A kernel that has none of them has other tiling.
    """
    kernel = group.kernel
    if not (_names_plain_keys(kernel) and spec.inputs):
        return []
    signatures = [each for each in spec.signatures if set(each.socs) & set(group.socs)]
    listed = ([dtype for dtype, _ in each.types.values()] for each in signatures)
    output = len(spec.inputs) if spec.outputs else 0
    codes = {dtypes[0].code for dtypes in listed if dtypes[0] == dtypes[output]}
    found = dict.fromkeys(key for code, key in table.keys.items() if code in codes)
    plans = [HostPlan(location, None, {PLAIN_AXIS: (key,)}, False) for key, location in found]
    return plans if any(_has(kernel, plan) for plan in plans) else []


def _miscounted(kernels: dict[int, Kernel | None], setting: KeySetting) -> Iterator[Finding]:
    """A template key with more or fewer arguments than any kernel has fields."""
    spaces = [kernel.keys for kernel in kernels.values() if kernel and kernel.keys.axes]
    declared = [space.axes for space in spaces if not space.is_plain]
    if setting.is_template and declared and len(spaces) == len(kernels):
        if all(len(axes) != len(setting.fields) for axes in declared):
            given = counted(len(setting.fields), "value")
            needed = counted(len(declared[0]), "field")
            yield Finding(
                "tiling-key-invalid",
                setting.location,
                f"the host gives {given} for a key of {needed}",
                (Related(declared[0][0].location, "the fields are declared here"),),
                "give one value for each field",
                severity=Severity.WARNING,
            )


def _readers(kernels: dict[int, Kernel | None], struct: str) -> list[int]:
    """The kernels that fetch or bind a struct. If none does, those that define it."""
    known = {position: kernel for position, kernel in kernels.items() if kernel and kernel.variants}
    users = [
        position
        for position, kernel in known.items()
        if any(read.struct.name == struct for read in kernel.source.reads)
        or any(variant.struct and variant.struct.name == struct for variant in kernel.variants)
    ]
    return users or [p for p, kernel in known.items() if kernel.records.defines(struct)]


def _for_each_struct(
    kernels: dict[int, Kernel | None], setting: KeySetting
) -> Iterator[tuple[int, HostPlan]]:
    """Whichever struct a class writes, its only key has the fields that never vary."""
    for struct in setting.structs if (fixed := _fixed(setting)) else ():
        for position, kernel in kernels.items():
            plan = kernel and _plan(kernel, setting._replace(structs=[struct]), fixed)
            if kernel and plan and _has(kernel, plan):
                yield position, plan


def _fixed(setting: KeySetting) -> dict[int, Value]:
    return {
        position: values[0]
        for position, values in enumerate(setting.fields)
        if setting.is_complete[position] and len({value.number for value in values}) == 1
    }


def _choices(setting: KeySetting) -> Iterator[dict[int, Value]]:
    """Values by argument. Those that vary are taken one at a time, as they may go together."""
    fixed = _fixed(setting)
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
    struct = setting.structs[0] if len(setting.structs) == 1 else None
    return HostPlan(location, struct, axes, all(value.is_direct for value in choice.values()))


def _as_declared(axis: Axis, value: int) -> AxisValue:
    return next((each for each in axis.values if number(each) == value), value)


def _has(kernel: Kernel, plan: HostPlan) -> bool:
    values = {name: values or () for name, values in (plan.axes or {}).items()}
    return bool(kernel.keys.index.having(values))


def _refuses(kernel: Kernel, setting: KeySetting, choice: dict[int, Value]) -> bool:
    """Whether a kernel has keys of the other style.

    A bare number may still spell a template key, unless it goes with a struct of another kernel's.
    """
    if not kernel.source.names_keys or kernel.keys.is_plain != setting.is_template:
        return False
    if setting.is_template or all(each.key != choice[0].number for each in kernel.keys.selected):
        return True
    return bool(setting.structs) and not any(_readers({0: kernel}, s.name) for s in setting.structs)


def _takers(
    kernels: dict[int, Kernel | None], setting: KeySetting, choice: dict[int, Value]
) -> list[tuple[int, HostPlan]]:
    offers = [
        (p, kernel, plan)
        for p, kernel in kernels.items()
        if kernel and (plan := _plan(kernel, setting, choice))
    ]
    taken = [(position, plan) for position, kernel, plan in offers if _has(kernel, plan)]
    # A kernel whose keys are not known may be the one that is meant.
    # So may another value, where one field of a key comes from a variable that many paths set.
    refusals = sum(_refuses(kernel, setting, choice) for kernel in kernels.values() if kernel)
    is_decided = len(offers) + refusals == len(kernels) and all(
        kernel.source.names_keys and (plan.is_certain or kernel.keys.is_plain)
        for _, kernel, plan in offers
    )
    return taken or [(position, plan) for position, _, plan in offers[:1] if is_decided]
