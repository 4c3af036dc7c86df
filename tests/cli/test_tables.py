"""`opkit build` and `opkit list` on operators that are not packages."""

import json
from pathlib import Path

import pytest

from tests import mindspore_operator
from tests.editing import edit, line_of, write
from tests.repositories import add_operator, misread_attribute, tiling_of

KEY_HEADER = """\
ASCENDC_TPL_ARGS_DECL(SoftCap,
    ASCENDC_TPL_UINT_DECL(SCHEDULING_STRATEGY, 4, ASCENDC_TPL_UI_LIST, 7, 3, 5),
    ASCENDC_TPL_UINT_DECL(ELEMENTS_IN_A_REGISTER, 8, ASCENDC_TPL_UI_RANGE, 1, 1, {widths}),
    ASCENDC_TPL_BOOL_DECL(HAS_A_BIAS_TO_BROADCAST, 0, 1));
ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_UINT_SEL(SCHEDULING_STRATEGY, ASCENDC_TPL_UI_LIST, 7, 3),
        ASCENDC_TPL_UINT_SEL(ELEMENTS_IN_A_REGISTER, ASCENDC_TPL_UI_RANGE, 1, 1, {widths}),
        ASCENDC_TPL_BOOL_SEL(HAS_A_BIAS_TO_BROADCAST, 0, 1)));
"""
KERNEL = """\
#include "soft_cap_tiling_data.h"
#include "soft_cap_tiling_key.h"

template <int Strategy, int Width, bool WithBias>
__global__ __aicore__ void soft_cap(GM_ADDR x, GM_ADDR b, GM_ADDR y, GM_ADDR w, GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(SoftCapTilingData);
    GET_TILING_DATA(data, tiling);
    Cap<Strategy, Width, WithBias>(x, b, y, data);
}
"""
BIASED = 1 | 2 << 4 | 1 << 12  # the second strategy, the third width, and a bias


def with_template_keys(root, widths=4):
    operator = add_operator(root)
    header = KEY_HEADER.format(widths=widths)
    write(operator / "op_kernel", {"soft_cap_tiling_key.h": header, "soft_cap.cpp": KERNEL})
    edit(tiling_of(operator), "SetTilingKey(2)", f"SetTilingKey({BIASED})")
    return operator


def written():
    return sorted(file.as_posix() for file in Path("build").rglob("*.json"))


def test_a_table_has_each_key_with_its_struct_and_socs(tmp_path, cli):
    add_operator(tmp_path)
    done = cli("build", "--format", "json")
    (table,) = done.json["ops"]
    assert [(key["key"], key["struct"], key["socs"]) for key in table["keys"]] == [
        (1, "SoftCapTilingData", ["ascend910b"]),
        (2, "SoftCapTilingData", ["ascend910b"]),
    ]
    assert [each["tensors"]["x"]["dtype"] for each in table["signatures"]] == ["f16", "f32"]
    assert (table["structs"][0]["size"], table["tiling_capacity"]) == (24, 32)
    assert json.loads(Path("build/soft_cap.dispatch.json").read_text())["ops"] == [table]


def test_several_builds_are_one_entry(tmp_path, cli):
    operator = add_operator(tmp_path)
    config = 'this->AICore().AddConfig("ascend910b");'
    edit(operator / "op_host/soft_cap_def.cpp", config, config + config.replace("910b", "310p"))
    kernel = operator / "op_kernel/soft_cap.cpp"
    branch = "#if __CCE_AICORE__ == 200\n    if (TILING_KEY_IS(9)) { Old(x); }\n#endif\n"
    edit(kernel, "    if (TILING_KEY_IS(1))", branch + "    if (TILING_KEY_IS(1))")
    (table,) = cli("build", "--format", "json").json["ops"]
    both = ["ascend910b", "ascend310p"]
    assert {key["key"]: key["socs"] for key in table["keys"]} == {1: both, 2: both, 9: both[1:]}
    assert "ascend310p · 3 keys" in cli("build").out


def test_only_an_error_in_the_table_withholds_its_file(tmp_path, cli):
    operator = add_operator(tmp_path)
    misread_attribute(operator)
    done = cli("build")
    assert (done.code, written()) == (0, ["build/soft_cap.dispatch.json"])
    assert "1 error outside the tables" in done.out
    edit(tiling_of(operator), "SetTilingKey(2)", "SetTilingKey(3)")
    done = cli("build", "--out", "other", "--format", "json")
    assert (done.code, Path("other").exists(), len(done.json["ops"])) == (1, False, 1)
    assert [finding["rule"] for finding in done.json["findings"]] == ["tiling-key-unhandled"]


