"""An OpDef's lists of dtypes and formats to its columns, as the toolkit works them out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

from opkit.readers.cann.registration.builders import ParamDef, TypeList
from opkit.readers.cann.registration.model import ListFault
from opkit.readers.cann.registration.values import MAX_ITEMS
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout
from opkit.spec.operator import TensorType
from opkit.spec.words import counted, listing

Column = tuple[TensorType, ...]
_ITEM_TYPES = {"dtype": DType, "layout": Layout}


def _is_list_of(kind: type, items: object) -> bool:
    return isinstance(items, list) and set(map(type, items)) <= {kind}


class Lists:
    """The lists of an operator's tensors on one SoC."""

    def __init__(self, inputs: Sequence[ParamDef], outputs: Sequence[ParamDef]) -> None:
        self._params = [*inputs, *outputs]
        self._inputs = {param.name: param for param in inputs}
        self._slots = [(p, self._list(p, kind), kind) for p in self._params for kind in _ITEM_TYPES]

    def _list(self, param: ParamDef, kind: str) -> TypeList | None:
        """What decides a tensor's dtype or layout: its own list, or that of one it follows."""
        if kind == "layout" and (param.is_scalar or param.value_dependent):
            return TypeList("FormatList", [Layout.ND], param.location)
        for _ in self._params:  # a chain longer than this is a ring
            if kind not in param.follows:
                plain = TypeList("FormatList", [Layout.ND], param.location)
                return param.lists.get(kind, plain if kind == "layout" else None)
            if param.follows[kind].name not in self._inputs:
                break
            param = self._inputs[param.follows[kind].name]
        return None

    def unknown(self) -> str | None:
        """Why the columns cannot be told, if it is no fault of the operator's."""
        for param, given, kind in self._slots:
            if given is None:
                if kind not in param.follows:
                    return f"line {param.location.line}: {param.name} is given no dtypes"
            elif not _is_list_of(_ITEM_TYPES[kind], given.items):
                return f"line {given.location.line}: cannot tell the {kind}s of {param.name}"
        if prod(len(each.items) for each in self._free()) * self._width() > MAX_ITEMS:
            return f"the lists multiply out to more than {MAX_ITEMS:,} signatures"
        return None

    def faults(self) -> Iterator[ListFault]:
        width = self._width()
        for param in self._params:
            for late in param.refused:
                message = (
                    f"{param.name} has both {late.method.removesuffix('List')} and its List form"
                )
                yield ListFault(late.location, message, "keep one of them")
        for param, given, kind in self._slots:
            if given is None:
                leader = param.follows[kind]
                message = f"{param.name} follows {leader.name}, which is not an input with lists"
                yield ListFault(leader.location, message, "follow an input that gives its own")
            elif kind in param.follows:
                continue
            elif not given.items:
                message = f"the {given.method} of {param.name} is empty"
                yield ListFault(given.location, message, "give it a value")
            elif given.multiplies:
                if repeated := [item for item, n in Counter(given.items).items() if n > 1]:
                    yield ListFault(
                        given.location,
                        f"the {given.method} of {param.name} repeats {listing(repeated)}",
                        f"give each value once, or use {given.method.removesuffix('List')} "
                        "for one value a column",
                    )
            elif len(given.items) != width:
                usual = next(each for each in self._columnar() if len(each.items) == width)
                yield ListFault(
                    given.location,
                    f"the {given.method} of {param.name} has {counted(len(given.items), 'value')}, "
                    f"but the OpDef has {counted(width, 'column')}",
                    "give every DataType and Format one value for each column",
                    ((usual.location, f"this one has {width}"),),
                )

    def columns(self) -> list[Column]:
        """Each column once for every combination of the lists that multiply."""
        free, width = self._free(), self._width()
        combinations = list(product(*(each.items for each in free)))
        chosen = {id(each): position for position, each in enumerate(free)}

        def row(given: TypeList) -> list[Any]:
            if given.multiplies:
                return [combination[chosen[id(given)]] for combination in combinations] * width
            return [item for item in given.items for _ in combinations]

        rows = [row(given) for _, given, _ in self._slots if given]
        tensors = [map(TensorType, *pair) for pair in zip(rows[::2], rows[1::2], strict=True)]
        return list(zip(*tensors, strict=True))

    def _free(self) -> list[TypeList]:
        lists = {id(given): given for _, given, _ in self._slots if given and given.multiplies}
        return list(lists.values())

    def _columnar(self) -> list[TypeList]:
        return [given for _, given, _ in self._slots if given and not given.multiplies]

    def _width(self) -> int:
        lengths = Counter(len(given.items) for given in self._columnar() if given.items)
        return lengths.most_common(1)[0][0] if lengths else 1
