from opkit.testing import Case

INF = float("inf")

CASES = [
    Case("by_hand", x=[[7, 7, 7, 7], [0, -INF, 0, -INF]]).gives(y=[[0.25] * 4, [0.5, 0, 0.5, 0]]),
    Case("first_axis", x=[[1, 900], [1, -900]], axis=0).gives(y=[[0.5, 1], [0.5, 0]]),
    Case("empty", x=(3, 0)),
    Case("short_rows", x=(5001, 3)),
    Case("whole_blocks", x=(70, 128)),
    Case("odd_rows", x=(9, 31, 37)).with_large_values(),
    Case("rows_past_ub", x=(2, 50_001)),
    Case("masked_start", x=[-INF] * 20_000 + [0, 0]).gives(y=[0] * 20_000 + [0.5, 0.5]),
    Case("masked_end", x=[0, 0] + [-INF] * 20_000).gives(y=[0.5, 0.5] + [0] * 20_000),
    Case("small_planes", x=(301, 5, 7), axis=1),
    Case("wide_planes", x=(2, 5, 3001), axis=1),
    Case("columns_past_ub", x=(601, 70), axis=0),
    Case("few_long_columns", x=(2, 7001, 3), axis=-2),
    Case("no_such_axis", x=(2, 3), axis=2).is_refused("from -2 to 1"),
]
