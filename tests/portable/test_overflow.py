"""An int that the exported C++ could not hold fails on the model too."""

import ast

import numpy as np
import pytest

import opkit
from opkit.portable import overflow
from tests.editing import edit


def run(code, n):
    tree = ast.parse(code)
    overflow.add_checks(tree)
    names = {"n": n, **overflow.GLOBALS}
    exec(compile(tree, "kernel.py", "exec"), names)
    return names["result"]


@pytest.mark.parametrize(
    ("code", "fits", "result"),
    [
        ("result = n * n % 1000", 3037000499, 1),
        ("result = n * n * 0.5 > 0", 3037000499, True),
        ("result = n * 4 - n * 3", 2**61 - 1, 2**61 - 1),
        ("result = (n + 1) // 2", 2**63 - 2, 2**62 - 1),
        ("result = -2 - n < 0", 2**63 - 2, True),
        ("result = (1 << n) - 1", 62, 2**62 - 1),
        ("result = int(2.0**n) > 0", 62, True),
        ("result = n\nresult *= 2\nresult //= 4", 2**62 - 1, 2**61 - 1),
        ("at = [0, 1]\nresult = [1, 1]\nresult[at.pop()] <<= n", 62, [1, 2**62]),
    ],
)
def test_the_first_value_past_int64_fails(code, fits, result):
    assert run(code, fits) == result
    with pytest.raises(OverflowError, match="needs 65 bits"):
        run(code, fits + 1)


def test_literals_floats_and_lists_are_left_alone():
    assert run("result = (1 << 64) - 1", 0) == 2**64 - 1
    assert run("result = other = [n] * 2\nother += [1.5 * n]\nother[:1] += []", 2) == [2, 2, 3.0]


def test_a_helper_of_the_kernel_is_checked_and_one_of_the_golden_is_not(new, cli):
    folder = new(template="elementwise")
    (folder / "mix.py").write_text("def zero(n: int) -> int:\n    return (n << 62) * 4 % 2\n")
    test = "test", "-k", "odd_tail", "--dtype", "f32", "--format", "json"
    edit(folder / "golden.py", "x * x * alpha", "x * x * alpha + zero(1)")
    edit(folder / "golden.py", "def golden", "from .mix import zero\n\ndef golden")
    assert cli(*test).code == 0
    edit(folder / "kernel.py", "from .tiling", "from .mix import zero\nfrom .tiling")
    edit(folder / "kernel.py", "load(x, start, n)", "load(x, start + zero(1), n)")
    (finding,) = cli(*test).json["cases"][0]["findings"]
    assert (finding["rule"], finding["file"][-6:], finding["line"]) == ("crash", "mix.py", 2)
    assert "compute in int64" in finding["message"]


def test_a_formulas_int_attributes_are_checked(new):
    folder = new(template="compute")
    edit(folder / "op.toml", 'type = "float", default = 1.0', 'type = "int"')
    edit(folder / "compute.py", "alpha: float", "alpha: int")
    edit(folder / "compute.py", "x * x * alpha", "x * (alpha * alpha)")
    formula, x = opkit.load(folder), np.ones(1, np.float32)
    assert formula(x, alpha=2**31) == 2.0**62
    with pytest.raises(opkit.KernelError, match="compute in int64"):
        formula(x, alpha=2**32)
