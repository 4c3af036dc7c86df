"""A MindSpore registration as it is written, faults included."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from opkit.readers.model import Function
from opkit.spec.findings import Location
from opkit.spec.operator import Reference

BUILDERS = {"TBERegOp": "TBE", "AiCPURegOp": "AI CPU", "CustomRegOp": "Custom"}
FINISH = "get_op_info"
KERNEL_NAME = "kernel_name"
"""The builder's method, and the last parameter of a TBE kernel."""


@dataclass(frozen=True)
class Tensor:
    """A call of `input` or `output`."""

    index: int | None
    name: str
    param_type: str | None
    location: Location
    arguments: Mapping[str, Any]
    """All that the call gives, by name."""


@dataclass(frozen=True)
class Attr:
    name: str
    param_type: str | None
    value_type: str | None
    location: Location
    arguments: Mapping[str, Any]


class Cell(NamedTuple):
    """A member of `DataType`. An empty dtype or format leaves the choice to the kernel."""

    dtype: str
    format: str
    container: str = ""
    """`tuple` or `list`, if the argument is not one tensor."""


class Row(NamedTuple):
    """A call of `dtype_format`."""

    cells: tuple[Cell | None, ...]
    """None for one that is wrong, or could not be worked out."""
    tensors_before: int
    location: Location


class Implementation(NamedTuple):
    function: Function
    required: int
    """How many of its positional parameters have no default."""
    is_variadic: bool
    default_kernel_name: str | None


@dataclass(frozen=True)
class OpInfo:
    builder: str
    name: str | None
    """None for a CustomRegOp that gives none."""
    location: Location
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    attrs: tuple[Attr, ...]
    rows: tuple[Row, ...]
    is_whole: bool
    """Whether every call that the builder gets is known."""
    kernel_name: Reference | None
    dynamic_shape: bool
    target: str
    settings: Mapping[str, Any]
    """The argument of each method that takes one. `unknown_shape_formats` has one for each call."""
    moves_inputs: bool
    """Whether the kernel gets its inputs in another order, or some as attributes."""
    decorated: Implementation | None = None
    """The function under the decorator, unless it is a stub."""
    kernel: Implementation | None = None
    """The function that `kernel_name` names, or failing that the decorated one."""

    @property
    def registry(self) -> str:
        """What the registration is for. An operator can have one for each."""
        if self.builder == "TBERegOp":
            return f"TBE with {'dynamic' if self.dynamic_shape else 'static'} shapes"
        return (
            f"{BUILDERS[self.builder]} on {self.target}" if self.target else BUILDERS[self.builder]
        )
