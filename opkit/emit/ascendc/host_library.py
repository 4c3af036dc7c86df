"""opkit.lang as host code spells it: tensors, the chip, plans and refusals."""

from __future__ import annotations

import operator
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from opkit.emit.ascendc.keys import Keys
from opkit.emit.cpp import arithmetic, containers
from opkit.emit.cpp.scope import Scope
from opkit.emit.cpp.unit import Arguments
from opkit.emit.cpp.values import (
    BOOL,
    COUNT,
    INT,
    NONE,
    CType,
    Effect,
    Known,
    Precedence,
    Value,
    called,
    folded,
    made_from,
)
from opkit.emit.literals import cpp_string, ge_dtype
from opkit.portable.constants import VARIES
from opkit.spec.dtypes import DType
from opkit.spec.keys import Axis
from opkit.spec.layouts import Layout

DTYPE, LAYOUT, PLAN = CType("dtype"), CType("layout"), CType("Plan")
SHAPE = CType("array", (COUNT,), form="Shape")
_SPELLINGS = {
    "str": "std::string",
    "dtype": "ge::DataType",
    "layout": "ge::Format",
    "Key": "uint64_t",
    **{name: name for name in ("Tensor", "Output", "Host", "Plan")},
}
_FIELDS = {"shape": SHAPE, "stored_shape": SHAPE, "dtype": DTYPE, "layout": LAYOUT}
_METHODS = {"rank": "Rank", "size": "Elements"}
_LEAST_MEMORY = 1 << 16
"""No SoC has less UB or L1, so taking a reserve off leaves no negative number."""
_MEMORY = "MemorySize(platform, platform_ascendc::CoreMemType::{})"
HOST_FIELDS = {
    "cores": "platform.GetCoreNumAiv()",
    "ub_size": _MEMORY.format("UB"),
    "cube_cores": "platform.GetCoreNumAic()",
    "l1_size": _MEMORY.format("L1"),
    "l0a_size": _MEMORY.format("L0_A"),
    "l0b_size": _MEMORY.format("L0_B"),
    "l0c_size": _MEMORY.format("L0_C"),
    "bias_size": _MEMORY.format("BT"),
    "max_row_gap": "",  # the platform does not tell
}
"""How each is read from CANN's description of the chip."""


