from opkit.testing import Case

CASES = [
    Case("by_hand", x=[[1, 2, 3], [4, 5, -6]], axes=[-1]).gives(y=[6, 3]),
    Case("all_axes", x=[[1, 2], [3, 6]], keep_dims=True).gives(y=[[12]]),
    Case("sum_of_nothing", x=(2, 0), axes=[1]).gives(y=[0, 0]),
    Case("rows_past_ub", x=(2, 50_001), axes=[1]),
    Case("channels", x=(9, 31, 7, 7), axes=[0, 2, 3]),
    Case("no_such_axis", x=(2, 3), axes=[2]).is_refused("from -2 to 1"),
]
