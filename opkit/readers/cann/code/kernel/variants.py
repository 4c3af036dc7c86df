"""Which struct each key is bound to, and the keys grouped by their struct and their kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opkit.readers.cann.code.kernel import conditions
from opkit.readers.cann.code.kernel.branches import Paths, Step
from opkit.readers.cann.code.kernel.plain_keys import keys_named
from opkit.readers.cann.cpp.brackets import bare
from opkit.readers.cann.cpp.constants import Constants
from opkit.readers.cann.cpp.expressions import expression
from opkit.spec.findings import Location
from opkit.spec.keys import (
    PLAIN_AXIS,
    Axes,
    KeySpace,
    Selection,
    positions,
    selections_of,
)
from opkit.spec.operator import Reference, Variant
from opkit.spec.socs import CoreKind

Registered = Mapping[int | None, Reference]
"""The host's REGISTER_TILING_DATA_CLASS structs by key. The default one is under None."""


class Binding(NamedTuple):
    structs: Sequence[Reference | None]
    """For each selected key."""
    default: Reference | None
    unregistered: Location | None
    reserved: tuple[str, ...]
    registered_keys: Mapping[int, Location]
    selections: tuple[Selection, ...]


def bind(
    constants: Constants,
    space: KeySpace,
    selected: Sequence[Reference | None] | None,
    paths: Paths,
    registered: Registered,
) -> Binding:
    """`selected` has the struct of each selection, if the keys are template keys."""
    unit = constants.unit
    defaults = (use for use in unit.uses("REGISTER_TILING_DEFAULT") if use.arguments)
    default = next((Reference(bare(use.arguments[0]), use.location) for use in defaults), None)
    unregistered = next((place for _, place in unit.invocations("REGISTER_NONE_TILING")), None)
    claims: list[tuple[int, Reference]] = []
    named: dict[int, Location] = {}
    reserved: tuple[str, ...] = ()
    if selected is not None:
        # With template keys the build ignores REGISTER_TILING_FOR_TILINGKEY.
        pairs = zip(space.selections, selected, strict=True)
        claims = [(space.index.having(each.values), struct) for each, struct in pairs if struct]
    if unregistered:
        claims += [(step.keys, step.reference) for step in paths.fetches if step.reference.name]
    elif default and selected is None:
        claims, named = _by_expression(constants, space)
    elif not default:
        default = registered.get(None)
        reserved = (default.name,) if default else ()
        named = {key: struct.location for key, struct in registered.items() if key is not None}
        claims += [
            (1 << p, registered[each.key])
            for p, each in enumerate(space.selected)
            if each.key in registered
        ]
    structs = [default] * len(space.selected)
    for keys, claimant in reversed(claims):
        for position in positions(keys):
            structs[position] = claimant
    unhandled = positions(space.index.everything & ~paths.handled(space.index.everything))
    reserved += tuple({struct.name: None for p in unhandled if (struct := structs[p])})
    return Binding(structs, default, unregistered, reserved, named, _disjoint(space, constants))


def _by_expression(
    constants: Constants, space: KeySpace
) -> tuple[list[tuple[int, Reference]], dict[int, Location]]:
    tests = conditions.Conditions(space, constants)
    claims: list[tuple[int, Reference]] = []
    named: dict[int, Location] = {}
    for arguments, location in constants.unit.uses("REGISTER_TILING_FOR_TILINGKEY"):
        if len(arguments) > 1:
            condition = expression(
                constants.unit.expand(arguments[0].replace('"', " ").replace("\\", " "))
            )
            test = tests.outcome(
                conditions.bound(condition, {PLAIN_AXIS: conditions.field(PLAIN_AXIS)})
            )
            claims.append((test.holds & ~test.fails, Reference(bare(arguments[1]), location)))
            named |= dict.fromkeys(keys_named(condition, constants), location)
    return claims, named


def _disjoint(space: KeySpace, constants: Constants) -> tuple[Selection, ...]:
    """Selections under an undecided `#if` may repeat keys, as they are never compiled together."""
    if (
        space.is_plain
        or all(len(key.places) == 1 for key in space.selected)
        or not constants.unit.guards
    ):
        return space.selections
    groups: dict[Location, list[Axes]] = {}
    for key in space.selected:
        groups.setdefault(key.places[0], []).append(key.axes)
    return tuple(each for place, keys in groups.items() for each in selections_of(keys, place))


def variants_of(
    space: KeySpace, binding: Binding, paths: Paths, entry: Reference, on_cube: int
) -> tuple[Variant, ...]:
    """A key that no branch handles has none. `on_cube` is the set of keys for cube cores."""
    runs: list[list[Step]] = [[] for _ in space.selected]
    for step in paths.runs:
        for position in positions(step.keys):
            runs[position].append(step)
    groups: dict[tuple[Reference | None, Reference, CoreKind], list[Axes]] = {}
    for position in positions(paths.handled(space.index.everything)):
        kernel = _kernel(runs[position]) or entry
        core = CoreKind.CUBE if on_cube >> position & 1 else CoreKind.VECTOR
        groups.setdefault((binding.structs[position], kernel, core), []).append(
            space.selected[position].axes
        )
    return tuple(
        Variant(when, struct, kernel, core)
        for (struct, kernel, core), keys in groups.items()
        for when in selections_of(keys, kernel.location)
    )


def _kernel(steps: list[Step]) -> Reference | None:
    """What a key runs, if one class or function stands out."""
    on_key = [step for step in steps if step.is_on_key]
    for candidates in (on_key or steps, [step for step in on_key or steps if step.is_sure]):
        if len({step.reference.name for step in candidates}) == 1:
            return candidates[0].reference
    return None
