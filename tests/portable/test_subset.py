import ast
from pathlib import Path
from textwrap import indent

import pytest

import opkit.lang
from opkit.portable.checker import analyse
from opkit.portable.modules import Module, Program

PRELUDE = """\
from typing import Annotated
from opkit.lang import Core, Global, Tensor, ceil_div, f32, product, require, struct, vec

LIMIT = 4 * 8

@struct
class Pair:
    first: int
    dims: Annotated[list[int], 8]

def helper(n: int, scale: float = 1.0) -> tuple[int, float]:
    return n, scale

def subject(core: Core, x: Global, t: Pair, host: Tensor, n: int) -> None:
"""


def analysed(body, top=""):
    file = Path("kernel.py").resolve()
    file.write_text(f"{PRELUDE}{indent(body, '    ')}\n{top}\n", encoding="utf-8")
    program = Program(file.parent)
    return analyse(program, [program.module(file)])[0]


@pytest.mark.parametrize(
    "body",
    [
        "a, b = helper(n, scale=2)\nb += a",
        "dims = [0] * 8\nfor i in range(host.rank):\n    dims[i] = host.shape[i]",
        "total = product(host.shape[1:] + (2,))",
        "while n > 0 and not n & 1:\n    n >>= 1\n    if n in (1, 2):\n        break",
        "require(n < LIMIT, f'n is {n}')",
        "size: float = 0\nsize = size + n / 2",
        "rest = x[t.dims[0] :].view(f32)\nrest.set(0, x.get(0) * 2)",
        "either = (n > 0) & (n < 5) or helper(n)[-1] > 0.5",
        "for start, count in core.tiles(n, n, max(n, 1)):\n    n = abs(start - count)",
    ],
)
def test_portable_code_has_no_finding(body):
    assert analysed(body).findings == []


@pytest.mark.parametrize(
    ("body", "says", "instead"),
    [
        ("dims = [i for i in range(n)]", "a comprehension", "`for` loop"),
        ("dims = []", "a list that grows", "[0] * 8"),
        ("t.dims.append(1)", "`.append`", "fixed size"),
        ("table = {1: 2}", "a dict", "@struct"),
        ("size = 2**n", "`**`", "1 << n"),
        ("total = sum(host.shape)", "`sum`", "loop"),
        ("for i, d in enumerate(t.dims):\n    pass", "`enumerate`", "range(len"),
        ("total = 0\ntotal += 0.5", "from int to float", "0.0"),
        ("best = None\nbest = n", "from None to int", "`best: int | None`"),
        ("for i in range():\n    pass", "`range` with 0 arguments", "lists"),
        ("n = max(n)", "`max` with 1 argument", "lists"),
        ("size = n or 1", "not a bool", "a if c else b"),
        ("ceil_div(n / 2, 3)", "passing float", "int"),
        ("assert n > 0", "`assert`", "require"),
        ("raise ValueError(n)", "`raise`", "require"),
        ("try:\n    pass\nfinally:\n    pass", "`try`", "`if`"),
        ("import math", "an import inside", "top of the file"),
        ("def inner() -> None:\n    pass", "a nested function", "module level"),
        ("name = f'{n}'", "an f-string", "require"),
        ("t.first = 2", "changing a field", "new struct"),
        ("data = x._core", "private", ""),
        ("subject(core, x, t, host, n - 1)", "recursion", "loop"),
    ],
)
def test_other_code_is_a_warning_that_says_what_to_write(body, says, instead):
    finding = analysed(body).findings[0]
    assert (finding.rule, finding.severity.value) == ("non-portable", "warning")
    assert says in finding.message
    assert instead in finding.help
    assert finding.location.line > PRELUDE.count("\n")


@pytest.mark.parametrize(
    ("top", "says"),
    [
        ("import numpy as np", "importing numpy"),
        ("from opkit.device import core", "importing opkit.device"),
        ("def bare(n) -> None:\n    pass", "without a type"),
        ("def none() -> int:\n    return", "returning None"),
        ("class Plain:\n    n: int", "not a struct"),
        ("for i in range(2):\n    pass", "at module level"),
    ],
)
def test_module_level_code_is_held_to_the_subset(top, says):
    (finding,) = analysed("pass", top).findings
    assert finding.rule == "non-portable"
    assert says in finding.message


