"""What host tiling sees, and what it answers with."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from math import prod

from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from opkit.spec.layouts import Layout

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Host:
    """The chip that a launch is planned for."""

    cores: int
    """Vector cores."""
    ub_size: int
    """Bytes of UB that one core's buffers may take."""
    max_row_gap: int
    """The most bytes that one copy can skip between two rows in GM."""
    cube_cores: int
    """Cube cores."""
    l1_size: int
    """Bytes of L1 that one cube core's buffers may take."""
    l0a_size: int
    """The same for L0A."""
    l0b_size: int
    """The same for L0B."""
    l0c_size: int
    """The same for L0C."""
    bias_size: int
    """The same for the bias table."""


@dataclass(frozen=True)
class Tensor:
    """An input, as tiling sees it."""

    shape: Shape
    """A tuple of extents: the logical ones, whatever the layout."""
    dtype: DType
    """It has `size` in bytes, `bits`, `is_float` and `is_integer`."""
    layout: Layout
    """As the signature gives it."""
    stored_shape: Shape
    """The extents in GM, padding included. They differ for NC1HWC0 and FRACTAL_NZ."""
    _name: str = "a tensor"
    _values: tuple[int, ...] | None = None

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of logical elements."""
        return prod(self.shape)

    @property
    def values(self) -> tuple[int, ...]:
        """The elements, flat. Only an input that op.toml marks `value_dependent` has them."""
        if self._values is None:
            raise TypeError(
                f"tiling cannot see the values of {self._name}: it is not value_dependent"
            )
        return self._values


@dataclass(frozen=True)
class Output:
    """An output's type. After a `*`, a function of tiling.py or golden.py may take one by name."""

    dtype: DType
    """As the signature gives it."""
    layout: Layout
    """As the signature gives it."""


class Key:
    """A value for each key axis that the host chooses: `Key(mode="rows", address=64)`."""

    def __init__(self, **axes: object) -> None:
        self._axes = axes


class Plan:
    """A strategy's answer: the struct for the kernel, how many cores run it, and under what key.

    `workspace` is a number of bytes of GM that all the cores share as `core.workspace`.
    """

    def __init__(
        self, tiling: object, cores: int, key: Key | None = None, workspace: int = 0
    ) -> None:
        self._tiling = tiling
        self._cores = cores
        self._axes = key._axes if key else {}
        self._workspace = workspace
        caller = sys._getframe(1)
        self._site = caller.f_code.co_filename, caller.f_lineno


@dataclass(frozen=True)
class Decline:
    """A strategy's answer when the input is not for it. The next strategy is tried."""

    reason: str
    """What `opkit tile` shows."""


def require(condition: bool, message: str) -> None:
    """Refuse the input, with an `InputError`, unless the condition holds."""
    if not condition:
        raise InputError(message)