class HostLibrary:
    on_device = False
    qualifiers = "inline"
    implicit = "const Call& call"

    def __init__(self, keys: Keys) -> None:
        self._spec, self._keys = keys.spec, keys
        self.host_fields: set[str] = set()

    def spell(self, type_: CType) -> str:
        return _SPELLINGS.get(type_.kind, "")

    def constant(self, value: Any) -> Value:
        if isinstance(value, DType):
            return Value(ge_dtype(value), DTYPE, constant=value)
        if isinstance(value, Layout):
            return Value(f"ge::FORMAT_{value}", LAYOUT, constant=value)
        if not isinstance(value, str):
            return Value("", CType(type(value).__name__))
        type_ = CType("str", known=Known(words=frozenset({value})))
        return Value(cpp_string(value), type_, constant=value, is_narrow=True)

    def attribute(self, scope: Scope, owner: Value, name: str) -> Value | None:
        held = containers.content(scope, owner)
        kind, reach = held.type.kind, f"{owner.atom}{'.' if held is owner else '->'}"
        if kind == "Host" and name in HOST_FIELDS:
            self.host_fields.add(name)
            least = _LEAST_MEMORY if name in ("ub_size", "l1_size") else 1
            return made_from(f"{reach}{name}", INT.at_least(least), owner, pure=False)
        if kind in ("Tensor", "Output") and name in _FIELDS:
            return made_from(f"{reach}{name}", _FIELDS[name], owner)._replace(is_fresh=True)
        if kind == "Tensor" and name in _METHODS:
            return made_from(f"{reach}{_METHODS[name]}()", COUNT, owner, pure=False)
        if kind == "Tensor" and name == "values":
            return self._values(scope, held)
        return self._of_dtype(scope, held, name) if kind == "dtype" else None

    def _values(self, scope: Scope, tensor: Value) -> Value:
        for port in self._spec.inputs:
            odd = [
                d for d in self._spec.dtypes_of(port.name) if d.kind not in ("int", "uint", "bool")
            ]
            if odd and port.value_dependent:
                scope.refuse(
                    f"reading values where {port.name} may be {odd[0]}", "tiling reads ints"
                )
        return called("Values", replace(SHAPE, args=(INT,)), tensor)

    def _of_dtype(self, scope: Scope, dtype: Value, name: str) -> Value | None:
        if name in ("size", "bits"):
            size = called(f"{name.title()}Of", INT.at_least(1), dtype)
            return folded(size._replace(is_static=False), operator.attrgetter(name), dtype)
        if name in ("is_float", "is_integer"):
            return made_from(f"Is{name[3:].title()}({dtype})", BOOL, dtype, pure=False)
        return None

    def takes(self, name: str) -> bool:
        return name in ("host.require", "host.Decline", "host.Plan", "host.Key")

    def call(self, scope: Scope, name: str, arguments: Arguments, given: Collection[str]) -> Value:
        match name:
            case "host.require":
                parts = [arguments["condition"], *_pieces(scope, arguments["message"])]
                return called("Require", NONE, *parts)._replace(effect=Effect.READS)
            case "host.Decline":
                return called("Decline", PLAN, *_pieces(scope, arguments["reason"]))
            case "host.Key":
                return self._key(scope, arguments)
        tiling, key = arguments["tiling"], arguments["key"]
        if tiling.type.symbol not in scope.shared.packed:
            scope.refuse(
                f"a plan that holds {tiling.type}", "give it a struct that a variant binds"
            )
        key = self._key(scope, {}) if key.type.kind == "none" else containers.content(scope, key)
        buffer = f"{scope.implicit()}.context->GetTilingData<{scope.spell(tiling.type)}>()"
        parts = [Value(buffer, NONE), tiling, arguments["cores"], key]
        parts += [arguments["workspace"]] * ("workspace" in given)
        return called("Plan", PLAN, *parts)._replace(effect=Effect.READS)

    def _key(self, scope: Scope, chosen: Arguments) -> Value:
        if reason := self._spec.keys.why_not_chosen(chosen):
            scope.refuse(f"this key, where {reason},", "make Key(...) and op.toml agree")
        parts = [
            Value(f"{scope.implicit()}.{self._keys.names[axis.name]}", INT)
            if axis.source
            else self._chosen(scope, axis, chosen.get(axis.name) or arithmetic.literal(scope, 0))
            for axis in self._keys.axes
        ]
        return called("GET_TPL_TILING_KEY", CType("Key"), *parts)._replace(is_static=False)

    def _chosen(self, scope: Scope, axis: Axis, value: Value, is_arm: bool = False) -> Value:
        """The macro takes a list of uint64_t, to which only constants convert by themselves."""
        if value.constant is not VARIES and value.constant in axis.values:
            code = self._keys.spelled(value.constant)
            if is_arm:
                return Value(f"{code}U" if code.isdigit() else f"uint64_t{{{code}}}", INT)
            return value if axis.kind == "bool" else Value(code, INT)
        if value.arms:
            test, *arms = value.arms
            first, second = (self._chosen(scope, axis, arm, is_arm=True) for arm in arms)
            code = f"{test.at(Precedence.OR)} ? {first.at(Precedence.OR)} : {second}"
            return made_from(code, INT, value, precedence=Precedence.CHOICE)
        if value.type.kind == "bool":
            return value
        if value.type.kind != "str":
            return called("static_cast<uint64_t>", INT, value)
        word = scope.in_variable(value, "word") if value.variable is None else value
        words = (each for each in axis.values if isinstance(each, str))
        tests = (f"{word} == {cpp_string(each)} ? {self._keys.macros[each]} : " for each in words)
        return Value(f"{''.join(tests)}INVALID_TILING_KEY", INT, Precedence.CHOICE)


def _pieces(scope: Scope, message: Value) -> list[Value]:
    pieces = []
    for piece in message.items or () if message.type.kind == "message" else [message]:
        if piece.type.kind == "optional":
            scope.unit.features.add("WritesOptional")
        piece = containers.as_array(scope, piece) if piece.type.kind == "tuple" else piece
        for part in piece.type.parts():
            if part.kind in ("struct", "tuple", "Tensor", "Output", "Host", "Plan", "none"):
                scope.refuse(f"a {part} in a message", "put its parts in the message")
        pieces.append(piece)
    return pieces or [Value('""', CType("str"))]
