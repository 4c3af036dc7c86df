"""Where host code reads the contents of an input, in place or through a helper."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from opkit.readers.cann.code.host.files import HostFile, HostFiles
from opkit.readers.cann.cpp.brackets import Call, bare, calls, words
from opkit.readers.cann.cpp.outline import Definition
from opkit.readers.cann.cpp.source import Text
from opkit.spec.findings import Location

_TEMPLATE_ARGUMENTS = r"\s*(?:<[^();]*>)?"
_TENSOR = r"Get(?:Optional|Required|Dynamic)?InputTensor"
_TOOLKIT_READ = r"Get(?:Const(?:Int|Value|Data)\w*|ValueToShape)"
_DATA = re.compile(r"\s*(?:->|\.)\s*(?:template\s+)?Get(?:Data\s*<|Addr\b)")
_ASSIGNED = re.compile(r"(\w[\s*&]+)?((?:\w+(?:\.|->))*\w+)\s*=\s*[\w.>()-]*$")
_MAX_HELPER_DEPTH = 3


class ValueRead(NamedTuple):
    position: int
    location: Location
    file: HostFile
    is_inference: bool
    """Whether it is shape inference that reads, and not tiling."""


def value_reads(host: HostFiles) -> Iterator[ValueRead]:
    texts = [
        text
        for text in host.implementations
        if text.mentions("GetData") or text.mentions("GetAddr") or text.mentions("GetConst")
    ]
    if not texts:
        return
    finder = _Finder(texts)
    for file in host.files.values():
        for index, offset in finder.indexes(file.text, 0, len(file.text.code)):
            function = file.text.function_at(offset)
            if function and (position := file.value(index, offset)) is not None:
                places = [(file, offset)] if file.is_own else _callers(host, function)
                yield from (_read(position, *place) for place in places)


def _callers(host: HostFiles, function: Definition) -> list[tuple[HostFile, int]]:
    """A shared function reads for this operator only if its own code calls it."""
    return [
        (file, call.start)
        for file in host.own
        if not function.owner and file.text.mentions(function.name)
        for call in calls(file.text.code, function.name + _TEMPLATE_ARGUMENTS)
    ]


def _read(position: int, file: HostFile, offset: int) -> ValueRead:
    function, name = file.text.function_at(offset), file.text.path.name.lower()
    context = function.parameter_list if function else ""
    by_name = "infer" in name and "tiling" not in name
    is_inference = "InferShape" in context or ("TilingContext" not in context and by_name)
    return ValueRead(position, file.text.location(offset), file, is_inference)


class _Finder:
    def __init__(self, texts: list[Text]) -> None:
        """`texts` are those that read any contents at all."""
        self._texts = texts
        self._take_tensor: set[str] = set()
        """Helpers that read a tensor that they are given."""
        self._take_index: dict[str, int] = {}
        """Helpers that read the input whose index they are given, and which argument that is."""
        for _ in range(_MAX_HELPER_DEPTH):
            known = len(self._take_tensor) + len(self._take_index)
            for text in texts:
                for function in text.functions:
                    self._learn(text, function)
            if known == len(self._take_tensor) + len(self._take_index):
                break

    def _learn(self, text: Text, function: Definition) -> None:
        body = (function.opening, function.end)
        if "Tensor" in function.parameter_list:
            if any(self._is_read(text, name, *body) for name in function.parameters if name):
                self._take_tensor.add(function.name)
        if function.parameter_list:
            for index, _ in self.indexes(text, *body):
                if index in function.parameters:
                    self._take_index[function.name] = function.parameters.index(index)

    def indexes(self, text: Text, start: int, end: int) -> Iterator[tuple[str, int]]:
        """The index of each input that is read, as it is written, and its offset."""

        def found(word: str, pattern: str) -> Iterator[Call]:
            if text.mentions(word):
                yield from calls(text.code, pattern + _TEMPLATE_ARGUMENTS, start, end)

        for call in found("InputTensor", _TENSOR):
            if call.arguments and self._is_result_read(text, call):
                yield call.arguments[0], call.start
        for call in found("GetConst", _TOOLKIT_READ):
            takes_context = len(call.arguments) > 2 and "context" in call.arguments[0].lower()
            if takes_context and bare(call.name) not in self._take_index:
                yield call.arguments[1], call.start
        for name, position in list(self._take_index.items()):
            for call in found(name, name):
                if position < len(call.arguments):
                    yield call.arguments[position], call.start

    def _is_result_read(self, text: Text, call: Call) -> bool:
        if _DATA.match(text.code, call.end):
            return True
        assigned = _ASSIGNED.search(text.code[max(0, call.start - 160) : call.start])
        if not assigned or not (function := text.function_at(call.start)):
            return False
        is_declared, path = assigned[1], re.split(r"\.|->", assigned[2])
        if is_declared or (len(path) == 1 and not path[0].endswith("_")):
            return self._is_read(text, path[-1], call.end, function.end)
        # A member outlives the function, and one called `tensor` is told by what holds it.
        member = r"(?:\.|->)".join(path[-2:] if path[-1] == "tensor" else path[-1:])
        return any(self._is_read(each, member, 0, len(each.code)) for each in self._texts)

    def _is_read(self, text: Text, tensor: str, start: int, end: int) -> bool:
        code = text.code
        if any(_DATA.match(code, use.end()) for use in words(code, rf"{tensor}\b", start, end)):
            return True
        helpers = "|".join([*sorted(filter(text.mentions, self._take_tensor)), _TOOLKIT_READ])
        return any(
            re.search(rf"\b{tensor}$", argument)
            for call in calls(code, f"(?:{helpers}){_TEMPLATE_ARGUMENTS}", start, end)
            for argument in call.arguments
        )
