"""Named cases, as a test file holds them."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any

from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.findings import Location


class Case:
    """Inputs and attributes, by name. The case runs once for every signature.

    For an input, a tuple is a shape whose values are drawn, and a list or an array is the values.
    A dynamic input takes a list of those, and an optional one may be left out.
    """

    def __init__(self, name: str, /, **arguments: Any) -> None:
        if not isinstance(name, str) or not name or not name.isprintable():
            raise TypeError(f"a case's first argument is its name, not {name!r}")
        caller = sys._getframe(1)
        self.name, self.arguments = name, arguments
        self.location = Location(Path(caller.f_code.co_filename), caller.f_lineno)
        self.dtypes: frozenset[DType] = frozenset()
        self.expected: Mapping[str, Any] = {}
        self.refusal: str | None = None

    def _with(self, **changes: Any) -> Case:
        other = copy(self)
        vars(other).update(changes)
        return other

    def only(self, *dtypes: str) -> Case:
        """Run only for the signatures whose first tensor has one of these dtypes."""
        return self._with(dtypes=frozenset(map(DTYPES.parse, dtypes)))

    def gives(self, **outputs: Any) -> Case:
        """Also hold the golden to these values."""
        return self._with(expected=outputs)

    def is_refused(self, words: str = "") -> Case:
        """Expect an InputError whose message has these words."""
        return self._with(refusal=words)
