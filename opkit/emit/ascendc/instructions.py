"""The kernel's calls into opkit.lang, as Ascend C or as calls of the support header.

A pattern names the Python function's parameters. After a colon, one may ask for a conversion:
`{b:like dst}` is a scalar in the dtype of `dst`, and the others are in `_Patterns.format_field`.
`{call}` is the spelling in the instruction table, and `{rest}` the parameters after those that
the pattern names, without any last ones that the call leaves to their defaults.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection
from string import Formatter
from typing import Any

from opkit.device.sync import EVENTS
from opkit.device.table import CPP_ONLY, INSTRUCTIONS, ROUNDINGS
from opkit.emit.ascendc import support_text
from opkit.emit.cpp import arithmetic, containers, text
from opkit.emit.cpp.scope import Scope
from opkit.emit.cpp.text import Block, Line
from opkit.emit.cpp.unit import Arguments
from opkit.emit.cpp.values import NUMBERS, Element, Precedence, Value
from opkit.portable.constants import VARIES
from opkit.spec.dtypes import DType

QUEUES = {
    "input_queue": ("InputQueue", "TQue<TPosition::VECIN, {}>"),
    "output_queue": ("OutputQueue", "TQue<TPosition::VECOUT, {}>"),
    "copy_queue": ("CopyQueue", "TQueBind<TPosition::VECIN, TPosition::VECOUT, {}>"),
    "l1_queue": ("L1Queue", "TQue<TPosition::A1, {}>"),
    "l0a_queue": ("L0AQueue", "TQue<TPosition::A2, {}>"),
    "l0b_queue": ("L0BQueue", "TQue<TPosition::B2, {}>"),
    "bias_queue": ("BiasQueue", "TQue<TPosition::C2, {}>"),
    "l0c_queue": ("L0CQueue", "TQue<TPosition::CO1, {}>"),
}
"""The alias in the support header, and the vendor's class for a depth."""
RELATIONS = {"<": "LT", "<=": "LE", "==": "EQ", "!=": "NE", ">=": "GE", ">": "GT"}
_WORDS = {
    "rounding": {name: f"RoundMode::CAST_{name.upper()}" for name in ROUNDINGS},
    "relation": {relation: f"CMPMODE::{name}" for relation, name in RELATIONS.items()},
}
_BY_OPERANDS = {
    "dst, a, n": "{call}({dst}, {a}, {n:Unary})",
    "dst, a, b, n": "{call}({dst}, {a}, {b}, {n:Binary})",
    "dst, a, scalar b, n": "{call}({dst}, {a}, {b:like a}, {n:Unary})",
    "dst, a, work, n": "{call}({dst}, {a}, {work:bytes}, {n})",
    "dst, a, work, rows, columns": "{matrix}({dst}, {a}, {work:bytes}, {rows}, {columns})",
}
_EVENT = "HardEvent::{source:pipe}_{target:pipe}"
_REDUCE = "{call}({dst}, {a}, {work}, {n})"
_REPEAT = "{call}({dst}, {a}, {lanes}, {times}, {dst_stride}, 1, {a_stride}"
PATTERNS = {
    **{f"vec.reduce_{name}": _REDUCE for name in ("sum", "max", "min")},
    **{
        f"vec.repeat_{name}": f"{_REPEAT}, ReduceOrder::ORDER_ONLY_VALUE)"
        for name in ("max", "min")
    },
    "vec.repeat_sum": f"{_REPEAT})",
    "vec.fill": "{call}({dst}, {a:like dst}, {n:fill})",
    "vec.arange": "{call}({dst}, {first:like dst}, {n})",
    "vec.cast": "{call}({dst}, {a}, {rounding:rounding}, {n:Unary})",
    "vec.compare": "{call}({mask}, {a}, {b:like a}, {relation:relation}, {n})",
    "vec.select": "{call}({dst}, {mask}, {a}, {b:like a}, {b:selection}, {n})",
    "vec.gather": "{call}({dst}, {a}, {offsets}, 0, {n})",
    "vec.spread": "{call}({dst}, {a}, {times}, {{1, 8}})",
    "vec.power": "{call}({dst}, {a:like dst}, {b:like dst}, {work:bytes}, {n})",
    "vec.broadcast": "BroadcastLine<{axis:constant}>({dst}, {a}, {work:bytes}, {rows}, {columns})",
    "cube.copy_nz": "CopyNz({rest})",
    "cube.fill_l1": "FillL1({dst}, {a:like dst}, {n})",
    "cube.load_a": "LoadA({rest})",
    "cube.load_b": "LoadB({rest})",
    "cube.copy_bias": "CopyBias({rest})",
    "cube.fixpipe": "WriteTile({rest})",
    "Core.wait_flag": f"WaitFlag<{_EVENT}>({{event}})",
    "Core.barrier": "PipeBarrier<{pipe:barrier}>()",
    "Core.sync_all": "SyncAll()",
    "Core.flush": "Flush()",
    **{f"Core.atomic_{n}": f"SetAtomic{n.title()}<{{dtype}}>()" for n in ("add", "max", "min")},
    "Core.atomic_off": "SetAtomicNone()",
    "Core.saturate": "SetCtrlSpr<48, 48>({on:negated})",
    "Queue.alloc": "{self:atom}.Alloc()",
    "Queue.dequeue": "{self:atom}.Dequeue()",
    "Queue.enqueue": "{self:atom}.Enqueue({buffer:like self})",
    "Queue.free": "{self:atom}.Free({buffer:like self})",
    "Queue.load": "{self:atom}.Load({rest})",
    "Queue.store": "{self:atom}.Store({rest})",
    "Queue.move": "{self:atom}.Move({rest})",
    "Local.set": "{self:atom}.SetValue({element}, {value:like self})",
    "Global.set": "SetGlobal({self}, {element}, {value:like self})",
}
_HIDDEN = ("Abs", "Max", "Min")
"""The support header has scalar functions of these names."""


