"""What a row of the instruction table holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from opkit.device.pipes import Pipe
from opkit.spec.dtypes import DType


class Flow(Enum):
    """How undefined bits travel from the sources to the destination."""

    LANE = "lane"  # a lane is undefined if any bit of a source lane is
    BIT = "bit"  # each bit follows the same bit of the sources
    MOVE = "move"  # bits travel with the data
    SELECT = "select"  # a lane follows the mask bit and the lane that it picks
    REDUCE = "reduce"  # a result is undefined if any lane that went into it is


@dataclass(slots=True, eq=False, repr=False)  # its fields are quicker to read than a tuple's
class Instruction:
    name: str
    spelling: str
    """Its name in Ascend C."""
    operands: str
    meaning: str
    dtypes: Mapping[int, frozenset[DType]]
    """By architecture."""
    flow: Flow = Flow.LANE
    pipe: Pipe = Pipe.V
    accumulates: bool = False
    """Whether a repeat may read, as its second source, what the repeat before it wrote."""
    work: int = 0
    """The fewest bytes that its work buffer may have."""
    wide_work: int = 0
    """The same for a 32-bit dtype, which is never more."""
    gives: Mapping[DType, frozenset[DType]] | None = None
    """The dtypes that its destination can have, by that of `a`, if they need not be the same."""

    def but(self, **changes: Any) -> Instruction:
        return replace(self, **changes)


def dtypes_named(names: str) -> frozenset[DType]:
    return frozenset(DType[name] for name in names.split())


def on(arch2201: str, arch3510_adds: str = "") -> dict[int, frozenset[DType]]:
    return {2201: dtypes_named(arch2201), 3510: dtypes_named(f"{arch2201} {arch3510_adds}")}
