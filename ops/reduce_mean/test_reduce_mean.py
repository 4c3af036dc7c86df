from opkit.testing import Case

CASES = [
    Case("by_hand", x=[[1, 2, 3], [4, 5, -6]], axes=[-1]).gives(y=[2, 1]),
    Case("all_axes", x=[[1, 2], [3, 6]], keep_dims=True).gives(y=[[3]]),
    Case("sum_past_f16", x=[49_152] * 4).gives(y=49_152),
    Case("scalar", x=()),
    Case("no_results", x=(0, 4), axes=[1]),
    Case("mean_of_nothing", x=(2, 0), axes=[1]).gives(y=[float("nan")] * 2),
    Case("short_rows", x=(5001, 3), axes=[1]),
    Case("rows_past_ub", x=(2, 50_001), axes=[1]),
    Case("columns_past_ub", x=(601, 70), axes=[0]),
    Case("few_long_columns", x=(2, 7001, 3), axes=[1], keep_dims=True),
    Case("channels", x=(9, 31, 7, 7), axes=[0, 2, 3]),
    Case("every_other_axis", x=(3, 2, 5, 2, 7, 2, 3, 4), axes=[6, 0, -4, 2]),
    Case("repeated_axis", x=(2, 3), axes=[1, -1]).is_refused("axis 1 twice"),
    Case("no_such_axis", x=(2, 3), axes=[2]).is_refused("from -2 to 1"),
]
