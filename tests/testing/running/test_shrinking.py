"""Shrinking a failed case, and stopping at its fault in the debugger."""

import math
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.editing import edit, line_of


@pytest.fixture
def tail_fault(bare):
    """Wrong only from the second tile on a core."""
    folder = bare()
    edit(folder / "kernel.py", "t.alpha, n)", "t.alpha + (start % t.per_core > 0), n)")
    return folder


def test_a_failure_shrinks_to_a_line_to_paste_and_a_command_that_repeats_it(tail_fault, cli):
    cases = cli("test", "--dtype", "f16", "--seed", "5", "--format", "json").json["cases"]
    ((case, shrunk),) = [(case, case["shrunk"]) for case in cases if case["shrunk"]]
    assert math.prod(shrunk["shape"]) == 196_352 // 8 // 256 * 256 + 1
    (again,) = cli(*shlex.split(shrunk["command"])[1:], "--format", "json").json["cases"]
    assert (again["id"], again["mismatches"]) == (case["id"], case["mismatches"])
    (tail_fault / "test_my_op.py").write_text(
        f"from opkit.testing import Case\nCASES = [{shrunk['case']}]"
    )
    (pasted,) = cli("test", "--examples", "0", "--format", "json").json["cases"]
    assert (pasted["id"], pasted["mismatches"]) == ("mismatch-f16", case["mismatches"])


def test_rounding_does_not_stand_in_for_a_gross_fault_on_the_same_line(tail_fault, cli):
    edit(tail_fault / "golden.py", "* alpha", "* alpha + (abs(x) < 0.1) * alpha * 1e-3")
    out = cli("test", "--dtype", "f16", "-k", "tile or share").out
    assert ("error_scale" in out, out.count("error[mismatch]")) == (False, 1)
    assert "error_scale" in cli("test", "--dtype", "f16", "-k", "share").out


def test_shrinking_takes_every_axis_down(bare, cli):
    edit(bare("scale") / "kernel.py", "values, scales, n)", "values, values, n)")
    cases = cli("test", "--dtype", "f16", "-k", "lanes.many_cores", "--format", "json").json[
        "cases"
    ]
    (case,) = [case for case in cases if case["shrunk"]]
    assert (math.prod(case["shape"]) > 1000, math.prod(case["shrunk"]["shape"])) == (True, 1)


@pytest.mark.parametrize(
    ("old", "fault", "stops_at"),
    [
        ("t.alpha, n)", "t.alpha + (start % t.per_core > 0), n)", "result.store"),
        ("out, a, a, n)", "out, a, a, n + 2 * t.tile * (start % t.per_core > 0))", "vec.mul("),
        ("t.alpha, n)", "t.alpha, n // (start % t.per_core == 0))", "vec.muls("),
    ],
    ids=["mismatch", "ub-out-of-bounds", "crash"],
)
def test_pdb_stops_in_the_kernel_on_the_turn_that_fails(old, fault, stops_at, bare):
    kernel = bare() / "kernel.py"
    edit(kernel, old, fault)
    command = [sys.executable, "-m", "opkit", "test", "--dtype", "f16", "-k", "thrice", "--pdb"]
    done = subprocess.run(
        command,
        input="p ('at', start == t.tile, n)\nc\n",
        capture_output=True,
        text=True,
        check=False,
    )
    assert f"{Path('my_op/kernel.py')}({line_of(kernel, stops_at)})compute()" in done.stdout
    assert ("('at', True, 1)" in done.stdout, done.returncode, done.stderr) == (True, 1, "")
