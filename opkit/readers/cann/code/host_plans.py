"""The keys that the host sets and the structs that it writes, as far as they are constants."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opkit.readers.cann.code.host_files import HostFile
from opkit.readers.cann.cpp.brackets import bare, calls, words
from opkit.readers.cann.cpp.expressions import Expression, Operation, evaluate, expression
from opkit.readers.cann.cpp.outline import Definition
from opkit.spec.findings import Location
from opkit.spec.operator import Reference

_MAX_DEPTH = 4
_NO_KEY = re.compile("UNDE?F|INVALID|UNKNOWN|UNSUPPORT|ERROR|FAIL", re.IGNORECASE)
_WRITE = r"GetTilingData\s*<([^();]*)>\s*\("
_ENCODE = "GET_TPL_TILING_KEY|ASCENDC_TPL_SEL_PARAM"
_RETURN = r"return\b([^;]*);"


class Value(NamedTuple):
    number: int
    location: Location
    is_direct: bool
    """Whether it is written where the key is set, and does not come through a variable."""


class KeySetting(NamedTuple):
    """One place that sets the key."""

    file: HostFile
    location: Location
    is_template: bool
    fields: Sequence[Sequence[Value]]
    """The constants that each argument may be. It may be other things too."""
    is_complete: Sequence[bool]
    struct: Reference | None
    """The one struct that the same function, or else the same class, writes."""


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


def key_settings(file: HostFile, writes: Sequence[StructWrite]) -> Iterator[KeySetting]:
    text = file.text
    if text.mentions("_TPL_"):
        for call in calls(text.code, _ENCODE):
            arguments = call.arguments[call.name.endswith("PARAM") :]
            yield _setting(file, arguments, call.start, True, writes)
    if text.mentions("TilingKey"):
        for call in calls(text.code, "SetTilingKey"):
            if len(call.arguments) == 1 and text.code[call.start - 1] in ">.":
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
    fields = [[value for value in values if value] for values in found]
    struct = _paired(file, file.text.function_at(offset), writes)
    is_complete = [None not in values for values in found]
    return KeySetting(file, file.text.location(offset), is_template, fields, is_complete, struct)


def _paired(
    file: HostFile, function: Definition | None, writes: Sequence[StructWrite]
) -> Reference | None:
    if not function:
        return None
    near = [
        w for w in writes if w.function and w.function.owner == function.owner and function.owner
    ]
    near = near or [w for w in writes if w.file is file and w.function == function]
    return near[0].struct if len({write.struct.name for write in near}) == 1 else None


def _parsed(file: HostFile, code: str) -> Expression:
    return expression(file.constants.unit.expand(code))


def _values(
    file: HostFile, tree: Expression, offset: int, is_plain: bool, depth: int = 0
) -> Iterator[Value | None]:
    """None stands for whatever is computed at run time, and for a plain key that means "none"."""
    text = file.text
    number = evaluate(tree, lambda name: file.constants.named(name, (text, offset)))
    if number is not None:
        is_placeholder = number < 0 or (depth and not number) or _NO_KEY.search(str(tree))
        yield (
            None if is_placeholder and is_plain else Value(number, text.location(offset), not depth)
        )
    elif depth < _MAX_DEPTH and isinstance(tree, Operation) and tree.symbol == "?":
        for arm in tree.operands[1:]:
            yield from _values(file, arm, offset, is_plain, depth)
    elif depth < _MAX_DEPTH and (sources := _sources(file, tree, offset)):
        for code, place in sources:
            yield from _values(file, _parsed(file, code), place, is_plain, depth + 1)
    else:
        yield None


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
    if any(match[1] for match in changes):
        return []
    return [(match[2], match.start()) for match in changes]
