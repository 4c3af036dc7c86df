from opkit.testing import Case

CASES = [
    Case("by_hand", x=[[[[1, 0], [1, 1]]]]).only(x="NHWC").gives(y=[[[[1, 1]], [[0, 1]]]]),
    Case("empty", x=(2, 0, 3)),
    Case("no_padding", x=(2, 32, 16, 32)),
    Case("three_channels", x=(2, 3, 37, 41)),
    Case("tails", x=(3, 35, 19, 33)),
    Case("matrix", x=(301, 203)),
    Case("vector", x=(5,)).is_refused("rank 1"),
    Case("rank_5_image", x=(1, 2, 3, 4, 5)).only(x="NCHW").is_refused("rank 2 to 4"),
]
