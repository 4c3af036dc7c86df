"""The layouts that tiling and kernels can name. They are compile-time constants."""

from opkit.spec import layouts
from opkit.spec.layouts import Layout

ND = Layout.ND
NCHW = Layout.NCHW
NHWC = Layout.NHWC
NC1HWC0 = Layout.NC1HWC0
FRACTAL_NZ = Layout.FRACTAL_NZ

FRACTAL_ROWS: int = layouts.FRACTAL_ROWS
"""16: the rows of one fractal of FRACTAL_NZ."""
