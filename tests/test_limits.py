"""Input past a limit is refused with its cause, and docs/limits.md has the limits of the code."""

import json
import os
from pathlib import Path
from pkgutil import resolve_name

import pytest

from opkit.readers.cann.cpp.macros import ExpansionError, define, expand
from opkit.testing.running import judge
from tests import cann_operator
from tests.conftest import ROOT
from tests.editing import edit, line_of, write
from tests.formulas import package

STATED = {
    "A package's file": "portable.modules:MAX_SOURCE_BYTES",
    "A file of a CANN": "readers.tree:MAX_FILE_BYTES",
    "A case table": "system.files:MAX_DATA_BYTES",
    "Inputs, outputs or attributes": "readers.package.manifest:MAX_LISTED",
    "Signatures |": "readers.package.manifest:MAX_SIGNATURES",
    "Selected keys": "spec.keys:MAX_KEYS",
    "An array in": "spec.structs:MAX_ARRAY",
    "A tensor's rank": "spec.socs:MAX_RANK",
    "Inputs, and outputs": "compute.cases:MAX_TENSORS",
    "Operations on tensors": "compute.graph:MAX_TERMS",
    "Operations in a chain": "compute.terms:MAX_DEPTH",
    "Operations on attributes": "compute.terms:MAX_SCALAR_OPERATIONS",
    "Combinations of": "compute.cases:MAX_CASES",
    "Steps to follow it": "compute.formula:MAX_STEPS",
    "Steps to follow an OpDef": "readers.cann.registration.interpreter:MAX_STEPS",
    "An OpDef's signatures": "readers.cann.registration.values:MAX_ITEMS",
    "Uses of macros": "readers.cann.cpp.macros:MAX_STEPS",
    "The text that": "readers.cann.cpp.macros:MAX_LENGTH",
    "A case's drawn": "testing.values.drawing:MAX_CASE_BYTES",
    "A launch's outputs": "runtime.execution:MAX_BYTES",
}


@pytest.mark.parametrize(("start", "name"), STATED.items())
def test_the_page_has_the_limits_of_the_code(start, name):
    lines = (ROOT / "docs/limits.md").read_text(encoding="utf-8").splitlines()
    (row,) = (line for line in lines if line.startswith(f"| {start}"))
    number, _, unit = row.split("|")[2].strip().replace(",", "").partition(" ")
    assert int(number) << {"": 0, "MiB": 20, "GiB": 30}[unit] == resolve_name(f"opkit.{name}")


def said(done):
    return " ".join((done.out + done.err).split())


@pytest.mark.parametrize(
    ("body", "fits", "too_many", "words"),
    [
        ("for _ in range({}):\n    n = n * n + n\nreturn x * n", 3, 60, "operations on attributes"),
        ("for _ in range({}):\n    n = -n\nreturn x * n", 100, 101, "operations on attributes"),
        ("a = 1\nfor _ in range({}):\n    a = a, a\nreturn x * (a == a)", 8, 60, "20,000 steps"),
        ("return x * math.fsum(range({}))", 1000, 10**12, "20,000 steps"),
        ("require(n > 0, '\\u{}')\nreturn x", "4e2d", "d800", "surrogates not allowed"),
    ],
)
def test_a_formula_that_grows(cli, body, fits, too_many, words):
    package(body.format(fits), head="import math", n="float")
    assert cli("check", "--strict").code == 0
    package(body.format(too_many), head="import math", n="float")
    assert "error[unschedulable]" in (text := said(cli("check")))
    assert words in text


def test_each_constant_is_typed_once(cli, new):
    constants = "".join(f"A{n + 1} = A{n} * A{n} * A{n} * A{n}\n" for n in range(18))
    with (file := new() / "tiling.py").open("a") as stream:
        stream.write(f"\nA0 = 1\n{constants}B = A18.size\n")
    (finding,) = cli("check", "--format", "json").json["findings"]
    assert finding["line"] == line_of(file, "A18.size")


