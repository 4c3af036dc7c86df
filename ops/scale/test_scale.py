from opkit.testing import Case

CASES = [
    Case("by_hand", x=[[1, 2], [3, 4]], scale=[2, -1], bias=[0.5, 1]).gives(
        y=[[2.5, -1], [6.5, -3]]
    ),
    Case("no_bias", x=(3, 5, 7), scale=(5,)),
    Case("empty", x=(2, 0, 3), scale=(0,), bias=(0,)),
    Case("many_rows", x=(9001, 3), scale=(3,), bias=(3,)),
    Case("many_channels", x=(2, 20_011), scale=(20_011,), bias=(20_011,)),
    Case("small_planes", x=(3, 300, 7, 7), scale=(300,), bias=(300,)),
    Case("large_planes", x=(5, 31, 47, 47), scale=(31,), bias=(31,)),
    Case("planes_of_whole_blocks", x=(3, 23, 2080), scale=(23,), bias=(23,)).only(x="ND"),
    Case("planes_past_ub", x=(1, 2, 70_001), scale=(2,)).only(x="ND"),
    Case("blocks_past_ub", x=(2, 17, 5001), scale=(17,), bias=(17,)).only(x="NC1HWC0"),
    Case("wrong_channels", x=(2, 3), scale=(2,)).is_refused("scale has shape"),
    Case("rank_1", x=(3,), scale=(3,)).is_refused("rank 2 to 4"),
]
