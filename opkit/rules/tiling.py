"""Rules on keys and structs: whether the host, the registration and the kernels agree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice, product

from opkit.dispatch import Entry
from opkit.readers.model import HostPlan
from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.findings import Location, Severity
from opkit.spec.keys import MAX_KEYS, Axes, describe
from opkit.spec.words import counted, listing


def _keys(entries: list[Entry]) -> str:
    """`key 3 (mode=rows) and 2 more keys`."""
    first, *rest = entries
    return f"{first} and {counted(len(rest), 'more key')}" if rest else str(first)


def _grouped(
    pairs: Iterable[tuple[tuple[Location, ...], Entry]],
) -> Iterable[tuple[tuple[Location, ...], list[Entry]]]:
    groups: dict[tuple[Location, ...], list[Entry]] = {}
    for places, entry in pairs:
        groups.setdefault(places, []).append(entry)
    return groups.items()


def _choices(op: Subject, plan: HostPlan) -> Iterator[tuple[Axes, list[Entry]]]:
    """Each combination of the known values in a plan, and the selected keys that have it."""
    known = {name: values for name, values in (plan.axes or {}).items() if values}
    for values in islice(product(*known.values()), MAX_KEYS):
        axes = dict(zip(known, values, strict=True))
        yield axes, [entry for entry in op.table.entries.values() if entry.agrees_with(axes)]


def _certainty(plan: HostPlan) -> Severity:
    """Where two axes vary, the host may never combine their values in every way."""
    varying = sum(len(values or ()) > 1 for values in (plan.axes or {}).values())
    return Severity.ERROR if varying <= 1 else Severity.WARNING


@rule(scope="build")
def tiling_key_unhandled(op: Subject) -> Iterator[Problem]:
    """A selected key has no kernel, or a signature has no key.

    On a device the kernel is not found, or the output is silently never written.

    ```diff
    # op.toml
    -key = [{ axis = "width", from = "size of x" }]
     [[signatures]]
    # op.toml
     [[variants]]
    -when = { width = 2 }
    ```
    """
    orphans = ((e.selected_at[:1], e) for e in op.table.entries.values() if not e.variants)
    for (place,), entries in _grouped(orphans):
        advice = "add a variant for it, or leave it out of `select`"
        yield Problem(place, f"no variant handles {_keys(entries)}", advice)
    for signature in op.spec.signatures if op.table.entries else ():
        if not op.table.entries_for(signature):
            needed = describe(op.spec.fixed_axes(signature))
            message = f"{signature.dtype} needs a key with {needed}, but none is selected"
            related = [(op.spec.keys.selections[0].location, "keys are selected here")]
            yield Problem(signature.location, message, "add the value to the key", related)


@rule(scope="build")
def tiling_key_ambiguous(op: Subject) -> Iterator[Problem]:
    """Two variants handle one key, or two selections hold it.

    The vendor's build refuses selections that overlap.

    ```diff
    # op.toml
     kernel = "compute"
    -[[variants]]
    -tiling = "Tiling"
    -kernel = "compute"
    ```
    """
    entries = op.table.entries.values()
    claimed = ((tuple(v.when.location for v in e.variants), e) for e in entries if e.variants[1:])
    selected = ((entry.selected_at, entry) for entry in entries if entry.selected_at[1:])
    for what, pairs in (("variants handle", claimed), ("selections hold", selected)):
        for places, group in _grouped(pairs):
            related = [(place, "and so does this one") for place in places[:-1]]
            message = f"{len(places)} {what} {_keys(group)}"
            yield Problem(places[-1], message, "narrow one of them", related)


@rule(scope="build")
def tiling_key_unselected(op: Subject) -> Iterator[Problem]:
    """The host returns a key that is not among the selected ones.

    Only selected keys are compiled, and the vendor's release encoder does not check. A variant
    that handles no selected key is a warning.

    ```diff
    # tiling.py
    -from opkit.lang import Key
     from opkit.lang import Host, Plan, Shape, Tensor, split, strategy, struct, tile_length
    # tiling.py
    -    return Plan(tiling, cores, Key(mode="fast"))
    +    return Plan(tiling, cores)
    ```
    """
    space = op.spec.keys
    for plan in op.code.plans:
        if plan.axes is not None and (reason := space.why_not_chosen(plan.axes)):
            related = [(axis.location, "the key is declared here") for axis in space.axes[:1]]
            yield Problem(plan.location, reason, "make Key(...) and op.toml agree", related)
            continue
        for axes, entries in _choices(op, plan):
            if not entries:
                yield Problem(
                    plan.location,
                    f"the host returns {describe(axes)}, which no selected key has",
                    "return a selected key, or select this one and give it a variant",
                    [(each.location, "keys are selected here") for each in space.selections[:1]],
                    _certainty(plan),
                )
    used = {id(variant) for entry in op.table.entries.values() for variant in entry.variants}
    for variant in op.spec.variants:
        if id(variant) not in used:
            message, advice = "this variant handles no selected key", "select its keys, or drop it"
            yield Problem(variant.when.location, message, advice, severity=Severity.WARNING)


@rule(stage="check and run", scope="code")
def tiling_struct_unbound(op: Subject) -> Iterator[Problem]:
    """The host writes a struct that no key is bound to.

    The tiling buffer is sized from the bound structs alone. If this one is larger, the host gets
    a null pointer and crashes. If it fits, the kernel reads its bytes as another struct.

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
    if any(v.struct and v.struct.name not in structs for v in op.spec.variants):
        return  # a binding is misspelt, and that is reported
    for plan in op.code.plans:
        if plan.struct is None or (name := plan.struct.name) in table.bound_structs:
            continue
        if name not in structs:
            message = f"the host writes {name}, which is not a @struct of tiling.py"
            yield Problem(plan.struct.location, message, "mark it with @struct, and bind it")
            continue
        size = structs[name].size
        fault = f"the tiling buffer holds {table.capacity} B" if size > table.capacity else ""
        bound = {e.variant.struct for _, es in _choices(op, plan) for e in es if e.variant}
        yield Problem(
            plan.struct.location,
            f"the host writes {name} ({size} B), but {fault or 'no variant binds it'}",
            f"bind {name} to this key in a variant of its own",
            [
                (
                    other.location,
                    f"this key is bound to {other.name} ({structs[other.name].size} B)",
                )
                for other in sorted(filter(None, bound))
            ],
        )