def _copy(call: _Patterns) -> str:
    return "CopyBlocks({rest})" if "rows" in call.given else "DataCopy({dst}, {src}, {n})"


def _copy_pad(call: _Patterns) -> str:
    plain = "({dst}, {src}, {n}, {rows}, {dst_pitch}, {src_pitch}"
    if call.arguments["dst"].type.kind == "Global":
        call.given = {*call.given} - {"left", "right", "value"}
        return "CopyOut({rest})"
    if not {"left", "right", "value"} & {*call.given}:
        return "CopyIn({rest})"
    if call.arguments["value"].type.kind == "optional":
        call.scope.refuse("a pad value that may be None", "branch on it with `if`")
    is_set = call.arguments["value"].type.kind != "none"
    padding = (
        f"{str(is_set).lower()}, {{left}}, {{right}}, {{{'value' if is_set else 'zero'}:like dst}}"
    )
    return f"CopyIn{plain}, DataCopyPadExtParams<{{dst:dtype}}>({padding}))"


def _mmad(call: _Patterns) -> str:
    plain = "{call}({dst}, {a}, {b}, ProductSizes<{a:dtype}>({m}, {k}, {n}, {accumulate}))"
    biased = "{call}({dst}, {a}, {b}, {bias:content}, ProductSizes<{a:dtype}>({m}, {k}, {n}, true))"
    scope = call.scope
    present = containers.is_present(scope, call.arguments["bias"])
    if present.is_decided:
        return biased if present.constant else plain
    head = f"if {'constexpr ' * present.is_static}({present})"
    scope.compiled |= {present.code}
    scope.emit(Block(head, [Line(f"{call.format(biased)};")]))
    scope.emit(Block("else", [Line(f"{call.format(plain)};")]))
    return ""


def _set_flag(call: _Patterns) -> str:
    event = call.arguments["event"].constant
    for each in range(EVENTS) if event is VARIES else [event]:
        call.scope.learnt.note(call.format(_EVENT), each)
    return f"SetFlag<{_EVENT}>({{event}})"


