"""The values of a unit's named constants and enumerators."""

from __future__ import annotations

from collections.abc import Mapping

from opkit.readers.cann.cpp.expressions import evaluate, expression
from opkit.readers.cann.cpp.source import Constant, Text
from opkit.readers.cann.cpp.unit import Unit

Place = tuple[Text, int]
"""An offset in a file's code."""
_MAX_DEPTH = 40


class Constants:
    """Namespaces are not tracked: a name that has several values in reach has none."""

    def __init__(self, unit: Unit, built_in: Mapping[str, int]) -> None:
        self.unit = unit
        self._built_in = built_in
        self._values: dict[tuple[Text, Constant], int | None] = {}
        self._depth = 0

    def value(self, code: str, place: Place | None = None) -> int | None:
        """Of an expression."""
        return evaluate(expression(self.unit.expand(code)), lambda name: self.named(name, place))

    def named(self, name: str, place: Place | None = None) -> int | None:
        if "." in name or "->" in name:
            return None
        *scopes, last = name.split("::")
        for spelling in [f"{scopes[-1]}::{last}", last] if scopes else [last]:
            if definitions := self._definitions(spelling, last, place):
                values = {self._value_of(*definition) for definition in definitions}
                return values.pop() if len(values) == 1 else None
        return self._built_in.get(last)

    def _definitions(
        self, name: str, word: str, place: Place | None
    ) -> list[tuple[Text, Constant]]:
        """The nearest ones: in the function, else in the file, else in the unit."""
        if place:
            text, offset = place
            own = text.constants.get(name, [])
            if function := text.function_at(offset):
                if local := [each for each in own if function.start < each.offset < offset]:
                    return [(text, local[-1])]
                if word in function.parameter_list and word in function.parameters:
                    return [(text, Constant("", function.start))]
            if found := _outside_functions(text, name):
                return found
        texts = (text for text in self.unit.texts if word in text.code)
        return [each for text in texts for each in _outside_functions(text, name)]

    def _value_of(self, text: Text, constant: Constant) -> int | None:
        if (text, constant) not in self._values and self._depth < _MAX_DEPTH:
            self._values[text, constant] = None  # which ends a loop of definitions
            self._depth += 1
            self._values[text, constant] = self.value(constant.value, (text, constant.offset))
            self._depth -= 1
        return self._values.get((text, constant))


def _outside_functions(text: Text, name: str) -> list[tuple[Text, Constant]]:
    return [
        (text, each) for each in text.constants.get(name, ()) if not text.function_at(each.offset)
    ]
