from opkit.testing import Case

FAR = [[1_000_000 + step * step % 7 / 8 for step in range(length)] for length in (37, 20_001)]

CASES = [
    Case(
        "by_hand", x=[[1, 5], [4, 3]], gamma=[2, 3], beta=[0, 1], epsilon=0.0, statistics=True
    ).gives(y=[[-2, 4], [2, -2]], mean=[[3], [3.5]], rstd=[[0.5], [2]]),
    Case("constant_row", x=[[999] * 7]).gives(y=[[0] * 7]),
    Case("no_rows", x=(0, 4), gamma=(4,), statistics=True),
    Case("short_rows", x=(5001, 3), gamma=(3,), beta=(3,), statistics=True),
    Case("whole_blocks", x=(2, 20, 256), gamma=(256,), beta=(256,)),
    Case("two_axes", x=(301, 5, 7), beta=(5, 7), axis=1, statistics=True),
    Case("rows_past_ub", x=(2, 50_001), gamma=(50_001,), beta=(50_001,), statistics=True),
    Case("large_mean", x=FAR[0], statistics=True).only("f32"),
    Case("large_mean_past_ub", x=FAR[1], statistics=True).only("f32"),
    Case("wrong_gamma", x=(2, 3), gamma=(2,)).is_refused("gamma has shape"),
    Case("empty_rows", x=(2, 0)).is_refused("nothing to normalise"),
    Case("negative_epsilon", x=(2, 3), epsilon=-1.0).is_refused("0 or more"),
]
