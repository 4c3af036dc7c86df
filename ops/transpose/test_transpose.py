from opkit.testing import Case

CASES = [
    Case("by_hand", x=[[1, 0, 1], [0, 0, 1]], perm=[1, 0]).gives(y=[[1, 0], [0, 0], [1, 1]]),
    Case("scalar", x=(), perm=[]),
    Case("empty", x=(2, 0, 3), perm=[2, 0, 1]),
    Case("matrix", x=(301, 203), perm=[1, 0]),
    Case("long_rows_kept", x=(5, 17, 601), perm=[1, 0, 2]),
    Case("rows_past_ub", x=(2, 3, 130_001), perm=[1, 0, 2]).only("f16", "i8"),
    Case("short_rows_kept", x=(61, 67, 3), perm=[1, 0, 2]),
    Case("heads", x=(2, 130, 12, 32), perm=[0, 2, 1, 3]),
    Case("to_nhwc", x=(2, 3, 56, 57), perm=[0, 2, 3, 1]),
    Case("to_nchw", x=(2, 56, 57, 3), perm=[0, -1, 1, 2]),
    Case("tiny_extents", x=(3, 4, 2, 5, 3, 4, 5, 3), perm=[7, 6, 5, 4, 3, 2, 1, 0]),
    Case("huge_strides", x=(3, 2**32, 2), perm=[2, 1, 0]).tiling_only(),
    Case("too_few_axes", x=(2, 3), perm=[0]).is_refused("perm has 1 axes, but x has rank 2"),
    Case("axis_twice", x=(2, 3), perm=[1, -1]).is_refused("axis 1 twice"),
    Case("no_such_axis", x=(2, 3), perm=[0, 2]).is_refused("is 2, but must be from -2 to 1"),
]
