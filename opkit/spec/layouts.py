"""How a tensor's elements are arranged in memory."""

from __future__ import annotations

from enum import Enum

from opkit.spec.names import Names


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

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__

    @property
    def is_plain(self) -> bool:
        """Whether the stored array is the logical one, with no split or padded axis."""
        return not self.name.startswith("FRACTAL") and "C0" not in self.name


_OTHER_SPELLINGS = {
    Layout.ND: ("DefaultFormat",),
    Layout.NC1HWC0: ("5HD",),
    Layout.FRACTAL_Z: ("FracZ",),
    Layout.FRACTAL_NZ: ("NZ", "FracNZ"),
}
LAYOUTS = Names(
    "layout", {layout: (f"FORMAT_{layout}", *_OTHER_SPELLINGS.get(layout, ())) for layout in Layout}
)
