"""What a reader gives the rules, whatever kind of operator it read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from opkit.spec.dtypes import DType
from opkit.spec.findings import Finding, Location, Unread
from opkit.spec.keys import Axes, AxisValue
from opkit.spec.operator import OpSpec, Reference, Signature
from opkit.spec.structs import Struct

if TYPE_CHECKING:
    from opkit.readers.cann.registration.model import Registration
    from opkit.readers.mindspore.model import OpInfo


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
    is_certain: bool = True
    """False if the values are only those that a variable is given somewhere."""


class InstructionUse(NamedTuple):
    name: str
    dtype: DType
    target: DType | None
    """The dtype that a cast gives."""
    location: Location


class StructRead(NamedTuple):
    """A place where a C++ kernel fetches its tiling data."""

    struct: Reference
    keys: frozenset[int]


class ConditionFault(NamedTuple):
    """A test of the key that cannot mean what it says."""

    location: Location
    kind: Literal["repeated", "shadowed", "undefined", "not a macro"]
    subject: str


class Gap(NamedTuple):
    """Code that was understood, but that leaves the rules nothing to compare."""

    location: Location
    kind: Literal["computed key", "shared key", "unsized struct"]
    subject: str = ""


class KernelSource(NamedTuple):
    """What the file of a C++ kernel's entry, with all that it includes, gives one build."""

    path: Path
    entry: Reference
    """The name that the entry must have, and the place that says so."""
    globals: tuple[Function, ...]
    """Every `__global__` function, whatever its name."""
    arguments: tuple[str, ...]
    """What the entry is called with."""
    template_parameters: int | None = None
    """How many the entry has. None if that cannot be told."""
    default_struct: Reference | None = None
    unregistered: Location | None = None
    """REGISTER_NONE_TILING: a key's struct is the one that its branch fetches."""
    reads: tuple[StructRead, ...] = ()
    without_read: Mapping[Location, frozenset[int]] = {}
    """The keys for which nothing is fetched, by the branch that they take."""
    stray_keys: Mapping[int, Location] = {}
    """Plain keys that a struct is registered for, and that no build has."""
    condition_faults: tuple[ConditionFault, ...] = ()
    barriers: tuple[Location, ...] = ()
    """Where it waits for all cores."""
    names_keys: bool = False
    """Whether it takes its keys and no others. One that tests no key runs for any."""


class AttributeRead(NamedTuple):
    position: int
    constant: str
    """The index as it is written."""
    spelled: str
    """The C++ type."""
    type: str
    """The attribute type that this is right for. A bare "list" is right for any list."""
    is_narrow: bool
    is_fallback: bool
    """Whether it is tried only when another read gave nothing."""
    location: Location


class TensorAccess(NamedTuple):
    """A call such as `GetInputShape(X_INDEX)`."""

    accessor: str
    position: int
    constant: str
    """The index as it is written."""
    location: Location


class Dependency(NamedTuple):
    """The inputs whose values a host function is registered to need."""

    positions: frozenset[int]
    location: Location


class HostSource(NamedTuple):
    """What a C++ operator's host code does for one build."""

    paths: tuple[Path, ...] = ()
    attribute_reads: tuple[AttributeRead, ...] = ()
    accesses: tuple[TensorAccess, ...] = ()
    shape_value_reads: tuple[Reference, ...] = ()
    """Inputs whose values shape inference reads."""
    tiling_dependency: Dependency | None = None
    shape_dependency: Dependency | None = None
    """Each is None if its registration was not found, or is generated from the OpDef."""
    launches: tuple[Location, ...] = ()
    """Where it sets the number of cores."""
    sets_schedule_mode: bool = False


class Code(NamedTuple):
    """Facts about an operator's host and kernel code."""

    structs: Mapping[str, Struct] = {}
    kernels: Mapping[str, Function] = {}
    """The kernels that a variant can name."""
    callbacks: tuple[tuple[Function, tuple[str, ...]], ...] = ()
    """Functions that opkit calls with the inputs and attributes, and what it passes before them."""
    plans: tuple[HostPlan, ...] = ()
    prints: tuple[Reference, ...] = ()
    value_reads: tuple[Reference, ...] = ()
    """Inputs whose values the host reads."""
    instructions: Callable[[str, Signature, Axes], Iterable[InstructionUse]] | None = None
    """The instructions that a kernel is compiled to, for a signature and a key."""
    reachable: Callable[[str], Iterable[str]] = lambda kernel: ()
    """The names of the instructions that a kernel has, in any of its branches."""
    kernel_source: KernelSource | None = None
    host_source: HostSource = HostSource()
    gaps: tuple[Gap, ...] = ()
    is_garbled: bool = False
    """Whether a file's brackets do not pair up. The facts are then too doubtful for the rules."""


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
    op_info: OpInfo | None = None
    """A MindSpore operator's registration, as it is written."""


def tensor_names(inputs: Sequence[str], outputs: Iterable[str]) -> list[str]:
    """The keys of a signature's types. An output that is named like an input gets `.out`."""
    return [*inputs, *(f"{name}.out" if name in inputs else name for name in outputs)]
