"""The keys that the host sets and the structs that it writes, as far as they are constants."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from opkit.readers.cann.code.host.files import HostFile
from opkit.readers.cann.cpp.brackets import bare, calls, closing, words
from opkit.readers.cann.cpp.expressions import Expression, Operation, evaluate, expression
from opkit.readers.cann.cpp.outline import Definition
from opkit.readers.cann.cpp.records import Records
from opkit.readers.cann.cpp.source import Text
from opkit.spec.findings import Location
from opkit.spec.operator import Reference

_MAX_DEPTH = 4
_NO_KEY = re.compile("UNDE?F|INVALID|UNKNOWN|UNSUPPORT|ERROR|FAIL", re.IGNORECASE)
_WRITE = r"GetTilingData\s*<([^();]*)>\s*\("
_SAVE = r"SaveToBuffer\s*\("
_VARIABLE = re.compile(r"[\s;{}](?:this->)?(\w+)\s*(?:\.|->)\s*$")
_SIZE = re.compile(r"sizeof\s*\(\s*([\w:]+)\s*\)")
_ENCODE = "GET_TPL_TILING_KEY|ASCENDC_TPL_SEL_PARAM"
_RETURN = r"return\b([^;]*);"


class Value(NamedTuple):
    number: int
    location: Location
    is_direct: bool
    """Whether it is written where the key is set, and does not come through a variable."""


class _Other(Enum):
    """What a key may be, besides a constant."""

    COMPUTED = auto()
    PLACEHOLDER = auto()
    """A plain key that means "none yet", or a failure."""
    ELSEWHERE = auto()
    """The result of what counts as a setting of its own."""


class KeySetting(NamedTuple):
    """One place that sets the key."""

    file: HostFile
    location: Location
    is_template: bool
    fields: Sequence[Sequence[Value]]
    """The constants that each argument may be."""
    is_complete: Sequence[bool]
    """For each argument, whether it can be nothing else."""
    is_computed: bool
    """Whether some argument may be a value that was not worked out."""
    structs: Sequence[Reference]
    """Those that the same class, or else the same function, writes."""
    scope: str | Definition | None
    """That class or function."""


class StructWrite(NamedTuple):
    file: HostFile
    struct: Reference
    function: Definition | None


def struct_writes(file: HostFile) -> Iterator[StructWrite]:
    text = file.text
    for match in words(text.code, _WRITE) if text.mentions("GetTilingData") else ():
        function = text.function_at(match.start())
        name = bare(file.constants.unit.expand(match[1]))
        if not function or name not in function.template_parameters:
            yield StructWrite(file, Reference(name, text.location(match.start())), function)
    for copied, offset in _copies(text):
        function = text.function_at(offset)
        if function and (type_ := _type_of(file, function, copied, offset)):
            yield StructWrite(file, Reference(type_, text.location(offset)), function)


def _copies(text: Text) -> Iterator[tuple[str, int]]:
    """The variables or types that are copied whole into the raw tiling buffer."""
    if not text.mentions("GetRawTilingData"):
        return
    for match in re.finditer(_SAVE, text.code):
        if saved := _VARIABLE.search(text.code[max(0, match.start() - 100) : match.start()]):
            yield saved[1], match.start()
    for call in calls(text.code, "memcpy_s"):
        function = text.function_at(call.start)
        if function and len(call.arguments) == 4 and (size := _SIZE.fullmatch(call.arguments[3])):
            target = call.arguments[0].lower()
            is_start = ("data" in target or "tiling" in target) and "+" not in target
            if is_start and "GetRawTilingData" in text.code[function.opening : call.end]:
                yield bare(size[1]), call.start


def _type_of(file: HostFile, function: Definition, name: str, offset: int) -> str | None:
    """The struct that a name stands for: itself, or the type of a variable or of a member."""
    records = Records(file.constants)
    if records.defines(name):
        return name
    declaration = re.compile(rf"\b(?!return\b|else\b)(\w+>?)[\s&*]+{name}\s*[;,)={{(]")
    types = declaration.findall(file.text.code, function.start, offset)[-1:]
    for text in file.constants.unit.texts if function.owner and not types else ():
        for head in words(text.code, rf"(?:class|struct)\s+{function.owner}\b[^;{{}}()]*\{{"):
            body = declaration.finditer(text.code, head.end(), closing(text.code, head.end() - 1))
            types += (m[1] for m in body if m[0][-1] in ";={" and not text.function_at(m.start()))
    return types[0] if len(set(types)) == 1 and records.defines(types[0]) else None


def key_settings(file: HostFile, writes: Sequence[StructWrite]) -> Iterator[KeySetting]:
    text = file.text
    if text.mentions("_TPL_"):
        for call in calls(text.code, _ENCODE):
            arguments = [each for each in call.arguments[call.name.endswith("PARAM") :] if each]
            yield _setting(file, arguments, call.start, True, writes)
    if text.mentions("TilingKey"):
        for call in text.method_calls("SetTilingKey"):
            yield _setting(file, call.arguments, call.start, False, writes)
        # The repository's tiling base class sets the key that this method returns.
        for function in text.functions:
            if (
                function.name == "GetTilingKey"
                and function.owner
                and not function.parameter_list.strip()
            ):
                for match in words(text.code, _RETURN, function.opening, function.end):
                    if file.value(match[1], match.start()) != 0:  # as an abstract base does
                        yield _setting(file, [match[1]], match.start(), False, writes)


def _setting(
    file: HostFile,
    arguments: list[str],
    offset: int,
    is_template: bool,
    writes: Sequence[StructWrite],
) -> KeySetting:
    found = [
        list(_values(file, _parsed(file, each), offset, not is_template)) for each in arguments
    ]
    fields = [[value for value in values if isinstance(value, Value)] for values in found]
    function = file.text.function_at(offset)
    structs, scope = _paired(file, function, writes), function and (function.owner or function)
    is_complete = [len(known) == len(values) for known, values in zip(fields, found, strict=True)]
    is_computed = any(_Other.COMPUTED in values for values in found)
    location = file.text.location(offset)
    return KeySetting(file, location, is_template, fields, is_complete, is_computed, structs, scope)


def _paired(
    file: HostFile, function: Definition | None, writes: Sequence[StructWrite]
) -> list[Reference]:
    if not function:
        return []
    near = [
        w for w in writes if w.function and w.function.owner == function.owner and function.owner
    ]
    near = near or [w for w in writes if w.file is file and w.function == function]
    return list({write.struct.name: write.struct for write in reversed(near)}.values())


def _parsed(file: HostFile, code: str) -> Expression:
    return expression(file.constants.unit.expand(code))


def _values(
    file: HostFile, tree: Expression, offset: int, is_plain: bool, depth: int = 0
) -> Iterator[Value | _Other]:
    text = file.text
    number = evaluate(tree, lambda name: file.constants.named(name, (text, offset)))
    if number is not None:
        is_placeholder = number < 0 or (depth and not number) or _NO_KEY.search(str(tree))
        value = Value(number, text.location(offset), not depth)
        yield _Other.PLACEHOLDER if is_placeholder and is_plain else value
    elif depth < _MAX_DEPTH and isinstance(tree, Operation) and tree.symbol == "?":
        for arm in tree.operands[1:]:
            yield from _values(file, arm, offset, is_plain, depth)
    elif depth < _MAX_DEPTH and (sources := _sources(file, tree, offset)):
        for code, place in sources:
            yield from _values(file, _parsed(file, code), place, is_plain, depth + 1)
    elif isinstance(tree, Operation) and tree.operands[0] in ("GET_TPL_TILING_KEY", "GetTilingKey"):
        yield _Other.ELSEWHERE
    else:
        yield _Other.COMPUTED


def _sources(file: HostFile, tree: Expression, offset: int) -> list[tuple[str, int]]:
    """What a variable is assigned, or what a function of the file returns."""
    text, function = file.text, file.text.function_at(offset)
    if isinstance(tree, Operation) and tree.symbol == "()":
        called = [each for each in text.functions if each.name == tree.operands[0]]
        returns = (
            words(text.code, _RETURN, called[0].opening, called[0].end) if len(called) == 1 else ()
        )
        return [(match[1], match.start()) for match in returns if "GRAPH_" not in match[1]]
    if not isinstance(tree, str) or not function or tree in function.parameters:
        return []
    changes = list(words(text.code, rf"{re.escape(tree)}\s*(?:(\+\+|[-+*|<]+=)|=(?!=)([^;]*);)"))
    local = [match for match in changes if function.opening < match.start() < offset]
    declared = [
        match
        for match in local
        if re.search(r"\w\s+$", text.code[match.start() - 9 : match.start()])
    ]
    if declared:
        changes = [match for match in local if match.start() >= declared[-1].start()]
        passed = re.search(
            rf"[(,]\s*&?{re.escape(tree)}\s*[,)]", text.code[declared[-1].end() : offset]
        )
        # A first value that is later replaced is often a placeholder.
        changes = changes[1:] if changes[1:] or passed else changes
    else:
        owners = [(match, text.function_at(match.start())) for match in changes]
        changes = [
            m
            for m, each in owners
            if each and each.owner == function.owner and each.name not in (each.owner, "Reset")
        ]
    if any(match[1] or any(words(match[2], rf"{re.escape(tree)}\s*[-+*|<]")) for match in changes):
        return []
    return [(match[2], match.start()) for match in changes]
