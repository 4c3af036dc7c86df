"""What host code reads from its context: attributes, tensors and the values of inputs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from opkit.readers.cann.code.host_files import HostFile
from opkit.readers.cann.cpp.brackets import Call, bare, calls, words
from opkit.readers.cann.cpp.outline import Definition
from opkit.readers.cann.cpp.source import Text
from opkit.readers.model import AttributeRead, Dependency, TensorAccess
from opkit.spec.findings import Location
from opkit.spec.operator import Reference

_GETTERS = {
    "GetInt": "int",
    "GetFloat": "float",
    "GetBool": "bool",
    "GetStr": "str",
    "GetListInt": "list[int]",
    "GetListFloat": "list[float]",
    "GetListListInt": "list[list[int]]",
}
_NARROW = (
    "int",
    "int32_t",
    "uint32_t",
    "unsigned",
    "int16_t",
    "uint16_t",
    "int8_t",
    "uint8_t",
    "DataType",
)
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
_ACCESSOR = r"Get(?:Input|Output)(?:Shape|Desc|Tensor|DataType|ShapeRange)"
_TENSOR = r"Get(?:Optional|Required|Dynamic)?InputTensor"
_TOOLKIT_READ = r"GetConst(?:Int|Value|Data)\w*\s*(?:<[^();]*>)?"
_DATA = re.compile(r"\s*(?:->|\.)\s*(?:template\s+)?Get(?:Data\s*<|Addr\b)")
_ASSIGNED = re.compile(r"(\w+)\s*=\s*[\w.>()-]*$")
_PRINT = r"printf\s*\(|cout\s*<<"


def attribute_reads(file: HostFile) -> Iterator[AttributeRead]:
    text = file.text
    for call in (
        calls(text.code, _ATTRIBUTE) if text.mentions("ttrs") or text.mentions("GetAttr") else ()
    ):
        spelled = call.name.partition("<")[2].removesuffix(">").replace("const ", "").strip()
        type_ = _GETTERS.get(call.name) or _pointee(spelled)
        is_method = text.code[call.start - 1] in ">. \n" and len(call.arguments) == 1
        if type_ and is_method and (position := _position(file, call)) is not None:
            is_narrow = bare(spelled) in _NARROW
            yield AttributeRead(
                position, spelled or call.name, type_, is_narrow, text.location(call.start)
            )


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
    """Through the accessors that count the tensors which a call has, not those registered."""
    for call in calls(file.text.code, _ACCESSOR) if file.text.mentions("Get") else ():
        if len(call.arguments) == 1 and file.text.code[call.start - 1] in ">.":
            if (position := file.value(call.arguments[0], call.start)) is not None:
                yield TensorAccess(
                    call.name, position, call.arguments[0], file.text.location(call.start)
                )


def prints(text: Text) -> Iterator[Reference]:
    if text.mentions("printf") or text.mentions("cout"):
        for match in words(text.code, _PRINT):
            name = "printf" if match[0].startswith("printf") else "std::cout"
            yield Reference(name, text.location(match.start()))


def dependency(
    files: Iterable[HostFile], op_type: str, macro: str, method: str
) -> Dependency | None:
    """The list that a method gives in the operator's registration with a macro."""
    found = None
    for file in files:
        code = file.text.code
        for call in calls(code, macro) if file.text.mentions("IMPL_OP") else ():
            if call.arguments == [op_type]:
                found = found or Dependency(frozenset(), file.text.location(call.start))
                for listed in calls(code, method, call.end, code.find(";", call.end)):
                    items = ",".join(listed.arguments).strip("{} \n").split(",")
                    values = [file.value(item, listed.start) for item in items if item.strip()]
                    if None in values:
                        return None
                    positions = found.positions | {value for value in values if value is not None}
                    found = Dependency(positions, file.text.location(listed.start))
    return found


class ValueReads:
    """Finds where the contents of input tensors are read, in place or through a helper."""

    def __init__(self, texts: Iterable[Text]) -> None:
        functions = [
            (text, function)
            for text in texts
            if text.mentions("GetData") or text.mentions("GetAddr") or text.mentions("GetConst")
            for function in text.functions
        ]
        self._take_tensor: set[str] = set()
        self._take_index: dict[str, int] = {}
        for _ in range(3):  # helpers of helpers
            for text, function in functions:
                self._learn(text, function)

    def _learn(self, text: Text, function: Definition) -> None:
        if "Tensor" in function.parameter_list:
            if any(
                self._is_read(text, name, function.opening, function.end)
                for name in function.parameters
                if name
            ):
                self._take_tensor.add(function.name)
        if "Context" in function.parameter_list or function.owner:
            for index, _ in self._indexes(text, function.opening, function.end):
                if index in function.parameters:
                    self._take_index[function.name] = function.parameters.index(index)

    def in_file(self, file: HostFile) -> Iterator[tuple[int, Location, bool]]:
        """The input, the place, and whether it is shape inference that reads it and not tiling."""
        text = file.text
        for index, offset in self._indexes(text, 0, len(text.code)):
            function = text.function_at(offset)
            if function and (position := file.value(index, offset)) is not None:
                head = function.parameter_list
                infers = "Infer" in head or (
                    "Tiling" not in head
                    and "infer" in text.path.name.lower()
                    and "tiling" not in text.path.name
                )
                yield position, text.location(offset), infers

    def _indexes(self, text: Text, start: int, end: int) -> Iterator[tuple[str, int]]:
        code = text.code
        for call in calls(code, _TENSOR, start, end) if text.mentions("InputTensor") else ():
            if call.arguments and self._is_result_read(text, call):
                yield call.arguments[0], call.start
        for call in calls(code, _TOOLKIT_READ, start, end) if text.mentions("GetConst") else ():
            if (
                len(call.arguments) > 2
                and "context" in call.arguments[0].lower()
                and bare(call.name) not in self._take_index
            ):
                yield call.arguments[1], call.start
        for name, position in list(self._take_index.items()):
            for call in (
                calls(code, rf"{name}\s*(?:<[^();]*>)?", start, end) if text.mentions(name) else ()
            ):
                if position < len(call.arguments):
                    yield call.arguments[position], call.start

    def _is_result_read(self, text: Text, call: Call) -> bool:
        if _DATA.match(text.code, call.end):
            return True
        assigned = _ASSIGNED.search(text.code[max(0, call.start - 120) : call.start])
        function = text.function_at(call.start)
        if not assigned or not function:
            return False
        is_member = assigned[1].endswith("_")
        return self._is_read(
            text, assigned[1], *((0, len(text.code)) if is_member else (call.end, function.end))
        )

    def _is_read(self, text: Text, tensor: str, start: int, end: int) -> bool:
        code = text.code
        if any(_DATA.match(code, match.end()) for match in words(code, rf"{tensor}\b", start, end)):
            return True
        helpers = [name for name in self._take_tensor if text.mentions(name)]
        pattern = rf"(?:{'|'.join([*sorted(helpers), 'GetConst[A-Z][a-zA-Z]*', 'GetValueToShape'])})\s*(?:<[^();]*>)?"
        return any(
            tensor in (each.lstrip("*&") for each in call.arguments)
            for call in calls(code, pattern, start, end)
        )
