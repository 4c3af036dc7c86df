"""Static rules on packages: a fault that fires at its line, and a near miss that stays quiet."""

import shutil

import pytest

from tests.editing import edit, line_of

ROWS_PLAN = 'Key(mode="rows", address=64)'
LARGER = "@struct\nclass Larger:\n    first: ShortTiling\n    second: ShortTiling\n\n\ndef is_huge"
SECOND = '[[signatures]]\n{}x = "{}"\nseq_lengths = "i32"\ny = "{}"\n\n[[signatures]]'


def case(rule, file, old, fault, near_miss, at=None):
    """`at` is the file and the words where the finding belongs, if not where the change is."""
    return pytest.param(rule, file, old, fault, near_miss, at, id=f"{rule}:{fault[:40]}")


CASES = [
    case(
        "syntax-error",
        "op.toml",
        'kernel = "reverse_rows"',
        "kernel = reverse_rows",
        "kernel = 'reverse_rows'",
    ),
    case("syntax-error", "tiling.py", "def is_huge", "return\ndef is_huge", "def  is_huge"),
    case("syntax-error", "test_reverse_sequence.py", "CASES = [", "CASES = = [", "CASES = [ "),
    case(
        "unknown-field",
        "op.toml",
        'tolerance = "exact"',
        'tolerence = "exact"',
        '"tolerance" = "exact"',
    ),
    case(
        "unknown-field", "op.toml", '{ mode = "long" }', '{ mood = "long" }', '{ mode = ["long"] }'
    ),
    case("invalid-field", "op.toml", "default = 0", 'default = "abc"', "default = -1"),
    case("invalid-field", "op.toml", "format = 1", "format = 2", "format = +1"),
    case("invalid-field", "op.toml", '"c64"', '"c64:NCWH"', '"COMPLEX64:nchw"'),
    case("invalid-field", "op.toml", 'y = "same as x"', 'y = "same as y"', 'y = "same  as x"'),
    case("invalid-field", "op.toml", '"long"] },', '"long"], bits = 1 },', '"long"], bits = 4 },'),
    case(
        "invalid-field", "op.toml", "[32, 64] }", "[32, 64], bits = 61 }", "[32, 64], bits = 60 }"
    ),
    case("soc-mismatch", "op.toml", '"ascend950"', '"ascend910_95"', '"Ascend910_93"'),
    case("duplicate-signature", "op.toml", '"c64"', '"half"', '"u64"'),
    case(
        "ambiguous-signature",
        "op.toml",
        "[[signatures]]",
        SECOND.format("", "f16", "i16"),
        SECOND.format("", "u32", "i32"),
        ("op.toml", '"bf16"'),
    ),
    case(
        "unsupported-dtype",
        "op.toml",
        "[[signatures]]",
        SECOND.format("", "hifloat8", "same as x"),
        SECOND.format('socs = ["950"]\n', "hifloat8", "same as x"),
        ("op.toml", "hifloat8"),
    ),
    case(
        "tiling-key-unhandled",
        "op.toml",
        '{ mode = "long" }',
        '{ mode = "long", address = 32 }',
        '{ mode = "long", address = [32, 64] }',
        ("op.toml", "select ="),
    ),
    case("tiling-key-unhandled", "op.toml", '"c64"', '"c128"', '"u64"'),
    case(
        "tiling-key-ambiguous",
        "op.toml",
        '{ mode = "long" }',
        '{ mode = ["long", "rows"] }',
        '{ mode = ["long", "long"] }',
    ),
    case(
        "tiling-key-ambiguous",
        "op.toml",
        '["short", "long"] }]',
        '["short", "long"] }, { address = 64 }]',
        '"short" }, { mode = "long" }]',
    ),
    case(
        "tiling-key-unselected",
        "tiling.py",
        ROWS_PLAN,
        'Key(mode="rows", address=32)',
        'Key(address=8 * 8, mode="rows")',
    ),
    case(
        "tiling-key-unselected",
        "tiling.py",
        ROWS_PLAN,
        'Key(mode="rows", address=64 if count else 32)',
        'Key(mode="rows", address=64 if count else WIDE_ROW // 8)',
    ),
    case("tiling-key-unselected", "tiling.py", ROWS_PLAN, 'Key(mode="rows")', f"key={ROWS_PLAN}"),
    case(
        "tiling-struct-mismatch",
        "tiling.py",
        "RowsTiling(s, count, columns, block)",
        "LongTiling(s, count, columns)",
        "RowsTiling(s, 1, columns, block)",
    ),
    case(
        "tiling-struct-mismatch",
        "kernel.py",
        "t: RowsTiling, *",
        "t: LongTiling, *",
        't: "RowsTiling", *',
    ),
    case(
        "tiling-struct-unbound",
        "tiling.py",
        "RowsTiling(s, count, columns, block)",
        "s",
        "RowsTiling(s, 1, columns, block)",
    ),
    case(
        "tiling-field-missing",
        "kernel.py",
        "divmod(sequence * s.row",
        "divmod(sequence * s.rows",
        "divmod(sequence * s.steps",
    ),
    case(
        "missing-definition",
        "op.toml",
        'tiling = "LongTiling"',
        'tiling = "LongerTiling"',
        "tiling = 'LongTiling'",
    ),
    case(
        "missing-definition",
        "op.toml",
        'kernel = "reverse_long"',
        'kernel = "find"',
        "kernel = 'reverse_long'",
    ),
    case(
        "kernel-entry-mismatch",
        "kernel.py",
        "y: Global, t: RowsTiling",
        "t: RowsTiling",
        "y: Global, /, t: RowsTiling",
    ),
    case(
        "kernel-entry-mismatch",
        "kernel.py",
        "RowsTiling, *, width: int",
        "RowsTiling, *, width: int, adress: int",
        "RowsTiling, *, width: int, address: int",
    ),
    case(
        "kernel-entry-mismatch",
        "kernel.py",
        "y: Global, t: RowsTiling",
        "y: Global | None, t: RowsTiling",
        'y: "Global", t: RowsTiling',
    ),
    case(
        "parameter-mismatch",
        "golden.py",
        "def golden(x: Array, seq_lengths: Array, seq_dim: int, batch_dim: int)",
        "def golden(x, seq_lengths, batch_dim, seq_dim)",
        "def golden(x, seq_lengths, seq_dim, batch_dim=0)",
    ),
    case(
        "parameter-mismatch",
        "tiling.py",
        "def infer(x: Tensor, seq_lengths: Tensor, seq_dim: int",
        "def infer(x: Tensor, seq_lengths: Tensor, seq_dim: float",
        'def infer(x: Tensor, seq_lengths: Tensor, seq_dim: "int"',
    ),
    case(
        "value-depend-mismatch",
        "tiling.py",
        "return x.shape\n",
        "return seq_lengths.values\n",
        "return seq_lengths.shape\n",
    ),
    case(
        "debug-print",
        "kernel.py",
        "tile = queue.alloc()",
        "tile = queue.alloc(); print(tile)",
        "tile = queue.alloc()  # print(tile)",
    ),
    case(
        "broken-code",
        "kernel.py",
        "vec.min(work, work, step, n)",
        "vec.min(work, work, steps, n)",
        "vec.mins(work, work, steps, n)",
    ),
    case("non-portable", "tiling.py", "1 << 31", "2**31", "2147483648"),
    case(
        "non-portable",
        "tiling.py",
        "def infer(",
        "A = 1\nA = 2\ndef infer(",
        "A = 1\nB = 2\ndef infer(",
    ),
]


