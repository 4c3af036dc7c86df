"""`opkit tile`."""

import pytest

from tests.editing import edit

REVERSE = ("tile", "reverse_sequence", "--attr", "seq_dim=1", "--input", "seq_lengths=i32:5")


@pytest.mark.snapshot
def test_the_report_of_a_tiling(cli, snapshot):
    done = cli(*REVERSE, "--input", "x=f16:5,512,40")
    lines = [line.rstrip() for line in done.out.splitlines()]
    assert max(map(len, lines)) <= 80
    snapshot("tests/snapshots/tile.txt", "\n".join([*lines, ""]))


def test_tile_counts_exactly(add3, cli):
    edit(
        add3 / "kernel.py",
        "        out = ",
        "        left.free(left.load(x1, start, n))\n        out = ",
    )
    inputs = ("--input", "x1=f32:5000", "--input", "x2=f32:5000", "--attr", "const_bias=1")
    report = cli("tile", "add3", *inputs, "--format", "json").json
    assert {t["name"]: (t["least"], t["moved"]) for t in report["tensors"]} == {
        "x1": (20_000, 40_000),
        "x2": (20_000, 20_000),
        "y": (20_000, 20_000),
    }
    assert report["instructions"] == {"S": 0, "V": 6, "MTE2": 9, "MTE3": 3}
    assert report["bytes_by_core"] == [16 * n for n in (2048, 2048, 904)]
    assert [buffer["bytes"] for buffer in report["buffers"]] == [[8192, 8192]] * 3
    assert report["fields"] == {"total": 5000, "per_core": 2048, "tile": 2048, "const_bias": 1}


def test_tile_explains_a_shape_too_large_to_launch(cli):
    report = cli(*REVERSE, "--input", "x=f16:5x2147483648", "--format", "json").json
    assert (report["axes"]["address"], report["instructions"]) == (64, {})
    assert [each["strategy"] for each in report["declined"]] == ["rows", "short"]
    assert "the limit is" in report["not_launched"]


@pytest.mark.parametrize(
    ("given", "says"),
    [("x=5,3", "DTYPE:SHAPE"), ("x=f16:5,-3", "not a shape"), ("x=f16:4,3", "4 batches")],
)
def test_tile_refuses_bad_input(given, says, cli):
    done = cli(*REVERSE, "--input", given)
    assert (done.code, says in done.err) == (2, True)
