"""A digest of all that some functions compute from: their code, and every value within its reach.

It is taken from memory and not from files, so no edit goes unseen, whichever file it is in and
whenever it is saved.
"""

from __future__ import annotations

import builtins
import marshal
from collections.abc import Iterator
from opcode import opmap
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, get_args, get_origin

from opkit.runtime.importing import GLOBALS, PREFIX
from opkit.runtime.packing import is_struct
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout
from opkit.system import records
from opkit.testing.generation.samples import Axes, Part

_CONSTANTS = (type(None), type(...), bool, int, float, str, range, DType, Layout, type(annotations))
_PURE_MODULES = ("opkit.lang.", "opkit.spec.", "opkit.device.", "math.")
_PURE_BUILTINS = {
    *(abs, all, any, bool, dict, divmod, enumerate, filter, float, format, int, isinstance, len),
    *(list, map, max, min, next, object, pow, range, reversed, round, slice, sorted, str, sum),
    *(tuple, type, zip, AssertionError, TypeError, ValueError),
}


class _OpaqueError(Exception):
    pass


def fingerprint(value: object) -> str | None:
    """None if it reaches what can differ or act unseen, such as `os`, `open` or `print`."""
    try:
        return records.digest([records.opkit_digest(), _Describer().describe(value)])
    except (_OpaqueError, RecursionError, ValueError):
        return None


class _Describer:
    """Turns values into JSON."""

    def __init__(self) -> None:
        self._met: dict[int, int] = {}
        """A number for each function, class and namespace, since they refer to one another."""

    def describe(self, value: Any) -> object:
        kind = type(value)
        if kind in _CONSTANTS:
            return repr(value)
        if kind in (list, tuple, Axes, Part):
            return [kind.__name__, *map(self.describe, value)]
        if kind is dict or is_struct(kind):
            return self.describe([kind, *(value if kind is dict else vars(value)).items()])
        if origin := get_origin(value):
            return ["alias", self.describe(origin), self.describe(get_args(value))]
        home = value.__name__ if kind is ModuleType else str(getattr(value, "__module__", ""))
        if home.startswith(PREFIX):
            return self._own(vars(value) if kind is ModuleType else value)
        is_named = isinstance(value, type | FunctionType | BuiltinFunctionType | ModuleType)
        if is_named and (value in _PURE_BUILTINS or f"{home}.".startswith(_PURE_MODULES)):
            return f"{home}.{value.__name__}"
        if home == "typing":
            return repr(value)
        raise _OpaqueError

    def _own(self, value: Any) -> object:
        """One of the operator's functions or structs, or the names of one of its modules."""
        if id(value) in self._met:
            return self._met[id(value)]
        self._met[id(value)] = len(self._met)
        if isinstance(value, dict):
            return self.describe([item for item in value.items() if not item[0].startswith("__")])
        if isinstance(value, FunctionType):
            names = list(_names_in(value.__code__))
            parts = [
                value.__defaults__,
                value.__kwdefaults__,
                vars(value),
                [cell.cell_contents for cell in value.__closure__ or ()],
                [vars(builtins).get(name) for name in names if name not in value.__globals__],
            ]
            code = marshal.dumps(value.__code__, 2).hex()  # later versions vary with use counts
            return [code, self.describe(parts), self._own(value.__globals__)]
        if not is_struct(value):
            raise _OpaqueError
        # The special methods that `dataclass` adds follow from the fields.
        members = [
            (name, member)
            for name, member in vars(value).items()
            if not name.startswith("__") or _is_written_in(member, value._defined_at[0])
        ]
        return self.describe([value.__bases__, list(value.__dataclass_fields__), members])


def _names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that it uses. What it may import or pry open cannot be told."""
    names = [name for name in code.co_names if name not in GLOBALS]
    if opmap["IMPORT_NAME"] in code.co_code[::2] or any(name[:2] == "__" for name in names):
        raise _OpaqueError
    yield from names
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()


def _is_written_in(member: object, file: str) -> bool:
    return isinstance(member, FunctionType) and member.__code__.co_filename == file