@pytest.mark.parametrize(("rule", "file", "old", "fault", "near_miss", "at"), CASES)
def test_a_fault_is_found_at_its_line(rule, file, old, fault, near_miss, at, new, cli):
    folder = new("reverse_sequence")
    line = edit(folder / file, old, fault)
    if at:
        file, line = at[0], line_of(folder / at[0], at[1])
    done = cli("check", "--strict", "--format", "json")
    found = [(f["rule"], f["file"], f["line"]) for f in done.json["findings"]]
    assert (rule, f"ops/reverse_sequence/{file}", line) in found
    assert done.code == 1


@pytest.mark.parametrize(("rule", "file", "old", "fault", "near_miss", "at"), CASES)
def test_its_near_miss_is_quiet(rule, file, old, fault, near_miss, at, new, cli):
    edit(new("reverse_sequence") / file, old, near_miss)
    done = cli("check", "--strict", "--format", "json")
    assert (done.json["findings"], done.json["unread"], done.code) == ([], [], 0)


def test_a_second_larger_struct_that_no_variant_binds_is_caught_by_check_and_by_test(new, cli):
    tiling = new("reverse_sequence") / "tiling.py"
    edit(tiling, "def is_huge", LARGER)
    assert cli("check", "--strict").code == 0  # defining it does no harm
    line = edit(tiling, "Plan(tiling, cores", "Plan(Larger(tiling, tiling), cores")
    message = "the host writes Larger (240 B), but the tiling buffer holds 128 B"

    (finding,) = cli("check", "--format", "json").json["findings"]
    assert (finding["rule"], finding["line"], finding["message"]) == (
        "tiling-struct-unbound",
        line,
        message,
    )
    assert finding["related"][0]["message"] == "this key is bound to ShortTiling (120 B)"

    done = cli("test", "-k", "last_axis-f16-i32 and not long", "--format", "json")
    ((finding,),) = [each["findings"] for each in done.json["cases"]]
    assert (finding["rule"], finding["line"], finding["message"]) == (
        "tiling-data-overflow",
        line,
        message,
    )
    assert done.code == 1


