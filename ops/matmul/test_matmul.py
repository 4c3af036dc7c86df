from opkit.testing import Case

CASES = [
    Case("by_hand", x1=[[1, 2, 3], [4, 5, 6]], x2=[[1, 0], [0, 1], [2, -1]], bias=[10, 20]).gives(
        y=[[17, 19], [26, 19]]
    ),
    Case("offset", x1=[[-128, 127]], x2=[[127], [-128]], offset_x=127)
    .only("i8")
    .gives(y=[[-32_385]]),
    Case("least_offset", x1=(33, 70), x2=(70, 50), bias=(50,), offset_x=-128).only("i8"),
    Case("greatest_offset", x1=(5, 2100), x2=(2100, 7), offset_x=255).only("i8"),
    Case("zero_offset_w", x1=(2, 3), x2=(3, 4), offset_w=[0, 0, 0, 0]),
    Case("transposed_x1", x1=(70, 41), x2=(70, 50), transpose_x1=True),
    Case("transposed_x2", x1=(41, 70), x2=(50, 70), bias=(50,), transpose_x2=True),
    Case("transposed_both", x1=(2, 23, 41), x2=(50, 23), transpose_x1=True, transpose_x2=True),
    Case("broadcast", x1=(2, 1, 5, 17), x2=(3, 17, 4), bias=(4,)),
    Case("shared_x2", x1=(3, 2, 5, 17), x2=(17, 4)),
    Case("many_tiles", x1=(259, 270), x2=(270, 261), bias=(261,))
    .only("f16", "bf16", "f32", "i8")
    .on_cores(2),
    Case(
        "deep_transposed", x1=(700, 140), x2=(250, 700), transpose_x1=True, transpose_x2=True
    ).only("f16", "f32", "i8"),
    Case("many_steps", x1=(59, 70), x2=(70, 61), bias=(61,)).only("i32").on_cores(2),
    Case("wide_i32", x1=(2, 110, 19), x2=(19, 123), bias=(123,)).only("i32").on_cores(2),
    Case(
        "wide_transposed", x1=(2, 19, 110), x2=(2, 123, 19), transpose_x1=True, transpose_x2=True
    ).only("i32"),
    Case("small_matrices", x1=(2, 301, 3, 5), x2=(301, 5, 7), bias=(7,)).only(y="ND"),
    Case("small_transposed", x1=(5, 3), x2=(40, 2, 5), transpose_x1=True, transpose_x2=True),
    Case("long_dot_products", x1=(3, 1, 2001), x2=(3, 2001, 2)).on_cores(2),
    Case("no_k", x1=(3, 0), x2=(0, 5)),
    Case("bias_alone", x1=(3, 0), x2=(0, 5), bias=(5,)),
    Case("no_batch", x1=(0, 3, 4), x2=(1, 4, 5)),
    Case("dot", x1=(37,), x2=(37,)).only(y="ND"),
    Case("row_vector", x1=(37,), x2=(2, 37, 5), transpose_x1=True).only(y="ND"),
    Case("column_vector", x1=(2, 5, 37), x2=(37,), bias=(1,)).only(y="ND"),
    Case("rows_past_one_copy", x1=(2, 65_601), x2=(65_601, 2)).only("f16"),
    Case("other_k", x1=(2, 3), x2=(4, 5)).is_refused("K is 3 in x1"),
    Case("other_batches", x1=(2, 3, 4), x2=(3, 4, 5)).is_refused("do not broadcast"),
    Case("other_bias", x1=(2, 3), x2=(3, 4), bias=(2,)).is_refused("bias has shape"),
    Case("scalar", x1=(), x2=(3,)).only(y="ND").is_refused("at least one axis"),
    Case("offset_w", x1=(2, 3), x2=(3, 2), offset_w=[0, 1]).is_refused("only zeros"),
    Case("float_offset", x1=(2, 3), x2=(3, 2), offset_x=1).only("f16").is_refused("only i8"),
    Case("wide_offset", x1=(2, 3), x2=(3, 2), offset_x=256).only("i8").is_refused("-128 to 255"),
]