def _sync(call: _Patterns) -> str:
    """FetchEventID does not know of the events that a kernel numbers itself."""
    pipes, facts = call.format(_EVENT), call.scope.learnt
    free = [event for event in range(EVENTS) if not facts.has(pipes, event)]
    if not free:
        call.scope.refuse("`sync` between pipes whose every flag may be up", "set a flag here too")
    return f"Sync<{pipes}>({free[0] if len(free) < EVENTS else ''})"


_CHOSEN: dict[str, Callable[[_Patterns], str]] = {
    "Core.set_flag": _set_flag,
    "Core.sync": _sync,
    "dma.copy": _copy,
    "dma.copy_pad": _copy_pad,
    "cube.mmad": _mmad,
}


def has_pattern(name: str) -> bool:
    row = INSTRUCTIONS.get(name.removeprefix("vec.")) if name.startswith("vec.") else None
    return name in PATTERNS or name in _CHOSEN or bool(row and row.operands in _BY_OPERANDS)


def spell_call(scope: Scope, name: str, arguments: Arguments, given: Collection[str]) -> str:
    """Empty if it has become statements."""
    call = _Patterns(scope, name, arguments, given)
    if name in _CHOSEN:
        return call.format(_CHOSEN[name](call))
    return call.format(PATTERNS.get(name) or _BY_OPERANDS[INSTRUCTIONS[name[4:]].operands])


def reserved_names() -> set[str]:
    spellings = [row.spelling for name, row in INSTRUCTIONS.items() if name not in CPP_ONLY]
    spellings += (f"{alias} {que}" for alias, que in QUEUES.values())
    return support_text.names_in(
        " ".join([*PATTERNS.values(), "SetFlag", *spellings, *map(str, _WORDS.values())])
    )


def _matrix_name(row: str) -> str:
    return row.title().replace("_", "")


def matrix_reductions() -> str:
    """The support header's function for each of the library's reductions by row or by column."""
    chunks = []
    for row in INSTRUCTIONS.values():
        if not (match := re.fullmatch(r"(Reduce(Sum|Max|Min))<(AR|RA)>", row.spelling)):
            continue
        call, kind, pattern = match.groups()
        neutral = {
            "Sum": "ToElement<T>(0)",
            "Max": "ExtremeOf<T>(false)",
            "Min": "ExtremeOf<T>(true)",
        }
        body = [
            *[f"PadRows(a, rows, columns, {neutral[kind]});"] * (pattern == "AR"),
            "const uint32_t shape[] = {static_cast<uint32_t>(rows), LibraryColumns<T>(columns)};",
            f"{call}<T, Pattern::Reduce::{pattern}>(dst, a, work, shape, true);",
        ]
        head = (
            f"__aicore__ inline void {_matrix_name(row.name)}(const LocalTensor<T>& dst, "
            "const LocalTensor<T>& a, const LocalTensor<uint8_t>& work, "
            "int64_t rows, int64_t columns)"
        )
        code = text.function([], ["template <typename T>", head], map(Line, body))
        chunks.append(support_text.chunk(_matrix_name(row.name), code))
    return "".join(chunks)


def as_element(scope: Scope, value: Value, element: Element | None) -> str:
    """A scalar in a tensor's dtype. A tensor is viewed as that dtype."""
    assert element is not None
    value, code = containers.content(scope, value), element.code
    exact = value.stored or value
    if exact.type.element and exact.type.kind != "number":
        held = scope.narrowed(exact.type, expand=True).element
        if held and held.code == scope.expanded(code):
            return exact.code
        if exact.type.kind == "Local":
            return f"View<{code}>({exact})"
    if value.type.kind not in NUMBERS:
        scope.refuse(f"using {value.type} as a scalar of another dtype")
    if value.type.kind == "float" and all(each.is_integer for each in element.choices):
        scope.refuse("a float as the scalar of an integer tensor", "declare it as an int")
    if element.choices == {DType.f32}:
        return arithmetic.as_float(scope, value).code
    if element.choices == {DType.i32} and value.is_narrow and abs(_known(value)) < 1 << 31:
        return value.code
    if element.choices == {DType.i64}:
        return arithmetic.as_int(scope, value).code
    by_way_of_float = {DType.bf16} if value.type.kind == "float" else {DType.bf16, DType.f16}
    return f"{'ToElement' if element.choices & by_way_of_float else 'static_cast'}<{code}>({value})"


