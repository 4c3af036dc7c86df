from opkit.testing import Case

CASES = [
    Case("by_hand", x=[[0, 1], [1, 1], [1, 0]], indices=[-1, 0]).gives(y=[[1, 0], [0, 1]]),
    Case("one_index", x=(4, 5, 6), indices=(), axis=1),
    Case("no_index", x=(4, 5), indices=(0, 2)),
    Case("embedding", x=(300, 384), indices=(2, 37)),
    Case("rows_past_ub", x=(3, 130_001), indices=(2,)).only("f16", "i8"),
    Case("short_rows", x=(7, 50, 3), indices=(41, 9), axis=1),
    Case("last_axis", x=(301, 70), indices=(33,), axis=-1),
    Case("few_columns", x=(500, 301), indices=(2,), axis=1),
    Case("table_past_ub", x=(130_001,), indices=(5001,)),
    Case("past_the_end", x=(3, 2), indices=[[0, 3]]).is_refused(
        "indices[0, 1] is 3, but must be from -3 to 2"
    ),
    Case("before_the_start", x=(3, 2), indices=[-3], axis=1).is_refused("is -3, but must be"),
    Case("empty_axis", x=(0, 2), indices=(1,)).is_refused("axis 0 of x is empty"),
    Case("no_such_axis", x=(3, 2), indices=(1,), axis=2).is_refused("from -2 to 1"),
    Case("rank_9", x=(1,) * 8, indices=(1, 1)).is_refused("rank 9"),
]
