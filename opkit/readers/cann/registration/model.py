"""What a CANN operator registers beside its `OpSpec`, file by file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opkit.readers.located_json import JsonPlace
from opkit.spec.attributes import Attribute
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.operator import Port, Reference, Signature


@dataclass(frozen=True)
class Target:
    """The operator on one SoC: the OpDef with that SoC's overrides, and how it is built."""

    soc: str
    location: Location
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    signatures: tuple[Signature, ...]
    """Empty if the lists could not be read, or do not line up."""
    kernel_source: Reference
    """The entry's file, relative to op_kernel and without `.cpp`, and the place that says so."""
    entry: Reference
    """The name that the entry must have."""
    shape_depends_on_compute: bool = False
    """Whether the entry takes one more argument, for the shapes of its outputs."""
    checks_support: bool = False
    """Whether a function may hand some columns to another implementation."""
    auto_sync: bool = True
    options: tuple[str, ...] = ()
    """For the kernel's compiler."""
    key_mode: str = "0"
    """The simplified-key mode. In mode 0, dtypes and formats alone choose a binary."""

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs

    @property
    def defines(self) -> tuple[str, ...]:
        """What follows each `-D` among the options: NAME or NAME=VALUE."""
        return tuple(re.findall(r"(?<!\S)-D\s*(\S+)", " ".join(self.options)))


class ListFault(NamedTuple):
    """A list of dtypes or formats that the vendor's OpDef refuses."""

    location: Location
    message: str
    help: str
    related: tuple[tuple[Location, str], ...] = ()


class PrototypePort(NamedTuple):
    port: Port
    dtypes: frozenset[DType] | None
    """None if they are not limited, or could not be told."""


@dataclass(frozen=True)
class Prototype:
    """A `REG_OP`: the operator as a graph sees it."""

    type: Reference
    closing_type: Reference
    inputs: tuple[PrototypePort, ...]
    outputs: tuple[PrototypePort, ...]
    attributes: tuple[Attribute, ...]


class BinaryTensor(NamedTuple):
    """Fields are as they are written, and None where they are missing."""

    name: str | None
    dtype: str | None
    format: str | None
    param_type: str | None
    position: str | None
    by_size: bool
    """Whether it serves every dtype of the same size."""
    also_serves: tuple[str, ...]
    """Its dtype in each of the further keys that find the same kernel."""
    any_format: bool
    """Whether it serves every format."""


class BinaryAttribute(NamedTuple):
    name: str | None
    type: str | None
    value: object


class BinaryEntry(NamedTuple):
    """One kernel to prebuild. A tensor that it leaves out is None."""

    place: JsonPlace
    filename: str | None
    key: str | None
    inputs: tuple[BinaryTensor | None, ...]
    outputs: tuple[BinaryTensor | None, ...]
    attributes: tuple[BinaryAttribute | None, ...]

    @property
    def tensors(self) -> tuple[BinaryTensor | None, ...]:
        return self.inputs + self.outputs


@dataclass(frozen=True)
class BinaryConfig:
    soc: str
    """The name of its folder."""
    place: JsonPlace
    type: str | None
    entries: tuple[BinaryEntry, ...]


class KeySection(NamedTuple):
    """A section of a simplified-key file."""

    soc: str
    type: Reference
    mode: str | None


class BuildEntry(NamedTuple):
    """The operator's entry in the repository's ascendc_config.json."""

    type: Reference
    socs: tuple[str, ...]
    settings: Mapping[str, object]


class HostName(NamedTuple):
    """A use of IMPL_OP, its kin or REGISTER_TILING_DATA_CLASS."""

    macro: str
    type: Reference
    key: str
    """What follows the type where a struct serves one key, such as `_101`."""


class ReadmeRow(NamedTuple):
    name: str
    location: Location
    roles: tuple[str, ...]
    """Of "input", "output" and "attribute". A tensor that is updated in place has two."""
    dtypes: frozenset[DType] | None
    """None if the cell is not a plain list of them."""


class Product(NamedTuple):
    """A row of a README's table of products."""

    socs: tuple[str, ...]
    """Every name that its SoC has had."""
    supported: bool
    location: Location


@dataclass(frozen=True)
class Readme:
    tables: tuple[tuple[ReadmeRow, ...], ...] = ()
    """Of parameters. Some may describe an API built on the operator."""
    products: tuple[Product, ...] = ()


@dataclass(frozen=True)
class Registration:
    definition: Path
    """The file that holds the OpDef."""
    targets: Mapping[str, Target]
    """By SoC."""
    list_faults: tuple[ListFault, ...] = ()
    prototypes: tuple[Prototype, ...] = ()
    """All that the folder holds, of other operators too."""
    binaries: tuple[BinaryConfig, ...] = ()
    key_sections: tuple[KeySection, ...] = ()
    build_entries: tuple[BuildEntry, ...] = ()
    cmake_types: tuple[Reference, ...] = ()
    """The OPTYPE arguments, each of which selects the file `<OPTYPE>_def*.cpp`."""
    cmake_names_definition: bool = False
    """Whether a command names the OpDef's file outright."""
    cmake_socs: tuple[Reference, ...] = ()
    soc_lists: tuple[tuple[Reference, ...], ...] = ()
    """Of the SoCs that the repository can be built for, from each file that says."""
    readme: Readme = Readme()
    host_names: tuple[HostName, ...] = ()
    """All that op_host holds, of other operators too."""

    def prototype_of(self, op_type: str) -> Prototype | None:
        return next((each for each in self.prototypes if each.type.name == op_type), None)
