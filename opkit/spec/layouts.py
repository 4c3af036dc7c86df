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
