"""Typed attributes."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from opkit.spec.findings import Location
from opkit.spec.names import Names

_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_SCALARS = {"int": ("int64",), "float": ("float32",), "bool": (), "str": ("string",)}
ATTRIBUTE_TYPES: Names[str] = Names(
    "attribute type",
    _SCALARS | {f"list[{name}]": (f"list_{name}", f"list{name}") for name in _SCALARS},
)


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    required: bool
    default: Any
    """None if it has none, or if it could not be told."""
    location: Location

    @property
    def item_type(self) -> str | None:
        """The type of a list's items, or None for a scalar."""
        return self.type[5:-1] if self.type.startswith("list[") else None

    def convert(self, value: object) -> Any:
        """The value as the host sees it: an int64, a float32, a bool, a str or a tuple of one."""
        try:
            if self.item_type is None:
                return _scalar(self.type, value)
            if isinstance(value, Iterable) and not isinstance(value, str | bytes | dict):
                return tuple(_scalar(self.item_type, item) for item in value)
        except OverflowError:
            width = "64 bits" if "int" in self.type else "float32"
            raise InputError(f"attribute {self.name}: {value!r} does not fit in {width}") from None
        except TypeError:
            pass
        raise InputError(f"attribute {self.name} has type {self.type}, but got {value!r}")


def to_float32(value: float) -> float:
    """Round to float32. Raises OverflowError for a finite value that has none."""
    rounded: float = struct.unpack("<f", struct.pack("<f", float(value)))[0]
    return rounded


def plain_value(value: Any) -> Any:
    """A value as a person would type it: a list for a tuple, and 0.1 for 0.10000000149."""
    if isinstance(value, tuple):
        return list(map(plain_value, value))
    for digits in range(1, 10) if isinstance(value, float) else ():
        with suppress(OverflowError):
            if to_float32(short := float(f"{value:.{digits}g}")) == value:
                return short
    return value


def _scalar(kind: str, value: Any) -> Any:
    if getattr(value, "ndim", None) == 0:  # a NumPy scalar
        value = value.item()
    if isinstance(value, bool | str):
        if type(value).__name__ == kind and not _HALF_CHARACTER.search(str(value)):
            return value
    elif kind == "float" and isinstance(value, Real):
        return to_float32(float(value))
    elif kind == "int" and isinstance(value, Integral):
        least, greatest = DType.i64.limits
        if not least <= int(value) <= greatest:
            raise OverflowError
        return int(value)
    raise TypeError
