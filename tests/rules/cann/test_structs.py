"""Rules on a C++ operator's tiling structs: where each fires, and its near misses."""

import pytest

from tests.cann_kernels import DEFINITION, KERNEL, KEYS, STRUCTS, TILING
from tests.editing import write

BINDING = "ASCENDC_TPL_TILING_STRUCT_SEL(cap::RowsTiling),"


def test_an_unbound_struct_that_overflows_gives_both_sizes_and_the_selection(templated):
    templated.edit(KEYS, BINDING, "")
    ignored = 'REGISTER_TILING_FOR_TILINGKEY("Mode == ROWS", cap::RowsTiling);'
    templated.edit(KERNEL, "CapRows<", f"{ignored} CapRows<")
    (finding,) = templated.findings()
    assert templated.found() == [
        ("tiling-struct-unbound", "error", *templated.at(TILING, "::RowsT"))
    ]
    assert finding.message == "the host writes RowsTiling (24 B), but the tiling buffer holds 16 B"
    assert templated.place(finding.related[0]) == templated.at(KEYS, "UI_LIST, ROWS")
    assert "ASCENDC_TPL_TILING_STRUCT_SEL(RowsTiling)" in finding.help


@pytest.mark.parametrize(
    ("fields", "severities"), [("int32_t rows;", ["warning"]), ("int64_t total;", [])]
)
def test_an_unbound_struct_that_fits_is_a_warning_unless_it_is_a_twin(
    templated, fields, severities
):
    templated.edit(KEYS, BINDING, "")
    templated.edit(STRUCTS, "int64_t rows, columns, tile;", fields)
    assert [finding.severity.value for finding in templated.findings()] == severities


def test_a_key_bound_to_another_struct_than_the_host_writes(templated):
    templated.edit(TILING, "(ROWS, 1)", "(FLAT, 1)")
    assert templated.found() == [
        ("tiling-struct-mismatch", "error", *templated.at(TILING, "::RowsT"))
    ]


def test_a_key_bound_to_another_struct_than_the_kernel_reads(templated):
    place = templated.edit(KERNEL, "STRUCT(cap::RowsTiling", "STRUCT(cap::FlatTiling")
    assert templated.found() == [("tiling-struct-mismatch", "warning", *place)]
    templated.edit(STRUCTS, "int64_t rows,", "FlatTiling flat; int64_t rows,")
    assert templated.found() == []


@pytest.mark.parametrize(("length", "severities"), [(1, []), (4, ["warning"]), (9, ["error"])])
def test_a_kernel_that_reads_past_its_default_struct(op, length, severities):
    op.edit(STRUCTS, "#pragma once", f"struct Rows {{ int64_t rows[{length}]; }};")
    op.edit(KERNEL, "Cap<true>", "GET_TILING_DATA_WITH_STRUCT(Rows, rows, tiling); Cap<true>")
    assert [f.severity.value for f in op.findings("tiling-struct-unbound")] == severities


def test_without_registration_every_branch_must_fetch(templated):
    templated.edit(KERNEL, "REGISTER_TILING_DEFAULT(cap::FlatTiling)", "REGISTER_NONE_TILING")
    assert templated.found() == []
    templated.edit(KERNEL, "GET_TILING_DATA_WITH_STRUCT(cap::RowsTiling, data, tiling);", "")
    place = templated.at(KERNEL, "Mode == ROWS")
    assert templated.found() == [("tiling-data-not-read", "warning", *place)]


def test_a_class_that_also_writes_a_struct_of_another_key(templated):
    second = "void Rows::More() { context_->GetTilingData<cap::FlatTiling>(); }\nuint64_t Rows::"
    place = templated.edit(TILING, "uint64_t Rows::", second)
    assert templated.found() == [("tiling-struct-mismatch", "error", *place)]


def test_a_host_that_writes_only_the_start_of_what_the_kernel_fetches(templated):
    templated.edit(STRUCTS, "int64_t rows,", "int64_t total, rows,")
    place = templated.edit(TILING, "Data<cap::RowsTiling>", "Data<cap::FlatTiling>")
    assert templated.found() == [("tiling-struct-mismatch", "error", *place)]


