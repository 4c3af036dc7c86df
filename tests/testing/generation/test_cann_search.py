"""Generation for an Ascend C operator whose tiling structs need arguments of unlike forms."""

from tests.cpp_operators import SHIFT
from tests.editing import edit, write
from tests.sharing import share_the_cache

TALL = """\
    auto* bias = context->GetOptionalInputShape(1);
    if (shape.GetDimNum() == 4 && bias && bias->GetStorageShape() == gert::Shape({shape[2]})) {
        context->GetTilingData<TallTiling>()->rows = shape[0];
        context->SetBlockDim(1);
        context->SetTilingKey(GET_TPL_TILING_KEY(40));
        return ge::GRAPH_SUCCESS;
    }
"""
SELECTION = """ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(MODE, ASCENDC_TPL_UI_LIST, 40),
                         ASCENDC_TPL_TILING_STRUCT_SEL(TallTiling)),
"""


def test_a_struct_that_needs_another_rank_and_axis_is_reached(
    tmp_path, tmp_path_factory, monkeypatch, cli
):
    share_the_cache(tmp_path_factory, monkeypatch)
    folder = write(tmp_path, SHIFT) / "math/shift"
    check = "    OP_CHECK_IF(shape.GetDimNum() != 2,"
    edit(folder / "op_host/shift_tiling.cpp", check, TALL + check)
    keys = folder / "op_kernel/shift_tiling.h"
    edit(keys, "ASCENDC_TPL_SEL(", "struct TallTiling { int64_t rows; };\n" + SELECTION)
    edit(folder / "op_kernel/shift.cpp", "    GET_TILING", "    return;\n    GET_TILING")
    done = cli("test", folder, "--no-golden", "-k", "key3", "--format", "json")
    assert [(case["key"], len(case["shape"])) for case in done.json["cases"]] == [(3, 4)]
