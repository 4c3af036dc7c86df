"""Cases, as a test file holds them."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opkit.device.journal import located
from opkit.runtime.calls import parse_type
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.layouts import Layout
from opkit.spec.operator import Signature
from opkit.spec.words import counted

if TYPE_CHECKING:
    from opkit.testing.generation.samples import Sample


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
        self.location = located((caller.f_code.co_filename, caller.f_lineno))
        self.dtypes: frozenset[DType] = frozenset()
        self.types: Mapping[str, frozenset[DType | Layout]] = {}
        self.expected: Mapping[str, Any] = {}
        self.refusal: str | None = None
        self.cores: int | None = None
        self.seed: int | None = None
        self.special = self.large = False
        self.launches = True
        # The rest is for cases that do not come from a test file.
        self.sample: Sample | None = None
        """What a generated case was made from."""
        self.ranges: Mapping[str, tuple[float | None, ...]] = {}
        """By label: the least and greatest value to draw, then values that must appear."""
        self.output_shapes: Mapping[str, tuple[int, ...]] = {}
        self.c0: Mapping[str, int] = {}
        """By label, the C0 of tensors in a stored layout."""
        self.saved: Path | None = None
        """The folder that holds its inputs and expected outputs."""
        self.skipped = self.unsupported = ""
        """A reason not to run it."""

    def changed(self, **changes: Any) -> Case:
        other = object.__new__(Case)
        vars(other).update(vars(self), **changes)
        return other

    def only(self, *dtypes: str, **tensors: str) -> Case:
        """Run only where the first tensor has one of these dtypes, and named ones these types."""
        types = {name: parse_type(wish) for name, wish in tensors.items()}
        return self.changed(dtypes=frozenset(map(DTYPES.parse, dtypes)), types=types)

    def gives(self, **outputs: Any) -> Case:
        """Also hold the golden to these values."""
        return self.changed(expected=outputs)

    def is_refused(self, words: str = "") -> Case:
        """Expect an InputError whose message has these words."""
        return self.changed(refusal=words)

    def on_cores(self, cores: int) -> Case:
        """Tell tiling that the chip has this many cores, so that small inputs fill them."""
        if type(cores) is not int or cores < 1:
            raise ValueError(f"a chip cannot have {cores!r} cores")
        return self.changed(cores=cores)

    def with_special_values(self) -> Case:
        """Mix NaN, infinities, signed zeros, subnormals or integer limits into what is drawn."""
        return self.changed(special=True)

    def with_large_values(self) -> Case:
        """Draw floats of about ±120, whose exponentials overflow."""
        return self.changed(large=True)

    def with_seed(self, seed: int) -> Case:
        """Draw the same values whatever `--seed` is."""
        if type(seed) is not int or seed < 0:
            raise ValueError(f"a seed cannot be {seed!r}")
        return self.changed(seed=seed)

    def tiling_only(self) -> Case:
        """Stop after tiling. No tensor is allocated, so the shapes can be of any size."""
        return self.changed(launches=False)

    def fits(self, signature: Signature) -> bool:
        return (not self.dtypes or signature.dtype in self.dtypes) and all(
            name in signature.types and wanted.issubset(signature.types[name])
            for name, wanted in self.types.items()
        )

    def described(self) -> str:
        arguments = ", ".join(f"{key}={_literal(value)}" for key, value in self.arguments.items())
        notes = (
            self.cores and f"with tiling told of {counted(self.cores, 'core')}",
            self.special and "with special values",
            self.large and "with large values",
        )
        return ", ".join([arguments, *(note for note in notes if isinstance(note, str))])

    def source(self, name: str, types: Mapping[str, str], seed: int) -> str:
        """The line that gives this case in a test file, for one signature and seed."""
        arguments = [f"{key}={_literal(value)}" for key, value in self.arguments.items()]
        wishes = ", ".join(f"{tensor}={_literal(type_)}" for tensor, type_ in types.items())
        calls = (
            f"Case({', '.join([_literal(name), *arguments])})",
            f"only({wishes})",
            self.cores and f"on_cores({self.cores})",
            self.special and "with_special_values()",
            self.large and "with_large_values()",
            seed and f"with_seed({seed})",
            not self.launches and "tiling_only()",
        )
        return ".".join(call for call in calls if isinstance(call, str))


def _literal(value: Any) -> str:
    if isinstance(value, float) and value - value != 0:
        return f'float("{value}")'
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