@pytest.mark.parametrize(("depth", "unread"), [(40, 0), (60, 1)])
def test_a_branch_too_deep_to_read_is_not_taken_to_be_missing(cli, depth, unread):
    kernel = write(Path(), cann_operator.FILES) / cann_operator.FOLDER / "op_kernel/soft_cap.cpp"
    edit(kernel, "    if (TILING", "{" * depth + "if (TILING")
    edit(kernel, "    }\n}", "}" * (depth + 2))
    report = cli("check", "--format", "json").json
    assert (report["findings"], len(report["unread"])) == ([], unread)


def test_a_macro_that_multiplies_its_argument():
    macros = {"B": define("B(x) " + "x " * 3000)}
    assert expand("B(1)", macros).count("1") == 3000
    with pytest.raises(ExpansionError, match="B expands without end"):
        expand("B(B(B(1)))", macros)


@pytest.mark.parametrize(("count", "code"), [(256, 0), (257, 1)])
def test_many_attributes(cli, count, code):
    package("return x", **{f"a{n}": "float" for n in range(count)})
    assert (done := cli("check")).code == code
    assert ("257 entries, but the limit is 256" in said(done)) == bool(code)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([{"name": "x", "type": ["all"] * 9000}], "more columns than the limit of 10,000"),
        ([{"name": f"x{n}", "type": "fp16"} for n in range(257)], "the limit is 256"),
    ],
)
def test_a_wide_msopgen_file(cli, inputs, words):
    entry = {"op": "A", "input_desc": inputs, "output_desc": [{"name": "y", "type": "fp16"}]}
    Path("a.json").write_text(json.dumps([entry]))
    assert words in said(cli("new", "a", "--from", "a.json"))


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("cases.csv", "test add3 --cases cases.csv"),
        ("known.json", "check add3 --baseline known.json"),
        ("data/manifest.json", "test add3 --replay data"),
        ("build/.opkit-output/add3.dispatch.sha256", "build add3"),
    ],
)
def test_a_huge_file(cli, file, command):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).touch()
    os.truncate(file, (64 << 20) + 1)
    assert (done := cli(*command.split())).code == 2
    assert "larger than the limit of 67,108,864 B" in said(done)


def test_want_of_memory_is_no_pass_and_no_traceback(cli, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError("Unable to allocate 1 GiB")

    monkeypatch.setattr(judge, "execute", exhausted)
    done = cli("test", "add3", "-k", "by_hand", "--format", "json")
    assert (done.code, {case["status"] for case in done.json["cases"]}) == (1, {"unsupported"})
    monkeypatch.setattr("opkit.testing.values.dumps.compare_dumps", exhausted)
    assert (done := cli("compare", "a", "b")).code == 1
    assert "out of memory (Unable to allocate 1 GiB)" in said(done)


@pytest.mark.parametrize(
    ("file", "old", "command"),
    [
        ("ops/my_op/op.toml", "format = 1", "check"),
        ("known.json", '"opkit_baseline": 1', "check --baseline known.json --update-baseline"),
        ("data/my_op/by_hand-f16/manifest.json", '"format": 1', "test --replay data"),
        ("build/.opkit-output/my_op.dispatch.sha256", "# format 1", "build"),
    ],
)
def test_a_newer_format_is_refused_and_kept(cli, new, file, old, command):
    new()
    cli("check", "--baseline", "known.json", "--update-baseline")
    cli("test", "-k", "by_hand", "--dtype", "f16", "--save", "data")
    cli("build")
    assert cli(*command.split()).code == 0
    edit(Path(file), old, newer := old.replace("1", "2"))
    assert (done := cli(*command.split())).code != 0
    assert "format 2, but opkit reads format 1" in said(done)
    assert "upgrade opkit" in said(done)
    assert newer in Path(file).read_text()


def test_a_dispatch_table_of_a_newer_opkit_is_replaced_only_by_force(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("opkit.report.documents.TABLE_FORMAT", 2)
        assert cli("build", "add3").code == 0
    assert "has format 2, but opkit reads format 1; upgrade opkit" in said(cli("build", "add3"))
    assert cli("build", "add3", "--force").code == 0
    assert json.loads(Path("build/add3.dispatch.json").read_text())["format"] == 1
