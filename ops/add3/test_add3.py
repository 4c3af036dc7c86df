from math import inf, nan

from opkit.testing import Case

CASES = [
    Case("by_hand", x1=[1, 2, 3], x2=[10, 20, 30], const_bias=0.5).gives(y=[11.5, 22.5, 33.5]),
    Case("scalar", x1=(), x2=(), const_bias=1.0),
    Case("empty", x1=(3, 0), x2=(3, 0), const_bias=1.0),
    Case("odd_tail", x1=(7, 33), x2=(7, 33), const_bias=-2.5),
    Case("short_last_core", x1=(4097,), x2=(4097,), const_bias=3.0),
    Case("several_tiles", x1=(1_700_003,), x2=(1_700_003,), const_bias=3.0),
    Case("not_finite", x1=[inf, inf, nan, -inf], x2=[1, -inf, 1, 1], const_bias=1.0),
    Case("unequal_shapes", x1=(2, 3), x2=(3, 2), const_bias=0.0).is_refused("do not broadcast"),
]
