"""Rules that compare a CANN operator's binary configs with its OpDef.

A config repeats itself in every entry, so one fault is reported once for each file.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.findings import Location, Severity
from opkit.spec.operator import Port, Presence, Signature
from opkit.spec.words import counted, listing

if TYPE_CHECKING:
    from opkit.readers.cann.registration.located_json import JsonPlace
    from opkit.readers.cann.registration.model import (
        BinaryConfig,
        BinaryEntry,
        BinaryTensor,
        Target,
    )


class _Fault(NamedTuple):
    """What is wrong with an entry, in words that other entries may share."""

    message: str
    help: str
    related: tuple[Location, str]
    severity: Severity | None = None


_Faults = Iterable[tuple["JsonPlace", _Fault]]


def configs_of(op: Subject) -> Iterator[tuple[BinaryConfig, Target]]:
    """Those for SoCs that the OpDef has. soc-mismatch reports the others."""
    if registration := op.reading.registration:
        for config in registration.binaries:
            if target := registration.targets.get(config.soc):
                yield config, target


def _once_a_file(op: Subject, check: Callable[[BinaryEntry, Target], _Faults]) -> Iterator[Problem]:
    for config, target in configs_of(op):
        places = defaultdict(list)
        for entry in config.entries:
            for place, fault in check(entry, target):
                places[fault].append(place)
        for fault, found in places.items():
            share = (
                f" ({len(found)} of {len(config.entries)} entries)" if config.entries[1:] else ""
            )
            message = f"the {config.soc} config {fault.message}{share}"
            yield Problem(found[0].location, message, fault.help, [fault.related], fault.severity)


@rule(Severity.WARNING)
def binary_attr_mismatch(op: Subject) -> Iterator[Problem]:
    """A binary config's attributes are not the OpDef's, or are in another order.

    Some versions of the kernel compiler take them by position, and the build for that SoC fails.
    Others go by name and drop a value whose name they do not know. None can make up a required
    attribute, so leaving one out is an error.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -        {"name": "limt", "dtype": "float", "value": null},
    +        {"name": "limit", "dtype": "float", "value": null},
    ```
    """
    declared = {attribute.name: attribute for attribute in op.spec.attributes}
    names = list(declared)

    def check(entry: BinaryEntry, target: Target) -> _Faults:
        given = [
            attribute.name if attribute else (names[position:] or [None])[0]
            for position, attribute in enumerate(entry.attributes)
        ]
        if given == names:
            return
        missing = [name for name in names if name not in given]
        extra = [name for name in given if name not in declared]
        severity = None
        if missing and len(given) == len(names) and len(extra) == len(missing):
            message = f"has {listing(extra)} where the OpDef has {listing(missing)}"
        elif missing or extra:
            parts = [f"lacks the attribute {listing(missing)}"] if missing else []
            parts += [f"has the undeclared attribute {listing(extra)}"] if extra else []
            message = " and ".join(parts)
            severity = Severity.ERROR if any(declared[n].required for n in missing) else None
        else:
            message = f"lists the attributes as {listing(given)}"
        at = next(
            (n for n, pair in enumerate(zip(given, names, strict=False)) if len(set(pair)) > 1),
            min(len(given), len(names)),
        )
        other = declared[names[at]].location if names[at:] else op.spec.location
        related = other, f"the OpDef has {listing(names)}"
        advice = "list the OpDef's attributes, in its order"
        yield entry.place / "attrs" / at, _Fault(message, advice, related, severity)

    return _once_a_file(op, check)


def _paired(entry: BinaryEntry, target: Target) -> Iterator[tuple[str, int, BinaryTensor, Port]]:
    """Each tensor with its list and position, where the entry has as many as the OpDef."""
    sides = ("inputs", entry.inputs, target.inputs), ("outputs", entry.outputs, target.outputs)
    for side, tensors, ports in sides:
        if len(tensors) == len(ports):
            for position, tensor in enumerate(tensors):
                if tensor:
                    yield side, position, tensor, ports[position]


@rule(Severity.WARNING)
def binary_param_type(op: Subject) -> Iterator[Problem]:
    """A binary config's tensors are not declared as the OpDef's are.

    A prebuilt kernel is looked up by a key that leaves out optional tensors. If `paramType` is
    missing or differs, the build and the launch can work out different keys, and the kernel is
    not found. Tensors are matched by position, so a different name or index is only a note.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -        {"name": "bias", "index": 1, "dtype": "float32", "format": "ND", "paramType": "required"}
    +        {"name": "bias", "index": 1, "dtype": "float32", "format": "ND", "paramType": "optional"}
    ```
    """

    def check(entry: BinaryEntry, target: Target) -> _Faults:
        for side in ("inputs", "outputs"):
            given, ports = getattr(entry, side), getattr(target, side)
            if len(given) != len(ports):
                message = f"has {counted(len(given), side[:-1])}, but the OpDef has {len(ports)}"
                related = target.location, f"its {side} are {listing(p.name for p in ports)}"
                advice = "list every tensor, with null for one that is left out"
                yield entry.place / side, _Fault(message, advice, related)
        wrong: dict[tuple[str, str], list[tuple[JsonPlace, BinaryTensor, Port]]] = defaultdict(list)
        for side, position, tensor, port in _paired(entry, target):
            for field, differs in (
                ("paramType", tensor.param_type != port.presence.value),
                ("name", tensor.name != port.name),
                ("index", tensor.position not in (None, str(position))),
            ):
                if differs:
                    value = str(tensor.param_type) if field == "paramType" else ""
                    wrong[field, value].append(
                        (entry.place / side / position / field, tensor, port)
                    )
        for (field, _), found in wrong.items():
            yield found[0][0], _tensor_fault(field, [(t, port) for _, t, port in found])

    return _once_a_file(op, check)


def _tensor_fault(field: str, found: Sequence[tuple[BinaryTensor, Port]]) -> _Fault:
    tensor, port = found[0]
    names = listing(port.name for _, port in found)
    related = port.location, f"{port.name} is {port.presence.value}"
    if field == "name":
        message = f"has {listing(t.name for t, _ in found)} where the OpDef has {names}"
        return _Fault(
            message, "use the OpDef's names", (port.location, "declared here"), Severity.NOTE
        )
    if field == "index":
        message = f"gives {names} an index other than the position"
        advice = "count inputs and outputs each from 0"
        return _Fault(message, advice, (port.location, "declared here"), Severity.NOTE)
    if tensor.param_type is None:
        return _Fault(f"gives {names} no paramType", "add the OpDef's", related)
    wanted = listing(dict.fromkeys(port.presence.value for _, port in found), "or")
    message = f"marks {names} {tensor.param_type}, but the OpDef says {wanted}"
    return _Fault(message, "make paramType and ParamType agree", related)


@rule(Severity.WARNING)
def binary_dtype_mismatch(op: Subject) -> Iterator[Problem]:
    """An OpDef column has no entry in the binary config, or an entry matches no column.

    The first leaves dtypes that the operator accepts with no prebuilt kernel. The second builds a
    kernel that no call can reach, and often shows a slip in one of the OpDef's lists. `DtypeByte`
    entries match by element size. An operator with no config for a SoC is built from its OpDef.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -        {"name": "y", "index": 0, "dtype": "bfloat16", "format": "ND", "paramType": "required"}
    +        {"name": "y", "index": 0, "dtype": "float32", "format": "ND", "paramType": "required"}
    ```
    """

    def unknown_names(entry: BinaryEntry, target: Target) -> _Faults:
        for side, position, tensor, port in _paired(entry, target):
            if DTYPES.get(tensor.dtype or "") is None:
                message = f"gives {port.name} the unknown dtype {tensor.dtype}"
                related = port.location, "its dtypes are declared here"
                fault = _Fault(message, "name one of the OpDef's", related, Severity.ERROR)
                yield entry.place / side / position / "dtype", fault

    yield from _once_a_file(op, unknown_names)
    for config, target in configs_of(op):
        shape = len(target.inputs), len(target.outputs)
        if target.signatures and all(
            (len(e.inputs), len(e.outputs)) == shape for e in config.entries
        ):
            yield from _unmatched(config, target)


_Pattern = tuple[tuple[int, bool], ...]
"""The positions that an entry fixes, and for each whether only its size counts."""


def _unmatched(config: BinaryConfig, target: Target) -> Iterator[Problem]:
    columns = {tuple(t.dtype for t in s.types.values()): s for s in target.signatures}
    optional = {n for n, port in enumerate(target.ports) if port.presence is Presence.OPTIONAL}

    def projected(dtypes: Sequence[DType | None], pattern: _Pattern) -> tuple[object, ...]:
        return tuple(d.bits if by_size and d else d for n, by_size in pattern for d in [dtypes[n]])

    rows: dict[_Pattern, dict[tuple[object, ...], list[BinaryEntry]]] = defaultdict(dict)
    for entry in config.entries:
        # Unless its key is written by hand, an entry is chosen without its optional tensors.
        keyed = entry.key or target.key_mode != "0"
        pattern = tuple(
            (n, t.by_size)
            for n, t in enumerate(entry.tensors)
            if t and (keyed or n not in optional)
        )
        dtypes = [DTYPES.get(tensor.dtype or "") if tensor else None for tensor in entry.tensors]
        if any(dtypes[n] is None for n, _ in pattern):
            return
        rows[pattern].setdefault(projected(dtypes, pattern), []).append(entry)

    served, idle = set(), []
    for pattern, entries in rows.items():
        wanted = {column: projected(column, pattern) for column in columns}
        served |= {column for column, row in wanted.items() if row in entries}
        reached = set(wanted.values())
        idle += [each for row, found in entries.items() if row not in reached for each in found]
    declared = target.signatures[0].location
    if missing := [signature for column, signature in columns.items() if column not in served]:
        yield Problem(
            (config.place / "op_list").location,
            f"the {config.soc} config has no entry for {_described(missing)}",
            "add an entry for each, or take the columns out of the OpDef for this SoC",
            [(declared, "the OpDef's columns are here")],
        )
    if idle:
        types = ", ".join(f"{t.name}={t.dtype}" for t in idle[0].tensors if t)
        more = f", and so for {len(idle) - 1} more" if idle[1:] else ""
        yield Problem(
            idle[0].place.location,
            f"no OpDef column for {config.soc} matches the entry ({types}){more}",
            "add the columns to the OpDef, or drop the entries",
            [(declared, "the OpDef's columns are here")],
        )


def _described(signatures: Sequence[Signature]) -> str:
    first = ", ".join(f"{name}={type_.dtype}" for name, type_ in signatures[0].types.items())
    if len(signatures) == 1:
        return f"the OpDef column ({first})"
    return f"{len(signatures)} OpDef columns, such as ({first})"
