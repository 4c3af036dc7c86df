"""`OpSpec`: everything that an operator registers, whatever files it was read from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from opkit.spec.attributes import Attribute
from opkit.spec.creators import Creator
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.keys import AxisValue, KeySpace, Selection
from opkit.spec.layouts import Layout
from opkit.spec.scheduled import Schedule
from opkit.spec.socs import CoreKind


class Presence(Enum):
    REQUIRED = "required"
    OPTIONAL = "optional"
    DYNAMIC = "dynamic"  # a list of tensors of one type


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    location: Location
    presence: Presence = Presence.REQUIRED
    value_dependent: bool = False
    """Whether host tiling may read its values."""
    initial_value: float | None = None
    """What the runtime fills an output with before the launch."""
    chosen: bool = False
    """Whether callers are meant to pick this output's type, which the inputs do not decide."""


class TensorType(NamedTuple):
    dtype: DType
    layout: Layout = Layout.ND

    def __str__(self) -> str:
        return str(self.dtype) if self.layout is Layout.ND else f"{self.dtype}:{self.layout}"


@dataclass(frozen=True, eq=False)
class Signature:
    """One type for each input and output, in their order.

    An output that has an input's name, as one updated in place does, goes by `name.out`.
    """

    types: Mapping[str, TensorType]
    socs: tuple[str, ...]
    location: Location

    def __str__(self) -> str:
        return ", ".join(f"{name}={type_}" for name, type_ in self.types.items())

    @property
    def dtype(self) -> DType:
        """The dtype that the signature goes by: that of its first tensor."""
        return next(iter(self.types.values())).dtype


class Reference(NamedTuple):
    """A name, and the place that uses it."""

    name: str
    location: Location


@dataclass(frozen=True)
class Variant:
    """Binds keys to the struct that the host writes and the kernel that reads it."""

    when: Selection
    struct: Reference | None
    kernel: Reference
    core: CoreKind = CoreKind.VECTOR


@dataclass(frozen=True)
class OpSpec:
    name: str
    type: str
    location: Location
    socs: tuple[str, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attributes: tuple[Attribute, ...]
    signatures: tuple[Signature, ...]
    keys: KeySpace = field(default_factory=KeySpace)
    variants: tuple[Variant, ...] = ()
    summary: str = ""
    auto_sync: bool = True
    """Whether the compiler orders vector after vector, and the scalar pipe with the others."""
    exact: bool = False
    """Whether it only moves data, so that floats too must match bit for bit."""
    tolerances: Mapping[DType, float] = field(default_factory=dict)
    schedule: Schedule | None = None
    """What the scheduler wrote, if the operator is a formula."""
    fusable: bool = False
    """Whether a graph may join its formula with those of its neighbours."""
    creators: tuple[Creator, ...] = ()
    """The ONNX nodes that it takes."""
    extras: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Tables that only one consumer reads, by its name."""

    @cached_property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """What a caller gives, and what tiling and the golden take: inputs, then attributes."""
        return (*(port.name for port in self.inputs), *(attr.name for attr in self.attributes))

    @cached_property
    def dtypes(self) -> tuple[DType, ...]:
        return tuple(dict.fromkeys(signature.dtype for signature in self.signatures))

    def dtypes_of(self, port: str, is_output: bool = False) -> tuple[DType, ...]:
        """Every dtype that a tensor has in some signature."""
        if is_output and any(port == other.name for other in self.inputs):
            port += ".out"
        having = (signature.types for signature in self.signatures if port in signature.types)
        return tuple(dict.fromkeys(types[port].dtype for types in having))

    def fixed_axes(self, signature: Signature) -> dict[str, AxisValue]:
        """The key axes that a signature decides."""
        return {
            axis.name: axis.source.value_for(signature.types[axis.source.tensor])
            for axis in self.keys.axes
            if axis.source and axis.source.property != "presence"
        }


def type_keywords(inputs: Iterable[str], outputs: Iterable[str]) -> dict[str, str]:
    """What host code and goldens may ask for after `*`, each with the tensor that it tells of.

    An output's name gives its dtype and layout, and `x_layout` the layout of an input `x`.
    """
    return {f"{name}_layout": name for name in inputs} | {name: name for name in outputs}
