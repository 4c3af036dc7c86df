"""What a reader gives the rules, whatever kind of operator it read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from opkit.spec.dtypes import DType
from opkit.spec.findings import Finding, Location, Unread
from opkit.spec.keys import Axes, AxisValue
from opkit.spec.operator import OpSpec, Reference, Signature
from opkit.spec.structs import Struct

if TYPE_CHECKING:
    from opkit.readers.cann.registration.model import Registration


class Parameter(NamedTuple):
    name: str
    location: Location
    type: str | None = None
    """As it is declared, if it is."""
    keyword_only: bool = False
    is_read: bool = True
    """Whether the function uses its data, and not just its dtype or its presence."""


class Function(NamedTuple):
    name: str
    location: Location
    parameters: tuple[Parameter, ...]


class HostPlan(NamedTuple):
    """A place where the host settles on a struct and a key."""

    location: Location
    struct: Reference | None
    """None if it could not be told."""
    axes: Mapping[str, tuple[AxisValue, ...] | None] | None
    """The values that each axis may take there. None, at either level, means unknown."""


class InstructionUse(NamedTuple):
    name: str
    dtype: DType
    target: DType | None
    """The dtype that a cast gives."""
    location: Location


@dataclass(frozen=True)
class Code:
    """Facts about an operator's host and kernel code."""

    structs: Mapping[str, Struct] = field(default_factory=dict)
    kernels: Mapping[str, Function] = field(default_factory=dict)
    """The kernels that a variant can name."""
    callbacks: tuple[tuple[Function, tuple[str, ...]], ...] = ()
    """Functions that opkit calls with the inputs and attributes, and what it passes before them."""
    plans: tuple[HostPlan, ...] = ()
    prints: tuple[Reference, ...] = ()
    value_reads: tuple[Reference, ...] = ()
    """Inputs whose values the host reads."""
    instructions: Callable[[str, Signature, Axes], Iterable[InstructionUse]] | None = None
    """The instructions that a kernel is compiled to, for a signature and a key."""


class Build(NamedTuple):
    """The SoCs that share one kernel entry and one set of keys. A package has a single build."""

    spec: OpSpec
    """The operator's spec, narrowed to those SoCs, with their keys and variants."""
    code: Code | None
    """None if the code could not be read."""


@dataclass(frozen=True)
class Reading:
    name: str
    kind: str
    path: Path
    spec: OpSpec | None
    """None if the registration is too broken to have one."""
    builds: tuple[Build, ...] = ()
    """Empty if the code was not asked for."""
    findings: tuple[Finding, ...] = ()
    """What was wrong with the files themselves."""
    unread: tuple[Unread, ...] = ()
    registration: Registration | None = None
    """What a CANN operator registers outside its OpDef."""
