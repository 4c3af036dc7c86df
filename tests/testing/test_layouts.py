"""Stored layouts, through everything that handles arrays."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import opkit
from opkit.testing.values.saved import read_saved
from tests.editing import edit, line_of, write

TAILS = ("--dtype", "f16", "--examples", "0", "--format", "json", "-k", "tails")


def findings(done):
    return [finding for case in done.json["cases"] for finding in case["findings"]]


def test_padding_that_is_not_zero_is_a_finding_though_the_values_match(new, cli):
    kernel = new("scale") / "kernel.py"
    arguments = "test", "--dtype", "f16", "--examples", "0", "--format", "json", "-k", "by_hand"
    assert cli(*arguments).code == 0
    edit(kernel, "value=0.0", "value=1.0")
    done = cli(*arguments)
    assert [(c["status"], c["matched"]) for c in done.json["cases"]] == [
        ("passed", True),
        ("failed", True),
    ]
    (finding,) = findings(done)
    stores = [n for n, s in enumerate(kernel.read_text().splitlines(), 1) if "result.store" in s]
    assert (finding["rule"], finding["line"]) == ("padding-not-zero", stores[-1])
    assert "28 elements, starting with 1.0 at stored position [0, 0, 0, 0, 2]" in finding["message"]


def test_padding_that_is_never_written_is_reported_once(new, cli):
    kernel = new("trans_data") / "kernel.py"
    edit(kernel, "    run_clear(core, y[t.first_pad_row :].view(word), t.pad_rows)\n", "")
    assert [finding["rule"] for finding in findings(cli("test", *TAILS))] == ["output-unwritten"]


def test_a_mismatch_names_the_line_that_wrote_the_stored_element(new, cli):
    kernel = new("trans_data") / "kernel.py"
    line = edit(kernel, "x[t.rest_in_x :]", "x")
    found = findings(cli("test", *TAILS))
    assert len(found) == 6  # a move between plain layouts has no rest
    assert {(finding["rule"], finding["line"]) for finding in found} == {("mismatch", line)}


def test_a_rank_that_a_layout_cannot_hold_is_refused():
    x = np.ones(3, np.float16)
    for name, wishes in (("x", {"x": "NZ"}), ("y", {"y": "NZ"})):
        with pytest.raises(opkit.InputError, match=rf"{name} has rank 1 \(3\), but FRACTAL_NZ"):
            opkit.load("trans_data", signature=wishes)(x)


def test_an_input_that_padding_would_make_too_large_is_refused():
    x = np.broadcast_to(np.int8(0), (20_000_000, 1, 1))
    with pytest.raises(opkit.InputError, match="x would take 10,240,000,000 B in FRACTAL_NZ"):
        opkit.load("trans_data", signature={"x": "NZ"})(x)


def test_run_and_tile_speak_of_logical_arrays(cli):
    x = np.arange(2 * 3 * 5, dtype=np.int32).reshape(2, 3, 5)
    np.save("x.npy", x)
    arguments = "trans_data", "--input", "x=x.npy", "--signature", "y=5HD"
    assert cli("run", *arguments, "--out", "out").code == 0
    assert np.array_equal(np.load("out/y.npy"), x)
    tile = cli("tile", *arguments, "--format", "json").json
    assert tile["stored"] == [
        {"name": "y", "layout": "NC1HWC0", "shape": [2, 3, 5], "stored_shape": [2, 1, 5, 1, 16]}
    ]
    assert [(t["bytes"], t["moved"]) for t in tile["tensors"]] == [(120, 120), (640, 640)]
    assert "2×1×5×1×16" in cli("tile", *arguments).out


@pytest.fixture
def saved(cli):
    """The folder of a saved case of scale, whose x and y are 3×5×7 in NC1HWC0."""
    assert cli("test", "scale", "--dtype", "f16", "-k", "no_bias", "--save", "data").code == 0
    (folder,) = Path("data/scale").glob("*NC1HWC0")
    return folder


def test_saved_npy_files_are_logical_and_bin_files_stored(saved, cli):
    entry = json.loads((saved / "manifest.json").read_text())["outputs"]["y"]
    assert (entry["shape"], entry["stored_shape"]) == ([3, 5, 7], [3, 1, 7, 1, 16])
    stored = np.fromfile(saved / "y.bin", np.float16).reshape(3, 7, 16)
    assert np.array_equal(stored[..., :5].transpose(0, 2, 1), np.load(saved / "y.npy"))
    assert cli("test", "scale", "--replay", "data").code == 0
    assert cli("compare", "data", shutil.copytree("data", "dump")).code == 0


def test_a_dump_is_stored_and_its_padding_is_checked(saved, cli):
    stored = np.fromfile(saved / "y.bin", np.float16).reshape(3, 1, 7, 1, 16)
    np.save("dump.npy", stored)
    assert cli("compare", saved, "dump.npy").code == 0
    for position, words in (((2, 0, 6, 0, 4), "[2, 4, 6]"), ((2, 0, 6, 0, 5), "y.padding")):
        wrong = stored.copy()
        wrong[position] += 9
        wrong.tofile("dump.bin")
        done = cli("compare", saved, "dump.bin")
        assert (done.code, words in done.out) == (1, True), done.out
    np.load(saved / "y.npy").tofile("dump.bin")
    done = cli("compare", saved, "dump.bin")
    assert (done.code, "3×1×7×1×16 in NC1HWC0" in " ".join(done.err.split())) == (2, True)


def test_bare_files_take_a_layout(saved, cli):
    for suffix in (".npy", ".bin"):
        Path(f"y{suffix}").write_bytes((saved / f"y{suffix}").read_bytes())
    assert cli("compare", "y.npy", "y.bin").code == 2
    assert cli("compare", "y.npy", "y.bin", "--layout", "5HD").code == 0
    raw = "compare", "y.bin", shutil.copy("y.bin", "z.bin"), "--layout", "5HD", "--dtype", "f16"
    assert (cli(*raw).code, cli(*raw, "--shape", "3,5,7").code) == (2, 0)


GOLDEN = """\
import numpy as np
__golden__ = {"kernel": {"scale": "golden"}}
__input__ = {"kernel": {"scale": "inputs"}}

