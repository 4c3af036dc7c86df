"""Rules on tiling structs: whether the host, the registration and the kernels mean the same."""

from __future__ import annotations

from collections.abc import Iterator

from opkit.dispatch import Entry
from opkit.readers.model import HostPlan
from opkit.rules.registry import Problem, Subject, rule
from opkit.rules.shared.plans import certainty, choices, some_keys
from opkit.spec.findings import Location, Severity
from opkit.spec.operator import Reference
from opkit.spec.words import listing


def _sized(op: Subject, name: str) -> str:
    """`RowsTiling (144 B)`."""
    return f"{name} ({op.code.structs[name].size} B)" if name in op.code.structs else name


def _overflows(op: Subject, name: str) -> bool:
    struct = op.code.structs.get(name)
    return struct is not None and op.table.is_sized and struct.size > op.table.capacity


def _can_be_read_as(op: Subject, written: str, read: str) -> bool:
    """C++ often has one layout under two names, or one struct at the start of another.

    A struct of unknown layout is given the benefit of the doubt.
    """
    structs = op.code.structs
    if op.is_package or written == read:
        return written == read
    return (
        written not in structs or read not in structs or structs[written].starts_with(structs[read])
    )


def _bound_to(entries: list[Entry]) -> list[Reference]:
    return sorted({e.variant.struct for e in entries if e.variant and e.variant.struct})


def _entries_writing(op: Subject, plan: HostPlan) -> list[Entry]:
    """The keys that go with a plan's struct."""
    if not (source := op.code.kernel_source):
        return [entry for _, entries in choices(op, plan) for entry in entries]
    reads = (read for read in source.reads if plan.struct and read.struct.name == plan.struct.name)
    return [op.table.entries[key] for key in sorted({key for read in reads for key in read.keys})]


def _how_to_bind(op: Subject, name: str) -> str:
    source = op.code.kernel_source
    if source is None:
        return f"bind {name} to this key in a variant of its own"
    if not op.spec.keys.is_plain:
        return f"add ASCENDC_TPL_TILING_STRUCT_SEL({name}) to that selection"
    if source.default_struct and source.default_struct.name in op.spec.keys.reserved:
        return f"add REGISTER_TILING_DATA_CLASS({op.spec.type}_<key>, {name})"
    return f'add REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == <key>", {name})'


def _bindings(op: Subject, entries: list[Entry]) -> Iterator[tuple[Location, str]]:
    """Where some keys get their struct."""
    default = op.code.kernel_source.default_struct if op.code.kernel_source else None
    for struct in _bound_to(entries):
        if struct != default:
            yield struct.location, f"this key is bound to {_sized(op, struct.name)}"
            continue
        places: dict[Location, list[Entry]] = {}
        for entry in entries:
            if entry.variant and entry.variant.struct == default:
                places.setdefault(entry.selected_at[0], []).append(entry)
        for place, group in list(places.items())[:3]:
            fallback = f"so the default applies: {_sized(op, struct.name)}"
            yield place, f"no struct is bound to {some_keys(group)}, {fallback}"


@rule(stage="check and run", scope="code")
def tiling_struct_unbound(op: Subject) -> Iterator[Problem]:
    """The host writes a struct that no key is bound to.

    The tiling buffer is sized from the bound structs alone. If this one is larger, the host gets
    a null pointer and crashes. If it fits, the kernel reads its bytes as another struct. A C++
    kernel names the struct that it reads, so there one that fits is a warning: the key's tiling
    size is wrong. The kernel's fetch is reported where the host's write is not seen, or where only
    some of the struct's keys lack the binding. With template keys, REGISTER_TILING_FOR_TILINGKEY
    binds nothing.

    ```diff
    # tiling.py
    -@struct
    -class WideTiling:
    -    total: int
    -    per_core: int
    -    tile: int
    -    rows: int
    -    columns: int
    -    alpha: float
     def infer(x: Tensor, alpha: float) -> Shape:
    # tiling.py
    -    return Plan(WideTiling(x.size, per_core, tile, 1, x.size, alpha), cores)
    +    return Plan(tiling, cores)
    ```
    """
    table, structs = op.table, op.code.structs
    if op.is_package and any(v.struct and v.struct.name not in structs for v in op.spec.variants):
        return  # a binding is misspelt, and that is reported
    if op.code.kernel_source and op.code.kernel_source.unregistered:
        return  # nothing is bound, and the buffer is sized in another way
    yield from (problem for is_unbound, problem in _fetched_and_bound(op) if is_unbound)
    for plan in op.code.plans:
        if plan.struct is None or (name := plan.struct.name) in table.bound_names:
            continue
        if op.is_package and name not in structs:
            message = f"the host writes {name}, which is not a @struct of tiling.py"
            yield Problem(plan.struct.location, message, "mark it with @struct, and bind it")
            continue
        entries = _entries_writing(op, plan)
        if _overflows(op, name):
            fault, severity = f"the tiling buffer holds {table.capacity} B", Severity.ERROR
        elif op.is_package:
            fault, severity = "no variant binds it", Severity.ERROR
        elif _is_another_struct(op, name, entries):
            fault, severity = "no key is bound to it", Severity.WARNING
        else:
            continue
        message = f"the host writes {_sized(op, name)}, but {fault}"
        related = list(_bindings(op, entries))
        yield Problem(plan.struct.location, message, _how_to_bind(op, name), related, severity)


