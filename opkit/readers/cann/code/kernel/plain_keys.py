"""Keys that are bare numbers: the build compiles each that a TILING_KEY_IS names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from opkit.readers.cann.code.kernel.unknown_keys import UnknownKeysError
from opkit.readers.cann.cpp.brackets import calls
from opkit.readers.cann.cpp.constants import Constants
from opkit.readers.cann.cpp.expressions import (
    Expression,
    Operation,
    evaluate,
    expression,
    names_in,
    terms,
)
from opkit.readers.cann.cpp.unit import Unit
from opkit.readers.model import ConditionFault
from opkit.spec.findings import Location
from opkit.spec.keys import KEY_BITS, PLAIN_AXIS, Axis, KeySpace, Selection

KEY_TESTS = ("TILING_KEY_IS", "TILING_KEY_LIST")
_WORD = re.compile(r"[A-Za-z_]\w*")


def read_plain_keys(constants: Constants, entry: Location) -> tuple[KeySpace, list[ConditionFault]]:
    """A kernel that names no key has the one key 0."""
    places: dict[int, Location] = {}
    faults = []
    for arguments, location in (use for test in KEY_TESTS for use in constants.unit.uses(test)):
        for text in arguments:
            if (key := constants.value(text)) is not None:
                places.setdefault(key, location)
            is_bare_name = _WORD.fullmatch(text) and text not in constants.unit.macros
            if key is None and not (is_bare_name and constants.unit.is_whole):
                raise UnknownKeysError(f"the value of the key `{text}` is not known", location)
            if is_bare_name:
                faults.append(
                    ConditionFault(location, "undefined" if key is None else "not a macro", text)
                )
    places = places or {0: entry}
    axis = Axis(PLAIN_AXIS, "number", tuple(places), KEY_BITS, next(iter(places.values())))
    selections = (Selection({PLAIN_AXIS: (key,)}, place) for key, place in places.items())
    return KeySpace((axis,), tuple(selections)), faults


def keys_named(condition: Expression, constants: Constants) -> list[int]:
    """In a chain of tests such as `TILING_KEY_IS(1) || TILING_KEY_VAR == 2`."""
    found: list[Expression] = []
    for term in terms(condition, "||"):
        if isinstance(term, Operation) and term.symbol == "()" and term.operands[0] in KEY_TESTS:
            found += term.operands[1:]
        elif isinstance(term, Operation) and term.symbol == "==" and PLAIN_AXIS in term.operands:
            found += (operand for operand in term.operands if operand != PLAIN_AXIS)
    values = (evaluate(each, constants.named) for each in found)
    return [value for value in values if value is not None]


def repeated_keys(constants: Constants) -> Iterator[ConditionFault]:
    """Keys that one condition tests twice."""
    for condition, location in _conditions(constants.unit):
        for alternatives in terms(condition, "&&"):
            for key, count in Counter(keys_named(alternatives, constants)).items():
                if count > 1:
                    yield ConditionFault(location, "repeated", str(key))


def undefined_macros(unit: Unit, space: KeySpace) -> Iterator[ConditionFault]:
    """Names that an `#if` on the key takes to be 0, since nothing defines them."""
    keys = {str(key.key) for key in space.selected}
    key_macros = {use for use in unit.macros if unit.macros[use].body.rstrip("uUlL") in keys}
    for file, guards in unit.guards.items():
        for guard in guards:
            written = set(_WORD.findall(guard.written))
            for name in dict.fromkeys(names_in(guard.test)):
                is_defined = name in unit.macros or unit.platform.undecided.fullmatch(name)
                is_key = "TILING_KEY" in name or (written & key_macros and "KEY" in name)
                if name in written and not is_defined and (is_key or PLAIN_AXIS in written):
                    yield ConditionFault(Location(file, guard.first), "undefined", name)


def _conditions(unit: Unit) -> Iterator[tuple[Expression, Location]]:
    for file, guards in unit.guards.items():
        yield from ((guard.test, Location(file, guard.first)) for guard in guards)
    for text in (text for text in unit.texts if text.mentions("TILING_KEY_")):
        for call in calls(text.code, r"if(?:\s+constexpr)?"):
            if (condition := ",".join(call.arguments)).count("TILING_KEY_") > 1:
                yield expression(unit.expand(condition)), text.location(call.start)
