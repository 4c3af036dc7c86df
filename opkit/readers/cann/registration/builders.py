"""The toolkit's OpDef classes, as far as they record what opkit checks."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from opkit.readers.cann.registration.values import Symbol, numeric
from opkit.spec.attributes import Attribute
from opkit.spec.findings import Location
from opkit.spec.operator import Presence, Reference

ATTRIBUTE_TYPES = {
    "Int": "int",
    "Float": "float",
    "Bool": "bool",
    "String": "str",
    "ListInt": "list[int]",
    "ListFloat": "list[float]",
    "ListBool": "list[bool]",
    "ListString": "list[str]",
    "ListListInt": "list[list[int]]",
    "Type": "int",  # a prototype's dtype attribute is an OpDef's Int
    "ListType": "list[int]",
}
_PRESENCES = {"OPTIONAL": Presence.OPTIONAL, "DYNAMIC": Presence.DYNAMIC}
_LISTS = {
    "DataType": "dtype",
    "DataTypeList": "dtype",
    "Format": "layout",
    "FormatList": "layout",
}
_FOLLOWED = {"ALL": ("dtype", "layout"), "DTYPE": ("dtype",), "FORMAT": ("layout",), "SHAPE": ()}


class Call(NamedTuple):
    method: str
    location: Location
    arguments: Callable[[], Sequence[Any]]
    """Works them out. Those of a call that does not matter are never looked at."""


class Builder:
    """An object whose methods chain."""

    def call(self, call: Call) -> Builder:
        raise NotImplementedError

    def copy(self) -> Builder:
        return self


class TypeList(NamedTuple):
    method: str
    items: Any
    """A list of dtypes or of layouts, if it could be read."""
    location: Location

    @property
    def multiplies(self) -> bool:
        """Whether each item goes with every column, and not with one."""
        return self.method.endswith("List")


@dataclass
class ParamDef(Builder):
    name: str
    location: Location
    presence: Presence = Presence.REQUIRED
    lists: dict[str, TypeList] = field(default_factory=dict)
    """By "dtype" or "layout", as are `follows`."""
    follows: dict[str, Reference] = field(default_factory=dict)
    refused: tuple[TypeList, ...] = ()
    """Lists that came after one of the other form."""
    value_dependent: bool = False
    is_scalar: bool = False
    shape_depends_on_compute: bool = False
    initial_value: float | None = None

    def call(self, call: Call) -> Builder:
        match call.method:
            case "ParamType":
                self.presence = _PRESENCES.get(_option(call), Presence.REQUIRED)
            case "ValueDepend":
                self.value_dependent = _option(call) in ("REQUIRED", "OPTIONAL")
            case "Scalar" | "ScalarList":
                self.is_scalar = True
            case "OutputShapeDependOnCompute":
                self.shape_depends_on_compute = True
            case "InitValue":
                match call.arguments():
                    case [int(value) | float(value) | [_, int(value) | float(value)]]:
                        self.initial_value = value
            case "Follow":
                name, *what = call.arguments()
                leader = Reference(_text(name), call.location)
                self.follows = dict.fromkeys(_FOLLOWED[str(what[0]) if what else "ALL"], leader)
            case "To":
                if isinstance(target := call.arguments()[0], str):
                    self.follows = {"dtype": Reference(target, call.location)}
                else:
                    self._set("dtype", TypeList("DataTypeList", [target], call.location))
            case method if method in _LISTS:
                given = TypeList(method, copy(call.arguments()[0]), call.location)
                if self.lists.get(_LISTS[method], given).method == method:
                    self._set(_LISTS[method], given)
                else:
                    self.refused += (given,)
        return self

    def _set(self, kind: str, given: TypeList) -> None:
        self.lists = {**self.lists, kind: given}  # never in place: copies share it

    def overridden_by(self, other: ParamDef) -> ParamDef:
        """A SoC's config replaces everything but the lists that it does not give."""
        kept = {kind: name for kind, name in self.follows.items() if kind not in other.lists}
        return replace(
            other,
            lists=self.lists | other.lists,
            follows=kept | other.follows,
            value_dependent=self.value_dependent or other.value_dependent,
        )


