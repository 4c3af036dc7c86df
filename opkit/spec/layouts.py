"""How a tensor's elements are arranged in memory."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache
from math import prod

from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError, UnsupportedError
from opkit.spec.names import Names
from opkit.spec.socs import MAX_RANK
from opkit.spec.words import dimensions

Shape = tuple[int, ...]
FRACTAL_ROWS = 16


class Layout(Enum):
    # The values are the vendor's codes.
    ND = 2
    NCHW = 0
    NHWC = 1
    NC1HWC0 = 3
    FRACTAL_Z = 4
    HWCN = 16
    NDHWC = 27
    FRACTAL_NZ = 29
    NCDHW = 30
    DHWCN = 31
    NDC1HWC0 = 32
    FRACTAL_Z_3D = 33
    NCL = 47
    # Rare ones, which operators may still register.
    NC1C0HWPAD = 5
    NHWC1C0 = 6
    FSR_NCHW = 7
    FRACTAL_DECONV = 8
    C1HWNC0 = 9
    FRACTAL_DECONV_TRANSPOSE = 10
    FRACTAL_DECONV_SP_STRIDE_TRANS = 11
    NC1HWC0_C04 = 12
    FRACTAL_Z_C04 = 13
    CHWN = 14
    FRACTAL_DECONV_SP_STRIDE8_TRANS = 15
    NC1KHKWHWC0 = 17
    BN_WEIGHT = 18
    FILTER_HWCK = 19
    HASHTABLE_LOOKUP_LOOKUPS = 20
    HASHTABLE_LOOKUP_KEYS = 21
    HASHTABLE_LOOKUP_VALUE = 22
    HASHTABLE_LOOKUP_OUTPUT = 23
    HASHTABLE_LOOKUP_HITS = 24
    C1HWNCoC0 = 25
    MD = 26
    FRACTAL_ZZ = 28
    CN = 34
    NC = 35
    DHWNC = 36
    FRACTAL_Z_3D_TRANSPOSE = 37
    FRACTAL_ZN_LSTM = 38
    FRACTAL_Z_G = 39
    RESERVED = 40
    ALL = 41
    NULL = 42
    ND_RNN_BIAS = 43
    FRACTAL_ZN_RNN = 44
    NYUV = 45
    NYUV_A = 46
    FRACTAL_Z_WINO = 48
    C1HWC0 = 49
    FRACTAL_NZ_C0_16 = 50
    FRACTAL_NZ_C0_32 = 51
    FRACTAL_NZ_C0_2 = 52
    FRACTAL_NZ_C0_4 = 53
    FRACTAL_NZ_C0_8 = 54

    __hash__ = object.__hash__  # as for DType

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__

    @cached_property
    def is_plain(self) -> bool:
        """Whether the stored array is the logical one, with no split or padded axis."""
        return not self.name.startswith("FRACTAL") and "C0" not in self.name

    @property
    def origin(self) -> Layout:
        """The layout of the logical array."""
        return {Layout.NC1HWC0: Layout.NCHW, Layout.FRACTAL_NZ: Layout.ND}.get(self, self)

    @cached_property
    def ranks(self) -> range:
        """The ranks of the logical arrays that it holds. Empty if opkit cannot convert to it."""
        return range(MAX_RANK + 1) if self.is_plain else _RANKS.get(self, range(0))


# FRACTAL_NZ adds two axes, and the stored shape too must fit the greatest rank.
_RANKS = {Layout.NC1HWC0: range(2, 5), Layout.FRACTAL_NZ: range(2, MAX_RANK - 1)}
_OTHER_SPELLINGS = {
    Layout.ND: ("DefaultFormat",),
    Layout.NC1HWC0: ("5HD",),
    Layout.FRACTAL_Z: ("FracZ",),
    Layout.FRACTAL_NZ: ("NZ", "FracNZ"),
}
LAYOUTS = Names(
    "layout", {layout: (f"FORMAT_{layout}", *_OTHER_SPELLINGS.get(layout, ())) for layout in Layout}
)


def default_c0(dtype: DType) -> int:
    """C0, the last extent of NC1HWC0 and FRACTAL_NZ: 32 for 1-byte types, 4 for 8-byte, else 16."""
    return 32 if dtype.size == 1 else 4 if dtype.size == 8 else 16


@dataclass(frozen=True)
class Storage:
    """Where the elements of a logical array lie in GM: it is padded, split, then transposed."""

    layout: Layout
    shape: Shape
    """The logical one."""
    whole: Shape
    """With an extent of 1 for each axis that the layout has and the array lacks."""
    padded: Shape
    split: Shape
    order: Shape
    """The axes of `split`, as they are stored."""

    @property
    def stored_shape(self) -> Shape:
        return self.shape if self.layout.is_plain else tuple(self.split[n] for n in self.order)

    @property
    def size(self) -> int:
        """The stored elements, padding included."""
        return prod(self.padded)

    def index(self, position: Shape) -> int:
        """How many stored elements come before the one at a logical position."""
        flat = _flat(position + (0,) * (len(self.whole) - len(position)), self.padded)
        parts = [flat // prod(self.split[axis + 1 :]) % self.split[axis] for axis in self.order]
        return _flat(tuple(parts), self.stored_shape)


def _flat(position: Shape, shape: Shape) -> int:
    return sum(index * prod(shape[axis + 1 :]) for axis, index in enumerate(position))


@lru_cache(maxsize=256)  # one call asks several times for each tensor
def storage_of(
    name: str, shape: Shape, dtype: DType, layout: Layout, c0: int | None = None
) -> Storage:
    """How a tensor is stored. Raises InputError if the layout cannot hold it."""
    if layout.is_plain:
        return Storage(layout, shape, shape, shape, shape, tuple(range(len(shape))))
    require_convertible(name, layout)
    if len(shape) not in layout.ranks:
        raise InputError(
            f"{name} has rank {len(shape)} ({dimensions(shape)}), "
            f"but {layout} holds rank {layout.ranks[0]} to {layout.ranks[-1]}"
        )
    storage = _blocked(shape, layout, c0 or default_c0(dtype))
    if (size := storage.size * dtype.size) > DType.i64.limits[1]:
        raise InputError(f"{name} would take {size:,} B in {layout}, which no address can reach")
    return storage


def _blocked(shape: Shape, layout: Layout, c0: int) -> Storage:
    if layout is Layout.NC1HWC0:
        n, c, h, w = whole = (*shape, 1, 1)[:4]
        c1 = -(-c // c0)
        return Storage(layout, shape, whole, (n, c1 * c0, h, w), (n, c1, c0, h, w), (0, 1, 3, 4, 2))
    *batch, m, n = shape
    m1, n1, first = -(-m // FRACTAL_ROWS), -(-n // c0), len(batch)
    padded, split = (*batch, m1 * FRACTAL_ROWS, n1 * c0), (*batch, m1, FRACTAL_ROWS, n1, c0)
    order = (*range(first), first + 2, first, first + 1, first + 3)
    return Storage(layout, shape, shape, padded, split, order)


def unpadded_shape(name: str, stored: Shape, layout: Layout) -> Shape:
    """The logical shape that would fill a stored one and leave no padding."""
    match layout, stored:
        case Layout.NC1HWC0, (n, c1, h, w, c0):
            return n, c1 * c0, h, w
        case Layout.FRACTAL_NZ, (*batch, n1, m1, m0, c0):
            return *batch, m1 * m0, n1 * c0
    raise InputError(f"{name} cannot be stored in {layout} as {dimensions(stored)}")


def require_convertible(name: str, layout: Layout) -> None:
    if not layout.ranks:
        raise UnsupportedError(f"{name} is stored as {layout}, which opkit cannot convert to")