def test_namesakes_never_share_a_file(tmp_path, cli):
    for folder in ("activation", "norm", "experimental/activation"):
        add_operator(tmp_path, f"{folder}/soft_cap")
    dynamic = mindspore_operator.TEXT.replace(".fusion_type(", ".dynamic_shape(True).fusion_type(")
    write(tmp_path, {"tbe/blend.py": mindspore_operator.TEXT + dynamic})
    assert cli("build").code == 0
    assert written() == [
        "build/Blend.2.dispatch.json",
        "build/Blend.dispatch.json",
        "build/activation/soft_cap/soft_cap.dispatch.json",
        "build/experimental/soft_cap.dispatch.json",
        "build/norm/soft_cap/soft_cap.dispatch.json",
    ]


def test_a_registered_name_cannot_lead_out_of_the_folder(tmp_path, cli):
    write(tmp_path, {"a.py": mindspore_operator.TEXT.replace('"Blend"', '"../Blend"')})
    cli("build")
    assert written() == ["build/___Blend.dispatch.json"]


@pytest.mark.parametrize("widths", [4, 200])
@pytest.mark.parametrize("command", [["list"], ["build"], ["build", "--full"]])
def test_wide_and_long_tables_fit_in_80_columns(command, widths, tmp_path, cli):
    with_template_keys(tmp_path, widths)
    done = cli(*command)
    lines = done.out.splitlines()
    assert done.code == 0
    assert max(map(len, lines)) <= 80
    assert len(lines) > 4 * widths if "--full" in command else len(lines) < 40


@pytest.mark.parametrize("spelling", [str(BIASED), hex(BIASED), f"{BIASED}UL"])
def test_a_key_is_explained_and_nothing_is_written(spelling, tmp_path, cli):
    header = with_template_keys(tmp_path) / "op_kernel/soft_cap_tiling_key.h"
    done = cli("build", "--key", spelling, "--format", "json")
    (key,) = done.json["ops"][0]["keys"]
    assert (done.code, key["key"], key["struct"]) == (0, BIASED, "SoftCapTilingData")
    assert list(key["axes"].values()) == [3, 3, True]
    assert [place["line"] for place in key["selected_at"]] == [line_of(header, "ARGS_SEL")]
    assert "SoftCapTilingData (24 B)" in cli("build", "--key", spelling).out
    assert not Path("build").exists()


def test_a_declared_key_that_is_not_selected_is_decoded(tmp_path, cli):
    with_template_keys(tmp_path)
    done = cli("build", "--key", 2)
    assert done.code == 1
    assert "SCHEDULING_STRATEGY      5" in done.out
    assert "declared, but not selected" in done.out


def test_a_key_is_looked_for_in_every_operator(tmp_path, cli):
    with_template_keys(tmp_path)
    add_operator(tmp_path, "norm/hard_cap")
    found = {key: cli("build", "--key", key, "--format", "json").json["ops"] for key in (1, 2)}
    assert [each["op"] for each in found[1]] == ["soft_cap", "hard_cap"]
    assert [each["op"] for each in found[2]] == ["hard_cap"]


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("3", "3 is not a key of soft_cap"),
        (str(BIASED | 1 << 40), "is not a key of"),
        ("ninety", "as 97 or 0x61"),
        ("0xffffffffffffffff", "undeclared value"),
    ],
)
def test_what_is_no_key_is_refused(key, words, tmp_path, cli):
    with_template_keys(tmp_path)
    done = cli("build", "--key", key)
    assert done.code == 2
    assert words in done.err


def test_a_list_gives_kinds_dtypes_and_socs(tmp_path, cli):
    operator = add_operator(tmp_path)
    write(operator, {"op_host/config/ascend910b/soft_cap_binary.json": "{"})
    write(tmp_path, {"blend.py": mindspore_operator.TEXT})
    done = cli("list", "--format", "json")
    assert done.code == 0
    assert [(op["op"], op["kind"], op["dtypes"], op["socs"]) for op in done.json["ops"]] == [
        ("Blend", "mindspore", ["f16", "f32"], ["ascend"]),
        ("soft_cap", "cann", ["f16", "f32"], ["ascend910b"]),
    ]