@dataclass
class AttrDef(Builder):
    attribute: Attribute

    def call(self, call: Call) -> Builder:
        if call.method == "AttrType" and _option(call) == "OPTIONAL":
            self.attribute = replace(self.attribute, required=False)
        elif type_ := ATTRIBUTE_TYPES.get(call.method):
            default = next((default_of(type_, value) for value in call.arguments()), None)
            self.attribute = replace(self.attribute, type=type_, default=default)
        return self


@dataclass
class Config(Builder):
    """An OpAICoreConfig."""

    inputs: dict[str, ParamDef] = field(default_factory=dict)
    outputs: dict[str, ParamDef] = field(default_factory=dict)
    settings: dict[str, Reference] = field(default_factory=dict)

    def call(self, call: Call) -> Builder:
        if call.method in ("Input", "Output"):
            params = self.inputs if call.method == "Input" else self.outputs
            name = _text(call.arguments()[0])
            return params.setdefault(name, ParamDef(name, call.location))
        if call.method == "ExtendCfgInfo":
            key, value = call.arguments()
            self.settings[_text(key)] = Reference(_text(value), call.location)
        return self

    def copy(self) -> Config:
        inputs, outputs = (
            {name: copy(param) for name, param in params.items()}
            for params in (self.inputs, self.outputs)
        )
        return Config(inputs, outputs, dict(self.settings))


@dataclass
class AICore(Builder):
    configs: dict[str, tuple[Config, Location]] = field(default_factory=dict)
    """By SoC."""
    checks_support: bool = False

    def call(self, call: Call) -> Builder:
        self.checks_support |= call.method == "SetCheckSupport"
        if call.method == "AddConfig":
            soc, config, *_ = *call.arguments(), Config()
            if not isinstance(config, Config):
                raise TypeError
            self.configs[_text(soc)] = config.copy(), call.location
        return self


class Ignored(Builder):
    """The settings for other processors than the AI Core."""

    def call(self, call: Call) -> Builder:
        return self


@dataclass
class OpDef(Builder):
    base: Config = field(default_factory=Config)
    attributes: dict[str, AttrDef] = field(default_factory=dict)
    core: AICore = field(default_factory=AICore)

    def call(self, call: Call) -> Builder:
        match call.method:
            case "Input" | "Output":
                return self.base.call(call)
            case "Attr":
                name = _text(call.arguments()[0])
                new = AttrDef(Attribute(name, "bool", True, None, call.location))
                return self.attributes.setdefault(name, new)
            case "AICore":
                return self.core
            case "AICPU" | "HostCPU" | "MC2":
                return Ignored()
            case "Comment" | "EnableFallBack" | "FormatMatchMode" | "SetWorkspaceFlag":
                return self
            case "SetInferShape" | "SetInferShapeRange" | "SetInferDataType":
                return self
        raise TypeError  # a helper whose source is missing may register anything


def default_of(type_: str, value: Any) -> Any:
    """A C++ value as an attribute of some type holds it, or None if it is not known."""
    value = numeric(value)
    if type_.startswith("list["):
        if not isinstance(value, list):
            return None
        items = tuple(default_of(type_[5:-1], item) for item in value)
        return None if None in items else items
    if type_ == "str":
        return value if isinstance(value, str) else None
    if type_ == "float" and isinstance(value, float):
        return value
    convert = {"int": int, "float": float, "bool": bool}.get(type_)
    is_number = isinstance(value, int | float) and abs(value) <= sys.float_info.max
    return convert(value) if convert and is_number else None


def _option(call: Call) -> str:
    option = call.arguments()[0]
    if not isinstance(option, Symbol):
        raise TypeError
    return option.name


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value