@pytest.mark.parametrize(
    "copy",
    [
        "data_.SaveToBuffer(raw->GetData(), 64);",
        "memcpy_s(raw->GetData(), 64, &data_, sizeof(data_));",
        "memcpy_s(raw->GetData(), 64, &data_, sizeof(cap::RowsTiling));",
        "cap::RowsTiling own; memcpy_s(raw->GetData(), 64, &own, sizeof(own));",
    ],
)
def test_a_struct_that_is_copied_into_the_raw_buffer(templated, copy):
    classes = "class Flat { cap::FlatTiling data_; }; class Rows { cap::RowsTiling data_; };"
    templated.edit(TILING, "void Flat::", f"{classes}\nvoid Flat::")
    code = f"auto raw = context->GetRawTilingData(); {copy}"
    place = templated.edit(TILING, "context->GetTilingData<cap::RowsTiling>();", code)
    assert templated.found() == []
    templated.edit(KEYS, BINDING, "")
    assert templated.found() == [("tiling-struct-unbound", "error", *place)]


def test_a_key_that_lacks_the_binding_of_its_fellows(op):
    op.edit(STRUCTS, "#pragma once", "struct Small { int32_t rows; };")
    registrations = """REGISTER_TILING_DEFAULT(SoftCapTilingData);
REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == 1", Small);"""
    branches = "if (TILING_KEY_IS(1)) { A(x); } else if (TILING_KEY_IS(2)) { %s }"
    body = f"{registrations}\nGET_TILING_DATA_WITH_STRUCT(Small, data, tiling);\n{branches}"
    op.edit(TILING, "context->GetTilingData<SoftCapTilingData>()", "Data()")
    assert op.with_body(body % "").found() == []
    op.with_body(body % "B(x);")
    assert op.found() == [("tiling-struct-unbound", "warning", *op.at(KERNEL, "GET_TILING"))]


def test_each_architecture_takes_the_default_struct_of_its_own_files(op):
    op.edit(DEFINITION, '"ascend910b");', '"ascend910b"); this->AICore().AddConfig("ascend950");')
    op.edit(KERNEL, "REGISTER_TILING_DEFAULT(SoftCapTilingData);", "")
    for folder, name in (("op_host", "Old"), ("op_host/arch35", "New")):
        code = f"struct {name} {{ int a; }}; REGISTER_TILING_DATA_CLASS(SoftCap, {name})"
        op.write({f"{folder}/data.cpp": code})
    assert [list(table.bound_names) for table in op.tables()] == [["Old"], ["New"]]


def test_without_registration_an_entry_with_no_branches_must_fetch(op):
    op.with_body("REGISTER_NONE_TILING; A(x);")
    assert len(op.findings("tiling-data-not-read")) == 1


@pytest.mark.parametrize(
    ("file", "use"),
    [(KEYS, "SEL(cap::Rows"), (KERNEL, "STRUCT(cap::Rows"), (KERNEL, "DEFAULT(cap::Flat")],
)
def test_a_struct_that_nothing_defines_is_unread(templated, file, use):
    templated.edit(file, use, f"{use}Lost")
    assert templated.unread() == [f"cannot find the struct {use[-4:]}LostTiling"]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (KERNEL, "DEFAULT(cap::FlatTiling", "DEFAULT(Ops::Base::EleBaseTilingData16B"),
        (STRUCTS, "int64_t rows,", "TCubeTiling cube; int64_t rows,"),
    ],
)
def test_a_struct_of_the_toolkits_is_noted(templated, file, old, new):
    templated.edit(file, old, new)
    assert [finding.rule for finding in templated.findings()] == ["tiling-unchecked"]


def test_a_struct_is_bound_in_a_header_beside_the_shared_tiling(op):
    rows = "struct Rows { int64_t rows[9]; }; REGISTER_TILING_DATA_CLASS(SoftCap_2, Rows)"
    write(op.root / "activation/common/op_host", {"common.h": "", "rows.h": rows})
    op.edit(TILING, "namespace optiling {", '#include "common.h"\nnamespace optiling {')
    op.edit(KERNEL, "REGISTER_TILING_DEFAULT(SoftCapTilingData);", "")
    op.edit(KERNEL, "Cap<true>", "GET_TILING_DATA_WITH_STRUCT(Rows, rows, tiling); Cap<true>")
    assert op.findings() == []
    assert op.dispatch()[2] == ("Rows", "Cap")
