"""Rules that compare a CANN operator's `REG_OP` prototype with its OpDef."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isclose, isnan
from typing import Any

from opkit.readers.cann.registration.model import Prototype, PrototypePort
from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.attributes import Attribute
from opkit.spec.findings import Severity
from opkit.spec.operator import Port, Presence
from opkit.spec.words import counted, listing


@rule(Severity.WARNING)
def proto_attr_mismatch(op: Subject) -> Iterator[Problem]:
    """An attribute's name, position, type, default or requiredness differs from the prototype's.

    A graph passes attributes as the prototype has them and a direct call as the OpDef has them,
    so the two behave differently. Tiling reads them by position, so another position is an error.
    An OpDef attribute with no `AttrType` is required, even if it has a default. One that only the
    prototype has, after all the others, is a note: the kernel may have no use for it.

    ```diff
    # op_host/soft_cap_def.cpp
    -        this->Attr("limit").AttrType(OPTIONAL).Float(50.0);
    +        this->Attr("limit").AttrType(OPTIONAL).Float(30.0);
    ```
    """
    if not (prototype := op.registration.prototype_of(op.spec.type)):
        return
    ours, theirs = op.spec.attributes, prototype.attributes
    positions = {attribute.name: n for n, attribute in enumerate(theirs)}
    names = {attribute.name for attribute in ours}
    if moved := [(n, a) for n, a in enumerate(ours) if positions.get(a.name, n) != n]:
        (position, first), others = moved[0], [a.name for _, a in moved[1:]]
        yield Problem(
            first.location,
            f"{first.name} is attribute {position} in the OpDef but {positions[first.name]} in the "
            "prototype" + (f", and {listing(others)} moved too" if others else ""),
            "declare the same attributes in the same order",
            [(theirs[positions[first.name]].location, f"it has {listing(positions)}")],
            Severity.ERROR,
        )
    yield from _differences([(a, theirs[positions[a.name]]) for a in ours if a.name in positions])
    unknown, paired = [], set(names)
    for position, attribute in enumerate(ours):
        if attribute.name in positions:
            continue
        if theirs[position:] and (other := theirs[position]).name not in names:
            paired.add(other.name)
            message = f"the OpDef has {attribute.name} where the prototype has {other.name}"
            yield Problem(attribute.location, message, "use one name", [(other.location, "here")])
        else:
            unknown.append(attribute)
    if unknown:
        yield Problem(
            unknown[0].location,
            f"the prototype lacks the OpDef's attribute {listing(a.name for a in unknown)}",
            "add it to the prototype, or a graph cannot set it",
            [(prototype.type.location, "the prototype is here")],
        )
    if (unused := [a for a in theirs if a.name not in paired]) and not moved:
        yield Problem(
            unused[0].location,
            f"the OpDef lacks the prototype's attribute {listing(a.name for a in unused)}",
            "add it to the OpDef, unless the kernel is meant to ignore it",
            [(op.spec.location, "the OpDef is registered here")],
            Severity.NOTE,
        )


def _differences(pairs: Sequence[tuple[Attribute, Attribute]]) -> Iterator[Problem]:
    """Between attributes of one name: the OpDef's, and the prototype's."""
    groups = defaultdict(list)
    for ours, theirs in pairs:
        if ours.required != theirs.required:
            words = ("required", "optional") if ours.required else ("optional", "required")
            groups[("makes {} {}, but the prototype {}", *words)].append((ours, theirs))
        if ours.type != theirs.type:
            wording = "gives {} the type {}, but the prototype {}"
            groups[wording, ours.type, theirs.type].append((ours, theirs))
        elif None not in (ours.default, theirs.default) and not _same(ours.default, theirs.default):
            wording = "gives {} the default {}, but the prototype {}"
            groups[wording, json.dumps(ours.default), json.dumps(theirs.default)].append(
                (ours, theirs)
            )
    for (wording, here, there), found in groups.items():
        message = "the OpDef " + wording.format(listing(a.name for a, _ in found), here, there)
        advice = (
            "add AttrType(OPTIONAL), or use REQUIRED_ATTR"
            if here == "required"
            else "make them agree"
        )
        yield Problem(
            found[0][0].location, message, advice, [(found[0][1].location, "declared here")]
        )


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, tuple):
        return len(left) == len(right) and all(map(_same, left, right))
    if isinstance(left, float):
        return isclose(left, right, rel_tol=1e-6) or (isnan(left) and isnan(right))
    return bool(left == right)


@rule(Severity.WARNING)
def proto_io_mismatch(op: Subject) -> Iterator[Problem]:
    """The prototype has other tensors than the OpDef, or does not allow one of its dtypes.

    A graph is checked against the prototype, so it cannot use what only the OpDef has. A
    prototype that allows more dtypes is normal.

    ```diff
    # op_graph/soft_cap_proto.h
    -    .OUTPUT(y, TensorType({DT_FLOAT16}))
    +    .OUTPUT(y, TensorType({DT_FLOAT16, DT_FLOAT}))
    ```
    """
    if not (prototype := op.registration.prototype_of(op.spec.type)):
        return
    spec, pairs = op.spec, []
    sides = ("input", spec.inputs, prototype.inputs), ("output", spec.outputs, prototype.outputs)
    for side, ours, theirs in sides:
        yield from _list_differences(side, ours, [each.port for each in theirs], op, prototype)
        by_name = {each.port.name: each for each in theirs}
        for position, port in enumerate(ours):
            in_place = theirs[position] if len(ours) == len(theirs) else None
            if other := by_name.get(port.name, in_place):
                pairs.append((side, port, other))
    yield from _presence_differences(pairs)
    yield from _refused_dtypes(op, pairs)


def _list_differences(
    side: str, ours: Sequence[Port], theirs: Sequence[Port], op: Subject, prototype: Prototype
) -> Iterator[Problem]:
    names, others = [port.name for port in ours], [port.name for port in theirs]
    if names == others:
        return
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0].name != pair[1].name]
    here, there = (
        [port.location for port in differing[0]]
        if differing
        else (op.spec.location, prototype.type.location)
    )
    severity, advice = None, "declare the same tensors in the same order"
    if len(names) != len(others):
        message = f"the OpDef has {counted(len(names), side)}, but the prototype has {len(others)}"
    elif sorted(names) == sorted(others):
        message, severity = f"the OpDef orders its {side}s {listing(names)}", Severity.ERROR
    else:
        own, their = (
            listing(port.name for port in ports) for ports in zip(*differing, strict=True)
        )
        message = f"the OpDef has the {side} {own} where the prototype has {their}"
        advice = "use the same names"
    yield Problem(
        here, message, advice, [(there, f"the prototype has {listing(others)}")], severity
    )


_Pairs = Sequence[tuple[str, Port, PrototypePort]]


def _presence_differences(pairs: _Pairs) -> Iterator[Problem]:
    groups = defaultdict(list)
    for side, ours, (theirs, _) in pairs:
        unsayable = side == "output" and ours.presence is Presence.OPTIONAL  # REG_OP has no word
        if ours.presence is not theirs.presence and not unsayable:
            groups[ours.presence.value, theirs.presence.value].append((ours, theirs))
    for (here, there), found in groups.items():
        names = listing(ours.name for ours, _ in found)
        yield Problem(
            found[0][0].location,
            f"the OpDef makes {names} {here}, but the prototype {there}",
            "make them agree",
            [(found[0][1].location, "declared here")],
        )


def _refused_dtypes(op: Subject, pairs: _Pairs) -> Iterator[Problem]:
    groups = defaultdict(list)
    for side, ours, theirs in pairs:
        if theirs.dtypes is not None:
            used = op.spec.dtypes_of(ours.name, is_output=side == "output")
            if refused := tuple(dtype for dtype in used if dtype not in theirs.dtypes):
                groups[listing(sorted(refused, key=str), "or")].append((ours, theirs.port))
    for dtypes, found in groups.items():
        yield Problem(
            found[0][1].location,
            f"the prototype does not allow {dtypes} for "
            f"{listing(dict.fromkeys(port.name for _, port in found))}, but the OpDef does",
            "add it to the prototype, or take it out of the OpDef",
            [(found[0][0].location, "the OpDef's dtypes are here")],
        )