def rules(done):
    return [finding["rule"] for finding in done.json["findings"]]


def test_two_operators_with_one_name(new, cli):
    copy = shutil.copytree(new(), "ops/other")
    (finding,) = cli("check", "--format", "json").json["findings"]
    assert (finding["rule"], finding["file"], finding["line"]) == (
        "duplicate-operator",
        "ops/other/op.toml",
        2,
    )
    manifest = new().parent.parent / copy / "op.toml"
    edit(manifest, '"my_op"', '"other"')
    assert rules(cli("check", "--format", "json")) == ["duplicate-operator"]
    edit(manifest, '"MyOp"', '"Other"')
    assert cli("check").code == 0


def test_an_input_whose_dtype_alone_is_used_is_unused(add3, cli):
    kernel = add3 / "kernel.py"
    edit(kernel, "right.load(x2,", "right.load(x1,")
    done = cli("check", "--format", "json")
    assert (rules(done), done.code) == (["unused-input"], 0)
    assert done.json["findings"][0]["line"] == line_of(kernel, "def add3")


def test_an_input_that_only_one_kernel_reads_is_used(new, cli):
    edit(new("scale") / "kernel.py", "bias.get(plane % t.channels)", "0.0")
    assert cli("check", "--strict").code == 0


def test_a_dtype_is_followed_through_constant_branches(new, cli):
    kernel = new(template="reduce") / "kernel.py"
    branch = f"if x.dtype.size >= 2:\n{' ' * 20}vec.muls(wide, a, 1.0, n)"
    line = edit(kernel, "widen(wide, a, n)", branch)
    (finding,) = [
        f for f in cli("check", "--format", "json").json["findings"] if "bf16" in f["message"]
    ]
    assert (finding["rule"], finding["line"]) == ("unsupported-dtype", line + 1)
    assert finding["message"].startswith("ascend910b has no muls for bf16")


def test_a_key_that_cannot_be_told_is_unread_and_not_passed(new, cli):
    edit(new("reverse_sequence") / "tiling.py", ROWS_PLAN, 'Key(mode="rows", address=count)')
    done = cli("check", "--format", "json")
    assert (rules(done), done.code) == ([], 0)
    assert "cannot tell which key" in done.json["unread"][0]["reason"]
    assert cli("check", "--strict").code == 1


def test_a_file_past_the_size_limit_is_refused(new, cli):
    kernel = new() / "kernel.py"
    text = kernel.read_text()
    kernel.write_text(text.ljust(2**20, "#"))
    assert cli("check").code == 0
    kernel.write_text(text.ljust(2**20 + 1, "#"))
    assert rules(cli("check", "--format", "json")) == ["unreadable-file"]


@pytest.mark.parametrize("file", ["tiling.py", "kernel.py", "golden.py"])
def test_a_missing_file_is_one_finding(file, new, cli):
    (new() / file).unlink()
    assert rules(cli("check", "--format", "json")) == ["missing-definition"]


def test_check_neither_runs_nor_writes_anything(new, cli, tmp_path):
    for file in new().glob("*.py"):
        file.write_text(f"{file.read_text()}\nopen('ran', 'w')\n")
    before = set(tmp_path.rglob("*"))
    assert set(rules(cli("check", "--format", "json"))) == {"non-portable"}
    assert set(tmp_path.rglob("*")) == before


def test_a_formula_that_lacks_a_parameter_is_shown_where_that_is_registered(new, cli):
    folder = new(template="compute")
    edit(folder / "compute.py", ", alpha: float", "")
    (finding,) = cli("check", "--format", "json").json["findings"]
    assert finding["related"][0]["line"] == line_of(folder / "op.toml", '"alpha"')


def test_a_tensor_that_the_signatures_lack_gets_an_example(new, cli):
    edit(new() / "op.toml", '{ name = "x" }', '{ name = "x" }, { name = "gamma" }')
    assert 'gamma = "same as x"' in cli("check").out


@pytest.mark.parametrize(("size", "found"), [(2, ["wrong-core"]), (8, [])])
def test_another_cores_instruction_counts_only_in_a_branch_that_is_taken(size, found, new, cli):
    kernel, square = new() / "kernel.py", "        vec.mul(out, a, a, n)\n"
    branch = f"        if x.dtype.size == {size}:\n            cube.mmad(out, a, a, 16, 16, 16)\n"
    edit(kernel, square, square + branch)
    edit(kernel, "from .tiling", "from opkit.lang import cube\nfrom .tiling")
    assert rules(cli("check", "--select", "wrong-core", "--format", "json")) == found