@rule(stage="check and run", scope="code")
def tiling_struct_mismatch(op: Subject) -> Iterator[Problem]:
    """For one key, the bound struct differs from the one that the host writes or the kernel reads.

    Tiling data crosses as bare bytes, so the kernel would read garbage.

    ```diff
    # kernel.py
    -from opkit.lang import AxisTiles
     from .tiling import Tiling
    # kernel.py
    -def compute(core: Core, x: Global, y: Global, t: AxisTiles) -> None:
    +def compute(core: Core, x: Global, y: Global, t: Tiling) -> None:
    ```
    """
    for plan in op.code.plans:
        if plan.struct is None or plan.struct.name not in op.table.bound_structs:
            continue
        for _, entries in _choices(op, plan):
            bound = sorted({e.variant.struct for e in entries if e.variant and e.variant.struct})
            names = dict.fromkeys(struct.name for struct in bound)
            if bound and plan.struct.name not in names and all(n in op.code.structs for n in names):
                yield Problem(
                    plan.struct.location,
                    f"the host writes {plan.struct.name} for {_keys(entries)}, "
                    f"but the struct bound there is {listing(names, 'or')}",
                    "write the bound struct, or return the key that goes with this one",
                    [(struct.location, "bound here") for struct in bound],
                    _certainty(plan),
                )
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
