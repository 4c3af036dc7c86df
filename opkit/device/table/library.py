"""The calls of Ascend C's library, beyond its functions, that only C++ kernels make."""

from opkit.device.table.rows import Flow, Instruction, on

_FLOATS, _F32, _TRUTHS = on("f16 f32"), on("f32"), on("f32 u8")
_MATRIX = "dst, a, work, rows, columns"
_FIGURES = "dst, sums, peaks, a, work, rows, columns"
_GRADIENT = "dst, a, b, work, rows, columns"
_SORT = "pairs, scores, indexes, repeats"
_I, _REDUCE, _MOVE = Instruction, Flow.REDUCE, Flow.MOVE

ROWS = (
    *(
        _I(f"{line}_{name}", f"{call}<{pattern}>", _MATRIX, meaning, dtypes, _REDUCE)
        for line, pattern in (("row", "AR"), ("column", "RA"))
        for name, call, meaning, dtypes in (
            ("mean", "ReduceMean", "a + b", _F32),
            ("product", "ReduceProd", "a * b", _F32),
            ("any", "ReduceAny", "maximum(a, b)", _TRUTHS),
            ("all", "ReduceAll", "minimum(a, b)", _TRUTHS),
        )
    ),
    _I("row_plain_sum", "Sum", _MATRIX, "a + b", _FLOATS, _REDUCE),
    _I("row_plain_mean", "Mean", _MATRIX, "a + b", _FLOATS, _REDUCE),
    _I("running_sum", "CumSum", f"{_MATRIX}, axis", "cumsum(a, axis)", _FLOATS, _REDUCE),
    _I("progression", "Arange", "dst, a, b, n", "a + b * lane", on("f16 f32 i16 i32", "i64")),
    _I(
        "select_by_bytes",
        "SelectWithBytesMask",
        "dst, a, b, mask, work, rows, columns",
        "where(mask == 0, a, b)",
        _FLOATS,
        Flow.SELECT,
    ),
    _I("softmax", "SoftMax", _FIGURES, "exp(a - peaks) / sums", _FLOATS, _REDUCE),
    _I("softmax_given", "SimpleSoftMax", _FIGURES, "the same, from given figures", _FLOATS),
    _I("softmax_part", "SoftmaxFlashV2", _FIGURES, "exp(a - peaks)", _FLOATS, _REDUCE),
    _I("softmax_grad", "SoftmaxGrad", _GRADIENT, "(a - sum(a * b)) * b", _FLOATS, _REDUCE),
    _I("sort_each", "Sort32", _SORT, "each 32, greatest first", _FLOATS, _MOVE),
    _I("sort", "Sort", f"{_SORT}, work", "all, greatest first", _FLOATS, _MOVE),
    _I("merge", "MrgSort", "pairs, lists, lengths", "2 to 4 sorted lists as one", _FLOATS, _MOVE),
    _I("unpair", "Extract", "scores, indexes, pairs, repeats", "pairs apart", _FLOATS, _MOVE),
)