def golden(x, scale, bias, **context):
    assert context["input_formats"][0] == "NC1HWC0" and context["input_ori_formats"][0] == "NCHW"
    assert context["output_ori_shapes"] == context["input_ori_shapes"][:1]
    assert x[0, 0, 0, 0, 1] == 7
    _, c1, _, _, c0 = x.shape
    return x * np.pad(scale, (0, c1 * c0 - len(scale))).reshape(c1, 1, 1, c0)

def inputs(x, scale, bias, **context):
    x[0, 0, 0, 0, 1] = 7
    return x, scale, bias
"""
ROWS = {
    "nchw": ((2, 2, 3, 5, 16), (2, 19, 3, 5), "NCHW", 19),
    "nhwc": ((2, 2, 3, 5, 16), (2, 3, 5, 19), "NHWC", 19),
    "no_original": ((2, 2, 3, 5, 16), None, "", 32),
    "c0_of_8": ((2, 3, 3, 5, 8), (2, 19, 3, 5), "NCHW", 19),
    "misfit": ((2, 1, 3, 5, 16), (2, 19, 3, 5), "NCHW", 19),
    "not_stored": ((2, 19, 3, 5), None, "", 19),
}


@pytest.fixture
def table(cli):
    header = ["testcase_name", "input_dtypes", "input_formats", "output_formats", "input_shapes"]
    header += ["output_shapes", "input_ori_shapes", "output_ori_shapes"]
    with Path("cases.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*header, "input_ori_formats", "output_ori_formats"])
        for name, (stored, original, origin, channels) in ROWS.items():
            shapes = (stored, (channels,)), (stored,), *[original and (original,)] * 2
            writer.writerow([name, "f32", "('NC1HWC0', 'ND')", "NC1HWC0", *shapes, origin, origin])
    write(Path(), {"golden.py": GOLDEN})
    return lambda *more: cli("test", "scale", "--cases", "cases.csv", "--format", "json", *more)


@pytest.mark.parametrize("golden", [(), ("--golden", "golden.py")])
def test_tables_and_the_vendors_goldens_see_stored_shapes(table, golden):
    *good, misfit, not_stored = table(*golden).json["cases"]
    assert [(case["status"], case["matched"]) for case in good] == [("passed", True)] * 4
    assert (misfit["status"], not_stored["status"]) == ("unsupported", "unsupported")
    assert "as 2×1×3×5×16, but 2×19×3×5 in NC1HWC0 is 2×2×3×5×16" in misfit["reason"]
    assert "cannot be stored in NC1HWC0 as 2×19×3×5" in not_stored["reason"]


def test_a_tables_c0_is_saved_and_replayed(table, cli):
    assert table("-k", "c0_of_8", "--save", "data").code == 0
    (dump,) = Path("data").rglob("y.bin")
    assert dump.stat().st_size == 2 * 3 * 3 * 5 * 8 * 4
    assert read_saved(dump.parent).case.c0 == {"x": 8, "y": 8}
    assert cli("test", "scale", "--replay", "data").code == 0
    assert cli("compare", "data", shutil.copytree("data", "dump")).code == 0


def test_a_vendors_golden_that_gives_a_logical_array_is_told_so(table):
    edit(Path("golden.py"), "    return x * np", "    return np.zeros((2, 19, 3, 5))  # ")
    (finding,) = findings(table("--golden", "golden.py", "-k", "nchw"))
    assert "y comes back as 2×19×3×5, but is stored in NC1HWC0" in finding["message"]


def test_a_layout_is_a_compile_time_constant(new, cli):
    """The instruction that bf16 lacks is compiled only where the layout's branch has it."""
    folder = new()
    edit(
        folder / "op.toml",
        "[[signatures]]",
        'key = [{ axis = "form", from = "layout of x" }]\n\n[[signatures]]',
    )
    edit(folder / "op.toml", '["f16", "f32"]', '["f16:NHWC", "bf16"]')
    kernel = folder / "kernel.py"
    edit(kernel, "import Core,", "import ND, NHWC, Core, Layout,")
    edit(
        kernel,
        "t: Tiling) -> None:",
        "t: Tiling, *, form: Layout) -> None:\n    if form == ND:\n        return",
    )
    assert cli("check", "--strict").code == 0
    assert opkit.load(folder)(np.full(3, 2, np.float16)).tolist() == [4] * 3
    edit(kernel, "form == ND", "form == NHWC")
    found = cli("check", "--format", "json").json["findings"]
    assert {finding["rule"] for finding in found} == {"unsupported-dtype"}
    edit(kernel, "form == NHWC", "form + 1 == 2")
    assert "arithmetic on Layout and int" in cli("check").out


@pytest.mark.parametrize(
    ("old", "wrong", "words"),
    [
        ('{ x = "ND" }', '{ z = "ND" }', "`z`"),
        ('{ x = "ND" }', '{ x = "NC1HW" }', "did you mean"),
        ('{ x = "ND" }', '"ND"', "table"),
    ],
)
def test_a_fault_in_a_list_of_layouts_is_at_its_line(new, cli, old, wrong, words):
    line = edit(new("scale") / "op.toml", old, wrong)
    (finding,) = cli("check", "--format", "json").json["findings"]
    assert finding["line"] == line
    assert words in finding["message"] + finding["help"]


def test_a_golden_may_ask_for_the_layout_of_an_input_and_of_nothing_else(new, cli):
    golden = new("trans_data") / "golden.py"
    assert cli("check", "--strict").code == 0
    edit(golden, "x_layout: Layout", "z_layout: Layout")
    (finding,) = cli("check", "--format", "json").json["findings"]
    assert (finding["rule"], finding["line"]) == ("parameter-mismatch", line_of(golden, "z_layout"))
