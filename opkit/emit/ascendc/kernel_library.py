"""opkit.lang as a kernel spells it: dtypes as types, tensors, queues and the core."""

from __future__ import annotations

import ast
import operator
from collections.abc import Collection
from dataclasses import replace
from functools import cache, reduce
from typing import Any

from opkit.device.operands import Repeats
from opkit.device.pipes import Pipe
from opkit.emit.ascendc import instructions
from opkit.emit.ascendc.instructions import QUEUES
from opkit.emit.ascendc.keys import Keys
from opkit.emit.cpp import arithmetic, containers, names
from opkit.emit.cpp.scope import Scope
from opkit.emit.cpp.text import Block, Line
from opkit.emit.cpp.unit import Arguments
from opkit.emit.cpp.values import (
    BOOL,
    COUNT,
    INT,
    NONE,
    CType,
    Effect,
    Element,
    Known,
    Origin,
    Value,
    called,
    folded,
    made_from,
    truth,
)
from opkit.portable.constants import VARIES
from opkit.spec.cpp_types import cpp_type
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout

_CLASSES = {"Local": "LocalTensor", "Global": "GlobalTensor", "number": "Scalar"}
_PLAIN = {
    "str": "uint32_t",
    "layout": "uint32_t",
    "Pipe": "pipe_t",
    "Core": "Core",
    "Repeats": "Repeats",
}
_OWN = (
    *(f"Core.{name}" for name in (*QUEUES, "buffer", "tiles", "share", "narrow")),
    *(f"{kind}.{name}" for kind in ("Local", "Global") for name in ("view", "get")),
    "operands.Repeats",
    "host.require",
)
_MOST_BUFFERS = 8


def element_of(dtype: DType) -> Element:
    return Element(cpp_type(dtype), frozenset({dtype}))


@cache
def _dtype_constant(dtype: DType) -> Value:
    type_ = CType("dtype", element=element_of(dtype))
    return Value(cpp_type(dtype), type_, constant=dtype, is_static=True)


class KernelLibrary:
    on_device = True
    qualifiers = "__aicore__ inline"
    implicit = ""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.words: dict[str, str] = {}
        """The constant of each string that is not a value of the key."""
        self.buffers: dict[str, int] = {}
        """The most that a queue has, by its alias."""
        self.enqueued: set[str] = set()
        """The queues that may hold several buffers at once, since the code fills them itself."""

    def spell(self, type_: CType) -> str:
        if type_.kind == "array":
            return f"GlobalList<{self.spell(replace(type_.args[0], kind='dtype'))}>"
        if not type_.element:
            return _PLAIN.get(type_.kind, "")
        code = type_.element.code
        if type_.kind == "Queue":
            is_alias = type_.form.endswith("Queue")
            return f"{type_.form}<{code}>" if is_alias else f"Queue<{type_.form}, {code}>"
        return f"{_CLASSES[type_.kind]}<{code}>" if type_.kind in _CLASSES else code

    def constant(self, value: Any) -> Value:
        if isinstance(value, DType):
            return _dtype_constant(value)
        if isinstance(value, Layout):
            code, type_ = f"FORMAT_{value}", CType("layout")
        elif isinstance(value, Pipe):
            code, type_ = f"PIPE_{value.name}", CType("Pipe")
        else:
            letters = instructions.RELATIONS.get(value) or names.shouted(value)
            name = names.unique(f"WORD_{letters[:40]}", self.words.values())
            code = self._keys.macros.get(value) or self.words.setdefault(value, name)
            type_ = CType("str", known=Known(words=frozenset({value})))
        return Value(code, type_, constant=value, is_static=True)

    def attribute(self, scope: Scope, owner: Value, name: str) -> Value | None:
        owner = containers.content(scope, owner)
        match owner.type.kind, name:
            case "Local" | "Global" | "Queue", "dtype":
                if owner.effect is Effect.WRITES:
                    scope.in_variable(owner)
                return scope.dtype(owner.type.element)
            case "dtype", _:
                return _of_dtype(scope, owner, name)
            case "Core", "index":
                return Value("GetBlockIdx()", COUNT)
            case "Core", "count":
                return Value("GetBlockNum()", INT.at_least(1))
            case "Core", "workspace":
                scope.unit.features.add("UsesWorkspace")
                return Value(f"{owner}.workspace", CType("Global", element=element_of(DType.u8)))
            case "Repeats", _:
                return made_from(f"{owner.atom}.{name}", INT, owner, pure=False)
        return None

    def takes(self, name: str) -> bool:
        return name in _OWN or instructions.has_pattern(name)

    def call(self, scope: Scope, name: str, arguments: Arguments, given: Collection[str]) -> Value:
        owner, method = arguments.get("self"), name.partition(".")[2]
        if name in _OWN:
            passed = [value for key, value in arguments.items() if key != "self"]
            if method in QUEUES:
                return self._queue(scope, QUEUES[method][0], arguments, "buffers" in given)
            return _own_call(scope, method, owner, passed, given)
        code = instructions.spell_call(scope, name, arguments, given)
        type_ = NONE
        if owner and owner.type.kind == "Queue":
            self.enqueued |= {owner.type.form} if method == "enqueue" else set()
            if method in ("alloc", "dequeue", "load"):
                type_ = CType("Local", element=owner.type.element)
        return Value(code, type_, effect=Effect.WRITES)

    def _queue(self, scope: Scope, alias: str, arguments: Arguments, has_buffers: bool) -> Value:
        buffers = arguments["buffers"]
        most = _MOST_BUFFERS if buffers.constant is VARIES else buffers.constant
        self.buffers[alias] = max(self.buffers.get(alias, 1), most)
        type_ = CType("Queue", element=arguments["dtype"].type.element, form=alias)
        passed = [arguments["self"], arguments["n"], *[buffers] * has_buffers]
        return called(scope.spell(type_), type_, *passed)._replace(
            effect=Effect.WRITES, is_fresh=True
        )

    def depth(self, alias: str) -> int:
        """The most buffers that may wait in a queue."""
        is_any = any(not each.endswith("Queue") for each in self.enqueued)
        return self.buffers.get(alias, 1) if is_any or alias in self.enqueued else 1