def _known(value: Value) -> float:
    return float("inf") if value.constant is VARIES else float(value.constant)


class _Patterns(Formatter):
    def __init__(
        self, scope: Scope, name: str, arguments: Arguments, given: Collection[str]
    ) -> None:
        self.scope, self.arguments, self.given = scope, arguments, given
        self._row = name.partition(".")[2]

    def get_value(self, key: int | str, args: Any, kwargs: Any) -> Any:
        match key:
            case "call":
                is_scalar = self._row == "compare" and self.arguments["b"].type.kind != "Local"
                spelling = INSTRUCTIONS["compares" if is_scalar else self._row].spelling
                return f"AscendC::{spelling}" if spelling in _HIDDEN else spelling
            case "matrix":
                dtypes = (self.arguments["a"].type.element or Element("", frozenset())).choices
                if self._row.startswith("row") and any(each.size not in (2, 4) for each in dtypes):
                    self.scope.refuse(f"`{self._row}` of 8- or 64-bit elements", "cast them first")
                return _matrix_name(self._row)
            case "zero":
                return arithmetic.literal(self.scope, 0)
            case "rest":
                names = [name for name in self.arguments if name != "self"]
                last = max(position for position, name in enumerate(names) if name in self.given)
                return ", ".join(self.arguments[name].code for name in names[: last + 1])
        return self.arguments[str(key)]

    def format_field(self, value: Any, format_spec: str) -> str:
        scope = self.scope
        match format_spec.split():
            case ["like", tensor]:
                if value.type.kind == "Local" and tensor != "self":
                    return str(value)
                element = scope.narrowed(self.arguments[tensor].type).element
                return as_element(scope, value, element)
            case ["atom"]:
                return str(value.atom)
            case ["dtype"]:
                return str(value.type.element.code)
            case ["content"]:
                return containers.content(scope, value).code
            case ["bytes"]:
                return as_element(scope, value, Element("uint8_t", frozenset({DType.u8})))
            case ["constant"]:
                return scope.for_compiler(value, "an argument of this call")
            case ["negated"]:
                return arithmetic.negated(value).code
            case ["selection"]:
                second = "TENSOR" if value.type.kind == "Local" else "SCALAR"
                return f"SELMODE::VSEL_TENSOR_{second}_MODE"
            case ["barrier"]:
                return (
                    "PIPE_ALL" if value.type.kind == "none" else scope.for_compiler(value, "a pipe")
                )
            case ["pipe"] if value.constant is VARIES:
                scope.refuse("a flag between pipes that are not written out", "name them here")
            case ["pipe"]:
                return str(value.constant.name)
            case [("Unary" | "Binary" | "fill") as form] if value.type.kind == "Repeats":
                held = scope.repeatable(value, "repeats")
                rest = (
                    f"{held}.dst_block, {held}.dst_stride" if form == "fill" else f"{held}.{form}()"
                )
                return f"{held}.lanes, {held}.times, {rest}"
            case [("rounding" | "relation") as noun]:
                return self._word(value, noun)
        return str(value)

    def _word(self, value: Value, noun: str) -> str:
        """A word as the vendor's enumerator."""
        scope, spellings = self.scope, _WORDS[noun]
        if value.arms:
            test, first, second = value.arms
            chosen = self._word(first, noun)
            chosen = f"({chosen})" if " " in chosen else chosen
            return f"{test.at(Precedence.OR)} ? {chosen} : {self._word(second, noun)}"
        words = [word for word in spellings if word in value.type.known.words]
        if not words:
            scope.refuse_if_last_pass(f"this {noun}", f"choose from {', '.join(spellings)}")
            return ""
        value = scope.repeatable(value, noun)
        tests = (arithmetic.compare(scope, ast.Eq, value, scope.library.constant(w)) for w in words)
        arms = [
            f"{test} ? {spellings[word]} : " for test, word in zip(tests, words[:-1], strict=False)
        ]
        return "".join([*arms, spellings[words[-1]]])
