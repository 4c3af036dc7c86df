"""`--save`, `--replay` and `opkit compare`."""

import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tests.editing import edit, write

CASE = Path("data/my_op/odd_rows-bf16")


@pytest.fixture
def saved(new, cli):
    folder = new(template="reduce")
    assert cli("test", "--dtype", "bf16", "-k", "odd_rows or no_rows", "--save", "data").code == 0
    return folder


def test_every_tensor_is_saved_as_npy_and_as_raw_bytes(saved):
    manifest = json.loads((CASE / "manifest.json").read_text())
    assert (manifest["format"], manifest["inputs"]["x"]["dtype"]) == (1, "bf16")
    x, y = (np.fromfile(CASE / f"{name}.bin", ml_dtypes.bfloat16) for name in "xy")
    assert np.load(CASE / "x.npy").tobytes() == x.tobytes()
    np.testing.assert_allclose(
        y.astype(float), x.astype(float).reshape(-1, 33).sum(axis=1), rtol=2**-8
    )


def test_replay_tests_the_kernel_against_the_saved_data_and_not_the_golden(saved, cli):
    edit(saved / "golden.py", "x.sum(axis=-1)  #", "1 / 0  #")
    done = cli("test", "--replay", "data", "--format", "json")
    assert [(c["id"], c["matched"]) for c in done.json["cases"]] == [
        ("no_rows-bf16", True),
        ("odd_rows-bf16", True),
    ]
    edit(saved / "kernel.py", "total = 0.0", "total = 1.0")
    assert cli("test", "--replay", "data").code == 1


def test_data_in_format_1_still_replays(new, cli):
    new("add3")
    tensor = {"dtype": "f32", "layout": "ND", "shape": [2]}
    manifest = {
        "format": 1, "op": "add3", "case": "old", "soc": "ascend910b", "cores": None, "seed": 0,
        "signature": dict.fromkeys(("x1", "x2", "y"), "f32:ND"), "attributes": {"const_bias": 0.5},
        "inputs": {"x1": tensor, "x2": tensor},
        "outputs": {"y": tensor | {"exact": False, "tolerance": None, "error_scale": False}},
    }  # fmt: skip
    write(Path("old"), {"manifest.json": json.dumps(manifest)})
    for name, values in {"x1": [1, 2], "x2": [3, 4], "y": [4.5, 6.5]}.items():
        np.save(f"old/{name}", np.float32(values))
    assert cli("test", "--replay", "old").code == 0


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda: edit(CASE / "manifest.json", '"format": 1', '"format": 2'), "has format 2"),
        (lambda: (CASE / "manifest.json").write_text("{"), "cannot use"),
        (lambda: edit(CASE / "manifest.json", '"tolerance": null', '"tolerance": 1'), "below 1"),
        (lambda: (CASE / "x.npy").unlink(), "No such file"),
        (lambda: np.save(CASE / "y.npy", np.ones(3)), "should hold bf16 5×19"),
        (lambda: edit(CASE / "manifest.json", '"y": {', '"../y": {'), "cannot name a tensor"),
    ],
)
def test_damaged_data_gets_a_clear_message(damage, says, saved, cli):
    damage()
    done = cli("test", "--replay", "data")
    assert (done.code, says in done.err) == (2, True)


def test_saving_again_replaces_only_what_a_save_wrote(saved, cli):
    before = (CASE / "x.bin").read_bytes()
    assert cli("test", "-k", "odd_rows-bf16", "--seed", "1", "--save", "data").code == 0
    assert (CASE / "x.bin").read_bytes() != before
    assert sorted(path.name for path in CASE.parent.iterdir()) == ["no_rows-bf16", "odd_rows-bf16"]
    (CASE / "from_npu.bin").write_bytes(b"precious")
    done = cli("test", "-k", "odd_rows-bf16", "--save", "data")
    assert (done.code, (CASE / "from_npu.bin").read_bytes()) == (2, b"precious")


def test_a_case_name_cannot_lead_out_of_the_folder(new, cli):
    edit(new() / "test_my_op.py", '"odd_tail"', '"../../odd"')
    assert cli("test", "-k", "odd-f16", "--save", "data").code == 0
    assert [file.parts[:2] for file in Path().rglob("manifest.json")] == [("data", "my_op")]


def test_a_dump_is_compared_as_a_test_would_compare_it(saved, cli):
    shutil.copytree("data", "dump", ignore=shutil.ignore_patterns("*.npy", "*.json"))
    assert cli("compare", "data", "dump").code == 0
    dump = Path("dump", *CASE.parts[1:], "y.bin")
    y = np.fromfile(dump, ml_dtypes.bfloat16)
    y[20] = np.nan
    y.tofile(dump)
    for expected, actual in (
        (CASE, dump.parent),
        (CASE, dump),
        (CASE / "y.bin", dump),
        (CASE / "y.npy", dump.parent),
    ):
        done = cli("compare", expected, actual, "--format", "json")
        (output,) = done.json["outputs"]
        assert (done.code, output["wrong"], output["worst"][0]["index"]) == (1, 1, [1, 1])
    assert "1 of 95 elements of y differ" in cli("compare", "data", "dump").out
    dump.write_bytes(b"short")
    assert "has 5 B, but bf16 5×19 takes 190 B" in cli("compare", "data", "dump").err


def test_bare_files_are_compared_by_what_they_or_the_options_say(cli):
    np.save("a", np.float32([1, 2]))
    np.float32([1, 2 + 2**-22]).tofile("b.bin")
    assert (
        cli("compare", "a.npy", "b.bin").code,
        cli("compare", "a.npy", "b.bin", "--exact").code,
    ) == (0, 1)
    shutil.copy("b.bin", "c.bin")
    assert "give --dtype" in cli("compare", "b.bin", "c.bin").err
    assert cli("compare", "b.bin", "c.bin", "--dtype", "half", "--shape", "2x2").code == 0


def test_comparing_no_output_is_no_pass(saved, cli):
    edit(CASE / "manifest.json", '"outputs": {', '"outputs": {}, "other": {')
    done = cli("compare", CASE, CASE)
    assert (done.code, "lists no output" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("data", "data"), "is the expected output itself"),
        ((CASE / "y.npy", CASE / "y.bin"), "is the expected output itself"),
        (("a.bin", "b.bin", "--dtype", "f16"), "nothing was compared"),
        (("a.bin", "b.bin", "--exact", "--standard", "vendor"), "does not go with"),
    ],
)
def test_a_comparison_that_would_prove_less_than_it_says_is_refused(arguments, says, saved, cli):
    write(Path(), {"a.bin": "", "b.bin": ""})
    done = cli("compare", *arguments)
    assert (done.code, says in " ".join(done.err.split())) == (2, True), done.err


def test_run_does_not_replace_a_saved_output(saved, cli):
    before = (CASE / "y.npy").stat()
    done = cli("run", "my_op", "--input", f"x={CASE / 'x.npy'}", "--out", CASE)
    assert (done.code, "belongs to a saved case" in " ".join(done.err.split())) == (2, True)
    assert (CASE / "y.npy").stat().st_ino == before.st_ino