def _own_call(
    scope: Scope, method: str, owner: Value | None, passed: list[Value], given: Collection[str]
) -> Value:
    first = passed[0]
    match method:
        case "Repeats":
            count = 1 + max(map(Repeats._fields.index, given))
            code = f"Repeats{{{', '.join(map(str, passed[:count]))}}}"
            return made_from(code, CType("Repeats"), *passed)._replace(is_fresh=True)
        case "require":
            if not (first.is_decided and first.constant):
                scope.emit(Block(f"if ({arithmetic.negated(first)})", [Line("Trap();")]))
            return Value("", NONE)
        case "share":
            return called("Share", CType("iterator", (COUNT,)), first)
        case "tiles":
            start = COUNT if passed[1].is_count else INT
            return called(
                "Tiles", CType("iterator", (CType("tuple", (start, INT.at_least(1))),)), *passed
            )
        case "narrow":
            return _narrow(scope, *passed)
    assert owner is not None
    if method == "buffer":
        code = f"{owner}.Buffer<{first}>({passed[1]})"
        return Value(code, CType("Local", element=first.type.element), effect=Effect.WRITES)
    if method == "get":
        return _element(scope, owner, first)
    type_ = replace(owner.type, element=first.type.element)
    if scope.is_same(owner.type, type_):
        return owner._replace(type=type_)
    scope.unit.features |= {"ViewsGlobal"} if type_.kind == "Global" else set()
    return called(f"View<{first}>", type_, owner)


def _narrow(scope: Scope, value: Value, bits: Value) -> Value:
    """The value is known to fit, so this only tells the compiler."""
    if not bits.is_static:
        return value
    return called(f"InBits<{scope.for_compiler(bits, 'a width')}>", value.type, value)


def _element(scope: Scope, tensor: Value, index: Value) -> Value:
    element = scope.narrowed(tensor.type).element
    assert element is not None
    code, effect = (
        f"{tensor.atom}.GetValue({index})",
        max(Effect.READS, tensor.effect, index.effect),
    )
    stored = Value(code, CType("element", element=element), effect=effect)
    if any(each in (DType.f64, DType.u64) or each.kind == "complex" for each in element.choices):
        return stored  # neither float nor int64_t holds it, so it can only be passed on
    kinds = {"float" if each.is_float else "int" for each in element.choices}
    kind = kinds.pop() if len(kinds) == 1 else "number"
    is_unsigned = all(each.kind in ("uint", "bool") for each in element.choices)
    known = Known(
        0 if is_unsigned else None, origin=Origin.EXACT if kind == "int" else Origin.DEVICE
    )
    type_ = CType(kind, element=element if kind == "number" else None, known=known)
    if not element.choices <= {DType.f32} and not element.choices <= {DType.i64}:
        code = f"ToScalar({code})"
    return Value(code, type_, effect=effect, stored=stored)


def _of_dtype(scope: Scope, dtype: Value, name: str) -> Value | None:
    assert dtype.type.element is not None
    choices, get = dtype.type.element.choices, operator.attrgetter(name)
    if name in ("size", "bits"):
        size = Value(f"SizeOf<{dtype}>()", INT.at_least(1), is_static=True)
        size = folded(size, operator.attrgetter("size"), dtype)
        if name == "bits" and any(each.bits % 8 for each in choices):
            scope.refuse("`.bits` of a dtype that may be less than a byte", "compare the dtype")
        return (
            arithmetic.binary(scope, ast.Mult, size, arithmetic.literal(scope, 8))
            if name == "bits"
            else size
        )
    if name not in ("is_float", "is_integer"):
        return None
    tests = [
        Value(f"Std::is_same_v<{dtype}, {cpp_type(each)}>", BOOL, is_static=True)
        for each in DType
        if each in choices and get(each)
    ]
    if len(tests) in (0, len(choices)):
        return truth(bool(tests))
    return folded(reduce(lambda a, b: arithmetic.logical(False, a, b), tests), get, dtype)
