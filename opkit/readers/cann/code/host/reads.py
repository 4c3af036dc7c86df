"""What host code reads from its context, and what it prints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from opkit.readers.cann.code.host.files import HostFile
from opkit.readers.cann.cpp.brackets import Call, bare, calls, words
from opkit.readers.cann.cpp.source import Text
from opkit.readers.cann.syntax import STRING
from opkit.readers.model import AttributeRead, Dependency, TensorAccess
from opkit.spec.operator import OpSpec, Reference
from opkit.spec.words import letters_of, words_of

_GETTERS = {
    "GetInt": "int",
    "GetFloat": "float",
    "GetBool": "bool",
    "GetStr": "str",
    "GetListInt": "list[int]",
    "GetListFloat": "list[float]",
    "GetListListInt": "list[list[int]]",
}
_NARROW = ("int", "unsigned", "DataType", *(f"{u}int{n}_t" for u in ("", "u") for n in (8, 16, 32)))
_POINTEES = {
    **dict.fromkeys(("int64_t", "uint64_t", "size_t", "long", *_NARROW), "int"),
    "float": "float",
    "double": "double",
    "bool": "bool",
    "char": "str",
    "ContinuousVector": "list",
    "ContinuousVectorVector": "list[list[int]]",
}
_ATTRIBUTE = rf"Get(?:AttrPointer\s*<[^();]*>|{'|'.join(name[3:] for name in _GETTERS)})"
_ACCESSOR = r"Get(?:Input|OptionalInput|Output)(?:Shape|Desc|Tensor|DataType|ShapeRange)"
_TYPE_TEST = re.compile(r"strcmp\([^;{]*GetNodeType|GetNodeType\(\)\)?\s*[=!]=")
_LISTS = {"Tiling": "(?:Tiling)?InputsDataDependency", "InferShape": "InputsDataDependency"}
_FALLBACK = re.compile(r"if\s*\((\w+)\s*==\s*nullptr\)[\s{]*\1\s*=[^;]*$")
_ONLY_IF = re.compile(r"\{\s*if\s*\(!(?:\w+(?:\.|->))*(\w+)\)[\s{]*return\b")
_PRESENCE_TEST = r"if\s*\(!?(?:\w+(?:\.|->))*(has(\w+))\)"
_STREAMS = ("cout", "cerr", "clog")
_PRINT = (
    r"(?:printf|puts)(?=\s*\()|fprintf(?=\s*\(\s*std(?:out|err)\b)"
    rf"|fputs(?=\s*\([^;]*,\s*std(?:out|err)\s*\))|(?:{'|'.join(_STREAMS)})(?=\s*<<)"
)
_REPORTS_FAILURE = re.compile(
    rf"(?:cerr|clog|fprintf|fputs)(?:{STRING}|[^;\"])*;\s*return\b[^;]*(?:FAIL|ERR|false|nullptr|-1)"
)
_LABEL = r"\b(?:case\b[^;{}]*[^:]|default\s*):"
_STARTS_STATEMENT = re.compile(rf"(?:[;{{}})]|\belse|{_LABEL})\s*(?:\(void\)\s*)?(?:std)?(?:::)?$")


def attribute_reads(file: HostFile, spec: OpSpec) -> Iterator[AttributeRead]:
    text = file.text
    if not (text.mentions("ttrs") or text.mentions("GetAttr")):
        return
    for call in text.method_calls(_ATTRIBUTE):
        spelled = call.name.partition("<")[2].removesuffix(">").replace("const ", "").strip()
        type_ = _GETTERS.get(call.name) or _pointee(spelled)
        if (
            type_
            and not _is_for_several(text, call)
            and not _is_for_a_sibling(text, call, spec)
            and (position := _position(file, call)) is not None
        ):
            is_narrow = bare(spelled) in _NARROW
            is_fallback = bool(_FALLBACK.search(text.code, max(0, call.start - 400), call.start))
            yield AttributeRead(
                position,
                call.arguments[0],
                spelled or call.name,
                type_,
                is_narrow,
                is_fallback,
                text.location(call.start),
            )


def _is_for_several(text: Text, call: Call) -> bool:
    """A function that asks for the operator's type serves several, with different attributes."""
    function = text.function_at(call.start) if text.mentions("GetNodeType") else None
    return bool(function and _TYPE_TEST.search(text.code, function.opening, call.start))


