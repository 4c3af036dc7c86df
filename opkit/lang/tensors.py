"""A kernel's handles on memory. Each is an address and a dtype, as in Ascend C: it has no shape.

`x[k:]` starts `k` elements further on, and `x.dtype` is a compile-time constant.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from opkit.device import scalars
from opkit.device.core import AiCore, whole
from opkit.device.memory import Region, View
from opkit.lang.sites import here
from opkit.spec.dtypes import DType

T = TypeVar("T", bound="_Memory")


class _Memory(View):
    __slots__ = ("_core",)
    dtype: DType

    def __init__(self, core: AiCore, region: Region, offset: int, dtype: DType, lease: int) -> None:
        self._core = core
        self.region = region
        self.offset = offset
        self.dtype = dtype
        self.lease = lease

    def __getitem__(self: T, elements: slice) -> T:
        if type(elements) is not slice:
            raise TypeError(
                "write x.get(i) for one element, or x[i:] for a tensor that starts there"
            )
        if elements.stop is not None or elements.step is not None:
            raise TypeError("write x[start:], and give the length to the instruction")
        return self._at(elements.start or 0)

    def _at(self: T, element: int) -> T:
        if type(element) is not int:
            element = whole(element, "an index")
        offset = self.offset + element * self.dtype.size
        return type(self)(self._core, self.region, offset, self.dtype, self.lease)

    def view(self: T, dtype: DType) -> T:
        """The same bytes as another dtype."""
        return type(self)(self._core, self.region, self.offset, dtype, self.lease)

    def get(self, element: int) -> Any:
        """Read one element on the scalar unit."""
        return scalars.get_value(here(self._core), self._at(element))

    def set(self, element: int, value: float) -> None:
        """Write one element on the scalar unit. In GM it goes through a 64-byte cache line."""
        scalars.set_value(here(self._core), self._at(element), value)

    def __repr__(self) -> str:
        """Show the contents, for `print` and debuggers. Looking is not an access."""
        data = self.region.data[max(self.offset, 0) :]
        values = data[: len(data) // self.dtype.size * self.dtype.size].view(self.dtype.numpy)
        return f"<{self.dtype} from byte {self.offset} of {self.region.name}: {values}>"


class Global(_Memory):
    """A tensor in GM, which every core sees."""

    __slots__ = ()


class Local(_Memory):
    """A buffer in one core's UB, or in a cube core's L1, L0 or bias table."""

    __slots__ = ()


if not TYPE_CHECKING:
    # One class at run time, since Python reads attributes faster where a type never varies.
    # It is the region that decides what an instruction may do with a tensor.
    Global = Local = _Memory
