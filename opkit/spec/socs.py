"""The chips that the device model knows."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import Enum

from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from opkit.spec.names import Names
from opkit.spec.words import listing

BLOCK = 32
"""Bytes in a block: the unit of on-chip addresses and lengths."""
REPEAT = 256
"""Bytes that the vector unit handles in one repeat."""
MAX_ROWS = 4095
"""Rows that one strided copy can move."""
MAX_RANK = 8
SYSTEM_WORKSPACE = 16 << 20
"""Bytes at the start of a workspace that belong to the vendor's library."""


class CoreKind(Enum):
    VECTOR = "vector"
    CUBE = "cube"

    def __str__(self) -> str:
        return self.value


CORE_KINDS = Names("core", {CoreKind.VECTOR: ("AIV",), CoreKind.CUBE: ("AIC",)})


class Space(Enum):
    """A memory: its name, the alignment of addresses in it, and the kind of core that has it."""

    GM = "GM", 1, None
    UB = "UB", BLOCK, CoreKind.VECTOR
    L1 = "L1", BLOCK, CoreKind.CUBE
    L0A = "L0A", 512, CoreKind.CUBE
    L0B = "L0B", 512, CoreKind.CUBE
    L0C = "L0C", 64, CoreKind.CUBE
    BIAS = "the bias table", 64, CoreKind.CUBE

    def __init__(self, label: str, alignment: int, owner: CoreKind | None) -> None:
        self.label, self.alignment, self.owner = label, alignment, owner

    __hash__ = object.__hash__  # Enum's own is written in Python

    def __str__(self) -> str:
        return self.label


@dataclass(frozen=True)
class Soc:
    name: str
    part: str
    """The SKU that the figures describe."""
    arch: int
    """The vendor's NpuArch. It selects a column of the instruction table."""
    vector_cores: int
    cube_cores: int
    ub_size: int
    host_ub_size: int
    """What host tiling is told it may use."""
    l1_size: int
    host_l1_size: int
    l0_size: int
    """Bytes of L0A, and of L0B."""
    l0c_size: int
    bias_size: int
    l2_size: int
    gm_gap_limit: int
    """The largest gap between the rows of a padded copy, in bytes of GM."""
    ub_gap_limit: int
    """The same, in blocks of UB."""
    rereads_rows: bool
    """Whether the rows that a padded copy reads from GM may overlap."""
    select_scratch: int
    """Bytes of UB that `select` borrows."""
    sums_as_tree: bool
    """Whether `reduce_sum` adds its repeats pairwise and not in sequence."""
    extremes_need_work: bool
    """Whether `reduce_max` and `reduce_min` use their work buffer."""
    empty_is_noop: bool
    """Whether a vector instruction on zero elements is promised to do nothing."""
    compares_tail: bool
    """Whether `compare` takes in a last part-repeat, though the documents promise it nowhere."""
    orders_vector: bool
    """Whether the vector pipe runs its instructions in order, with no barrier."""
    a_is_nz: bool
    """Whether L0A holds matrices in Nz, and not in Zz."""
    lacks: frozenset[DType]

    def __str__(self) -> str:
        return self.name

    @property
    def vendor_names(self) -> tuple[str, str]:
        """The full one and the short one, as Ascend910B1 and Ascend910B."""
        return f"Ascend{self.part}", f"Ascend{self.name.removeprefix('ascend').upper()}"

    def cores(self, kind: CoreKind) -> int:
        return self.cube_cores if kind is CoreKind.CUBE else self.vector_cores

    def capacity(self, space: Space) -> int:
        """The bytes that one core has of an on-chip memory."""
        return int(getattr(self, _SIZES[space]))


_SIZES = {
    Space.UB: "ub_size",
    Space.L1: "l1_size",
    Space.L0A: "l0_size",
    Space.L0B: "l0_size",
    Space.L0C: "l0c_size",
    Space.BIAS: "bias_size",
}


ASCEND910B = Soc(
    name="ascend910b",
    part="910B1",
    arch=2201,
    vector_cores=48,
    cube_cores=24,
    ub_size=196_608,
    host_ub_size=196_352,
    l1_size=524_288,
    host_l1_size=524_032,
    l0_size=65_536,
    l0c_size=131_072,
    bias_size=1024,
    l2_size=192 << 20,
    gm_gap_limit=2**32 - 1,
    ub_gap_limit=2**32 - 1,
    rereads_rows=False,
    select_scratch=8192,
    sums_as_tree=False,
    extremes_need_work=True,
    empty_is_noop=True,
    compares_tail=False,
    orders_vector=False,
    a_is_nz=False,
    lacks=frozenset(
        {DType.hif8, DType.f8e5m2, DType.f8e4m3, DType.f8e8m0, DType.f4e2m1, DType.f4e1m2}
    ),
)
ASCEND910_93 = replace(ASCEND910B, name="ascend910_93", part="910_9391")
ASCEND950 = Soc(
    name="ascend950",
    part="950PR_9599",
    arch=3510,
    vector_cores=72,
    cube_cores=36,
    ub_size=253_952,
    host_ub_size=253_952,
    l1_size=524_288,
    host_l1_size=524_288,
    l0_size=65_536,
    l0c_size=262_144,
    bias_size=4096,
    l2_size=128 << 20,
    gm_gap_limit=2**40 - 1,
    ub_gap_limit=65_535,
    rereads_rows=True,
    select_scratch=0,
    sums_as_tree=True,
    extremes_need_work=False,
    empty_is_noop=False,
    compares_tail=True,
    orders_vector=True,
    a_is_nz=True,
    lacks=frozenset(),
)

PROFILES = (ASCEND910B, ASCEND910_93, ASCEND950)
RENAMES = {"ascend910_95": "ascend950", "mc62cm12a": "mc62"}
VENDOR_SOCS = {
    *(f"ascend{model}" for model in ("031", "035", "310", "310b", "310p", "350", "610", "610lite")),
    *("ascend910", "ascend910b", "ascend910_55", "ascend910_93", "kirin9030", "kirinx90"),
    *RENAMES,
    *RENAMES.values(),
}
"""The names that operator repositories use, whether or not opkit has a model."""


class _SocNames(Names[Soc]):
    def parse(self, name: str) -> Soc:
        family = re.sub(r"(?<=[a-z])\d$", "", name.strip().lower())  # 310P3 is a 310p
        if self.get(name) is None and VENDOR_SOCS & {family, f"ascend{family}"}:
            choices = listing(PROFILES, "or")
            raise InputError(f"opkit has no model of the SoC {name.strip()}; choose from {choices}")
        return super().parse(name)


SOCS: Names[Soc] = _SocNames(
    "SoC",
    {soc: (soc.name.removeprefix("ascend"), soc.part, f"ascend{soc.part}") for soc in PROFILES},
)