def _is_another_struct(op: Subject, name: str, entries: list[Entry]) -> bool:
    """Whether the keys that read a struct are bound to one that is not just its twin."""
    return any(
        not (_can_be_read_as(op, name, bound.name) and _can_be_read_as(op, bound.name, name))
        for bound in _bound_to(entries)
    )


@rule(stage="check and run", scope="code")
def tiling_struct_mismatch(op: Subject) -> Iterator[Problem]:
    """For one key, the bound struct differs from the one that the host writes or the kernel reads.

    Tiling data crosses as bare bytes, so the kernel would read garbage. A C++ kernel that fetches
    another struct than the bound one is a warning as long as it fits in the tiling buffer.

    ```diff
    # kernel.py
    -from opkit.lang import AxisTiles
     from .tiling import Tiling
    # kernel.py
    -def compute(core: Core, x: Global, y: Global, t: AxisTiles) -> None:
    +def compute(core: Core, x: Global, y: Global, t: Tiling) -> None:
    ```
    """
    yield from _written_and_bound(op)
    if op.is_package:
        yield from _declared_and_bound(op)
    yield from (problem for is_unbound, problem in _fetched_and_bound(op) if not is_unbound)


def _fills(op: Subject, written: str, bound: str, entries: list[Entry]) -> bool:
    """The start of the bound struct will do, if the kernel fetches no more than that.

    Where the kernel fetches just what is written, a wrong binding is reported at the fetch.
    """
    if bound not in op.code.structs or bound == written:
        return True
    keys = {entry.key for entry in entries}
    reads = op.code.kernel_source.reads if op.code.kernel_source else ()
    fetched = {read.struct.name for read in reads if read.keys & keys}
    return written in fetched or (
        _can_be_read_as(op, bound, written)
        and any(_can_be_read_as(op, written, name) for name in fetched or [bound])
    )


def _written_and_bound(op: Subject) -> Iterator[Problem]:
    for plan in op.code.plans:
        if plan.struct is None or (name := plan.struct.name) not in op.table.bound_structs:
            continue
        if plan.axes is None and not op.is_package:
            continue
        for _, entries in choices(op, plan):
            bound = _bound_to(entries)
            names = dict.fromkeys(struct.name for struct in bound)
            fits = (_fills(op, name, other, entries) for other in names)
            if bound and not any(fits):
                yield Problem(
                    plan.struct.location,
                    f"the host writes {name} for {some_keys(entries)}, "
                    f"but the struct bound there is {listing(names, 'or')}",
                    "write the bound struct, or return the key that goes with this one",
                    [(struct.location, "bound here") for struct in bound],
                    certainty(plan),
                )


def _fetched_and_bound(op: Subject) -> Iterator[tuple[bool, Problem]]:
    """Each with whether a binding is missing, as against wrong.

    A default struct that is larger than the one fetched is only a way to size the buffer, unless
    other keys are bound to the fetched one and this key is seen to run something.
    """
    source, structs = op.code.kernel_source, op.code.structs
    if source is None or source.unregistered:
        return
    written = {plan.struct.name for plan in op.code.plans if plan.struct}
    # Where a key may reach several fetches, it is enough that one is right.
    agreed = {
        key
        for (name, _), keys in source.reads
        for key in keys
        if _can_be_read_as(op, op.table.entries[key].struct or name, name)
    }
    faults: dict[tuple[str, Reference], tuple[Location, dict[int, Entry]]] = {}
    for (name, location), keys in source.reads:
        if name in written and name not in op.table.bound_names:
            continue  # that is reported where it is written
        for entry in (op.table.entries[key] for key in sorted(keys - agreed)):
            for bound in _bound_to([entry]):
                is_omitted = name in op.table.bound_names and entry.kernel != source.entry.name
                is_deliberate = bound == source.default_struct and not is_omitted
                if not is_deliberate or structs[name].size > structs[bound.name].size:
                    faults.setdefault((name, bound), (location, {}))[1][entry.key] = entry
    for (name, bound), (location, entries) in faults.items():
        is_unbound = bound == source.default_struct
        problem = Problem(
            location,
            f"the kernel reads {_sized(op, name)} for {some_keys(list(entries.values()))}, "
            f"but the struct bound there is {_sized(op, bound.name)}",
            _how_to_bind(op, name) if is_unbound else f"bind {name} instead",
            [(bound.location, "bound here")],
            Severity.ERROR if _overflows(op, name) else Severity.WARNING,
        )
        yield is_unbound, problem


def _declared_and_bound(op: Subject) -> Iterator[Problem]:
    for variant in op.spec.variants:
        kernel, struct = op.code.kernels.get(variant.kernel.name), variant.struct
        if kernel is None or struct is None or struct.name not in op.code.structs:
            continue
        positional = [parameter for parameter in kernel.parameters if not parameter.keyword_only]
        read = positional[-1] if len(positional) == len(op.spec.ports) + 2 else None
        if read and read.type and read.type != op.code.structs[struct.name].name:
            yield Problem(
                read.location,
                f"{kernel.name} reads {read.type}, but its variant binds {struct.name}",
                "make the two agree",
                [(struct.location, "bound here")],
            )
