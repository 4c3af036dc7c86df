from math import inf, nan

from opkit.testing import Case

CASES = [
    Case("cut", x=[2.9999, -2.9999, 0.5]).only("f32", y="i8").gives(y=[2, -2, 0]),
    Case("saturated", x=[300, -inf, nan]).only("f32", y="u8").gives(y=[255, 0, 0]),
    Case("ties_to_even", x=[2049, 2051]).only("i64", y="f16").gives(y=[2048, 2052]),
    Case("wide", x=[2**53 + 1, -(2**63)]).only("i64"),
    Case("truth", x=[0, -0.0, 0.25, nan]).only("f16", y="bool").gives(y=[False, False, True, True]),
]