@pytest.mark.parametrize(
    ("body", "top", "says"),
    [
        ("n = limit", "", "did you mean LIMIT"),
        ("vec.addd(x, x, x, n)", "", "did you mean add"),
        ("vec.abs(x, x, n)", "", "must be Local, not Global"),
        ("core.buffer(f32)", "", "nothing for n"),
        ("helper(n, size=2)", "", "an argument named size"),
        ("a, b = n", "", "one int cannot fill 2"),
        ("same = DType.numpy == f32", "from opkit.lang import DType", "DType has no `numpy`"),
        ("value = x[0]", "", "x.get(i)"),
        ("y = x + x", "", "vec.add"),
        ("a, b, c = helper(n)", "", "2 values cannot fill 3"),
        ("for i in range(n / 2):\n    pass", "", "`//`"),
        ("pass", "from opkit.lang import ceildiv", "did you mean ceil_div"),
        ("pass", "from . import absent", "no module .absent"),
        ("pass", "from .absent import thing", "no module .absent"),
    ],
)
def test_code_that_cannot_work_is_an_error(body, top, says):
    finding = analysed(body, top).findings[0]
    assert finding.rule == "broken-code"
    assert says in f"{finding.message} {finding.help}"


OPTIONAL = "b = n if n > 0 else None\n"


@pytest.mark.parametrize(
    "body",
    [
        "if b is None:\n    b = 0\nn = b + 1",
        "if b is None:\n    return\nn = max(b, 1)",
        "if not (b is None or n > 3):\n    n = -b",
        "n = 0 if b is None else b * 2",
        "big = b is not None and b + 1 > 3",
        "require(b is not None, 'no b')\nn = b + 1",
        "while b is None:\n    b = n\nn = b + 1",
        "b = 0\nfor i in range(n):\n    b += i\nn = b + 1",
    ],
)
def test_a_variable_that_cannot_be_none_counts_as_its_content(body):
    assert analysed(OPTIONAL + body).findings == []


@pytest.mark.parametrize(
    "body",
    [
        "n = b + 1",
        "if n > 0:\n    b = 0\nn = max(b, 1)",
        "if b is not None or n > 3:\n    n = -b",
        "big = b is None and b + 1 > 3",
        "if b is not None:\n    b = None\n    n = b + 1",
        "while b is None:\n    if n > 0:\n        break\n    b = n\nn = b + 1",
        "b = 0\nfor i in range(n):\n    n = b + 1\n    b = None",
    ],
)
def test_one_that_may_be_none_is_a_warning(body):
    (finding,) = analysed(OPTIONAL + body).findings
    assert "`is not None`" in finding.help


def test_loops_within_loops_are_not_each_checked_twice_over():
    heads = "".join(f"{' ' * n}b = 1\n{' ' * n}for i in range(n):\n" for n in range(19))
    assert analysed(f"{OPTIONAL}{heads}{' ' * 19}b = None").findings == []


def test_the_tree_is_typed():
    analysis = analysed(
        "a = n // 2\nb = n / 2\nc = x[n:]\nd = helper(n)\ne = t.dims\nf = x.dtype.size > 2"
    )
    types = {
        node.id: str(type_) for node, type_ in analysis.types.items() if isinstance(node, ast.Name)
    }
    assert [types[name] for name in "abcdef"] == [
        "int",
        "float",
        "Global",
        "tuple[int, float]",
        "list[int]",
        "bool",
    ]


@pytest.mark.parametrize("name", ["sizes.py", "axes.py"])
def test_the_shared_helpers_are_portable_themselves(name):
    file = Path(opkit.lang.__file__).with_name(name)
    module = Module(file, ast.parse(file.read_bytes()), trusted=True)
    assert analyse(Program(file.parent), [module])[0].findings == []


@pytest.mark.parametrize(
    "result",
    [
        "(n,), (1,) if n > 0 else None",
        "(n,), None if n > 0 else (1, n) if n < 0 else None",
        "((n,), None) if n > 0 else ((n, 1), (1,))",
    ],
)
def test_an_optional_output_may_be_chosen_by_a_conditional(result):
    infer = f"def infer(n: int) -> tuple[Shape, Shape | None]:\n    return {result}"
    assert analysed("pass", f"from opkit.lang import Shape\n{infer}").findings == []


def test_a_second_analysis_sees_edited_and_new_files():
    def messages():
        return [f.message for f in analysed("pass", "from .extra import SIZE").findings]

    assert messages() == ["there is no module .extra"]
    Path("extra.py").write_text("OTHER = 1\n", encoding="utf-8")
    assert messages() == [".extra has no `SIZE`"]
    Path("extra.py").write_text("SIZE = 1\n", encoding="utf-8")
    assert messages() == []