def _is_for_a_sibling(text: Text, call: Call, spec: OpSpec) -> bool:
    """Whether the index and an opening `if (!sparseFlag) return` name what the operator lacks."""
    function = text.function_at(call.start)
    if not function or not (guard := _ONLY_IF.match(text.code, function.opening)):
        return False
    own = " ".join([spec.type, *(each.name for each in spec.attributes)]).lower()
    shared = words_of(guard[1]) & words_of(call.arguments[0])
    return any(word not in own for word in shared)


def _pointee(spelled: str) -> str | None:
    if bare(spelled) == "TypedContinuousVector":
        item = _POINTEES.get(bare(spelled.partition("<")[2].rstrip("> ")))
        return item and f"list[{item}]"
    return _POINTEES.get(bare(spelled))


def _position(file: HostFile, call: Call) -> int | None:
    """A constant, or a counter that only `counter++` has touched since it was set."""
    index, code = call.arguments[0], file.text.code
    if not index.endswith("++"):
        return file.value(index, call.start)
    function, counter = file.text.function_at(call.start), index[:-2].strip()
    if not function or not counter.isidentifier():
        return None
    before = code[function.opening : call.start]
    first, *rest = re.findall(rf"\b{counter}\b\s*(\+\+|=\s*\w+;|)", before) or [""]
    start = file.value(first[1:-1], call.start) if first.startswith("=") else None
    is_straight = before.count("}") == before.count("{") - 1 and not re.search(
        r"\b(?:else|for|while)\b", before
    )
    return start + len(rest) if start is not None and is_straight and set(rest) <= {"++"} else None


def accesses(file: HostFile) -> Iterator[TensorAccess]:
    """Those whose index is a constant."""
    for name, (index,), start, _ in file.text.method_calls(_ACCESSOR):
        if (position := file.value(index, start)) is not None:
            yield TensorAccess(name, position, index, file.text.location(start))


def presence_tests(text: Text, inputs: Sequence[str]) -> Iterator[TensorAccess]:
    """Tests of a flag such as `hasBias`, which code elsewhere has set from an optional input."""
    positions = {letters_of(name): position for position, name in enumerate(inputs)}
    for match in words(text.code, _PRESENCE_TEST):
        if (position := positions.get(letters_of(match[2]))) is not None:
            yield TensorAccess("HasOptional", position, match[1], text.location(match.start()))


def prints(text: Text) -> Iterator[Reference]:
    """One that is an argument of a check, or that comes before a failure, reports an error."""
    if any(map(text.mentions, ("printf", "puts", *_STREAMS))):
        for match in words(text.code, _PRINT):
            is_statement = _STARTS_STATEMENT.search(text.code[: match.start()].rstrip()[-400:])
            if is_statement and not _REPORTS_FAILURE.match(text.code, match.start()):
                name = f"std::{match[0]}" if match[0] in _STREAMS else match[0]
                yield Reference(name, text.location(match.start()))


def dependency(files: Iterable[HostFile], op_type: str, stage: str) -> Dependency | None:
    """The inputs that are listed in the operator's registration of a stage, such as `Tiling`."""
    found = None
    for file in files:
        code = file.text.code
        for call in calls(code, r"IMPL_OP\w*") if file.text.mentions("IMPL_OP") else ():
            end = code.find(";", call.end)
            if call.arguments == [op_type] and any(calls(code, stage, call.end, end)):
                if "OutputShapeDependOnCompute" in code[call.end : end]:
                    return None  # values only sharpen a shape that the kernel settles
                found = found or Dependency(frozenset(), file.text.location(call.start))
                for listed in calls(code, _LISTS[stage], call.end, end):
                    items = ",".join(listed.arguments).strip("{} \n").split(",")
                    values = [file.value(item, listed.start) for item in items if item.strip()]
                    if None in values:
                        return None
                    positions = found.positions | {value for value in values if value is not None}
                    found = Dependency(positions, file.text.location(listed.start))
    return found
