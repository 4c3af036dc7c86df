"""The layouts that tiling and kernels can name. They are compile-time constants.

`ND`, `NCHW`, `NHWC`, `NC1HWC0` and `FRACTAL_NZ` have the type `Layout`, and `default_c0(dtype)`
gives the last extent of the two stored ones.
"""

from opkit.spec import layouts
from opkit.spec.layouts import Layout

ND = Layout.ND
NCHW = Layout.NCHW
NHWC = Layout.NHWC
NC1HWC0 = Layout.NC1HWC0
FRACTAL_NZ = Layout.FRACTAL_NZ

FRACTAL_ROWS: int = layouts.FRACTAL_ROWS
"""16: the rows of one fractal of FRACTAL_NZ."""
