"""Rules that compare a CANN operator's binary configs with its OpDef.

A config repeats itself in every entry, so one fault is reported once for each file.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from opkit.readers.cann.registration.model import (
    BinaryConfig,
    BinaryEntry,
    BinaryTensor,
    Target,
)
from opkit.readers.located_json import JsonPlace
from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.findings import Location, Severity
from opkit.spec.layouts import LAYOUTS, Layout
from opkit.spec.operator import Port
from opkit.spec.words import counted, listing


class Fault(NamedTuple):
    """What is wrong with an entry, in words that other entries may share."""

    message: str
    help: str
    related: tuple[Location, str]
    severity: Severity | None = None


Faults = Iterable[tuple[JsonPlace, Fault]]


def configs_of(op: Subject) -> Iterator[tuple[BinaryConfig, Target]]:
    """Those for SoCs that the OpDef has. soc-mismatch reports the others."""
    for config in op.registration.binaries:
        if target := op.registration.targets.get(config.soc):
            yield config, target


def once_a_file(op: Subject, check: Callable[[BinaryEntry, Target], Faults]) -> Iterator[Problem]:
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
    """A binary config's attributes are not the OpDef's, or have another order or type.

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

    def check(entry: BinaryEntry, target: Target) -> Faults:
        for at, each in enumerate(entry.attributes):
            if each and each.type and (own := declared.get(each.name or "")):
                if _kind(each.type) != _kind(own.type):
                    message = f"gives {own.name} the type {each.type}, but the OpDef {own.type}"
                    fault = Fault(message, "give the OpDef's type", (own.location, "declared here"))
                    yield entry.place / "attrs" / at / "dtype", fault
        nameless = dict(enumerate(names))  # null stands for the attribute at its position
        given = [a.name if a else nameless.get(n) for n, a in enumerate(entry.attributes)]
        if given == names:
            return
        missing = [name for name in names if name not in given]
        extra = [name for name in given if name not in declared]
        severity, at = None, len(list(takewhile(bool, map(eq, given, names))))
        if missing and len(given) == len(names) and len(extra) == len(missing):
            message = f"has {listing(extra)} where the OpDef has {listing(missing)}"
        elif missing or extra:
            parts = [f"lacks the attribute {listing(missing)}"] if missing else []
            parts += [f"has the undeclared attribute {listing(extra)}"] if extra else []
            message = " and ".join(parts)
            severity = Severity.ERROR if any(declared[n].required for n in missing) else None
        else:
            message = f"has {listing(given[at : at + 1])} out of order, as attribute {at}"
        other = declared[names[at]].location if names[at:] else op.spec.location
        related = other, f"the OpDef has {listing(names)}"
        advice = "list the OpDef's attributes, in its order"
        yield entry.place / "attrs" / at, Fault(message, advice, related, severity)

    return once_a_file(op, check)


def _kind(attribute_type: str) -> str:
    """Without width, sign or punctuation: `list_int64` and `list[int]` are one."""
    letters = re.sub("[^a-z]", "", attribute_type.lower())
    return letters.replace("uint", "int").replace("string", "str").replace("double", "float")


def paired(entry: BinaryEntry, target: Target) -> Iterator[tuple[str, int, BinaryTensor, Port]]:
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
    not found. So it is with a format that the OpDef does not give the tensor, though ND stands for
    any plain one. Tensors are matched by position, so a different name or index is only a note.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -        {"name": "y", "index": 0, "dtype": "float32", "format": "ND", "paramType": "optional"}
    +        {"name": "y", "index": 0, "dtype": "float32", "format": "ND", "paramType": "required"}
    ```
    """

    def check(entry: BinaryEntry, target: Target) -> Faults:
        for side in ("inputs", "outputs"):
            given, ports = getattr(entry, side), getattr(target, side)
            if len(given) != len(ports):
                message = f"has {counted(len(given), side[:-1])}, but the OpDef has {len(ports)}"
                related = target.location, f"its {side} are {listing(p.name for p in ports)}"
                advice = "list every tensor, with null for one that is left out"
                yield entry.place / side, Fault(message, advice, related)
        wrong: dict[tuple[str, str], list[tuple[JsonPlace, BinaryTensor, Port]]] = defaultdict(list)
        for side, position, tensor, port in paired(entry, target):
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

    yield from once_a_file(op, check)
    yield from once_a_file(op, partial(_foreign_formats, {}))


def _foreign_formats(
    by_soc: dict[str, list[set[Layout]]], entry: BinaryEntry, target: Target
) -> Faults:
    """`by_soc` keeps each tensor's formats in the OpDef from one entry to the next."""
    if target.soc not in by_soc:
        columns = (signature.types.values() for signature in target.signatures)
        by_soc[target.soc] = [{t.layout for t in types} for types in zip(*columns, strict=True)]
    for side, position, tensor, port in paired(entry, target) if target.signatures else ():
        declared = by_soc[target.soc][position + len(target.inputs) * (side == "outputs")]
        layout = LAYOUTS.get(tensor.format or "")
        if not tensor.format or tensor.any_format or layout in declared:
            continue
        if layout is Layout.ND and any(each.is_plain for each in declared):
            continue
        # An API that works out its own keys may launch tiled formats that a graph never sees.
        if not (entry.key and layout and not layout.is_plain):
            wanted = listing(sorted(map(str, declared)), "or")
            message = f"gives {port.name} the format {tensor.format}, but the OpDef {wanted}"
            related = port.location, "its formats are declared here"
            fault = Fault(message, "name one of the OpDef's", related)
            yield entry.place / side / position / "format", fault


def _tensor_fault(field: str, found: Sequence[tuple[BinaryTensor, Port]]) -> Fault:
    tensor, port = found[0]
    names = listing(port.name for _, port in found)
    related = port.location, f"{port.name} is {port.presence.value}"
    if field == "name":
        message = f"has {listing(t.name for t, _ in found)} where the OpDef has {names}"
        return Fault(
            message, "use the OpDef's names", (port.location, "declared here"), Severity.NOTE
        )
    if field == "index":
        message = f"gives {names} an index other than the position"
        advice = "count inputs and outputs each from 0"
        return Fault(message, advice, (port.location, "declared here"), Severity.NOTE)
    if tensor.param_type is None:
        return Fault(f"gives {names} no paramType", "add the OpDef's", related)
    wanted = listing(dict.fromkeys(port.presence.value for _, port in found), "or")
    message = f"marks {names} {tensor.param_type}, but the OpDef says {wanted}"
    return Fault(message, "make paramType and ParamType agree", related)
