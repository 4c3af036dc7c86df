"""What C++ could not do as Python does is refused at its line."""

import textwrap

import pytest

from opkit.spec.errors import KernelError
from tests.round_trips import export_of

MANIFEST = """
    inputs = [{ name = "x" }]
    outputs = [{ name = "y" }]
    signatures = [{ x = ["f16", "i32"], y = "same as x" }]
    variants = [{ tiling = "Data", kernel = "run" }]
"""
TILING = """
@struct
class Data:
    n: int
    gain: float
    dims: Annotated[list[int], 4]

def infer(x: Tensor) -> Shape:
{infer}
    return x.shape

@strategy
def only(host: Host, x: Tensor) -> Plan:
    t, n = Data(x.size, 0.5, [1]), x.size
{host}
    return Plan(t, 1)
"""
KERNEL = """
from .tiling import Data

def same(items: list[int]) -> list[int]:
    return items

def counted(items: list[int]) -> tuple[list[int], int]:
    return items, len(items)

def doubled() -> tuple[list[int], list[int]]:
    items = [1]
    return items, items

def made() -> tuple[list[int], list[int]]:
    items = [1]
    return items, items[:]

def clear(items: list[int]) -> None:
    items[0] = 0

def shift(items: list[int], others: list[int] = [0]) -> None:
    others[0] = items[0]

@kernel
def run(core: Core, x: Global, y: Global, t: Data) -> None:
    n, a = t.n, core.buffer(f32, 64)
{kernel}
"""
# Where, the code with the refused line marked by `!`, the message, and a near miss.
CASES = {
    "wide constant": ("host", "!n = 1 << 64", "does not fit in 64 bits", "n = 1 << 62"),
    "float field": ("host", "!gain = t.gain", "already rounded", "n = t.n"),
    "padded list": ("host", "!n = len(t.dims)", "has padded", "n = t.dims[0]"),
    "list and tuple": ("host", "!same = x.shape == [1]", "never equal", "same = x.shape == (1,)"),
    "list in a variable": (
        "host",
        "one: Shape = [1]\n!same = x.shape == one[:]",
        "never equal",
        "one = [1]\nsame = [n] == one[:]",
    ),
    "field and tuple": ("kernel", "!same = t.dims == (1,)", "never equal", "same = t.dims == [1]"),
    "NUL": ("host", "!word = 'a\\0b'", "NUL", "word = 'a\\1b'"),
    "instruction": ("host", "!n = Repeats(1, 1).lanes", "`Repeats` in tiling", "n = BLOCK"),
    "stored shape": ("infer", "n = x.stored_shape[0]\nrequire(n > 0, '')", "stored shapes", "pass"),
    "double": ("kernel", "!a.set(0, 1.0 / n * 3.0)", "in double", "a.set(0, t.gain / n * 3.0)"),
    "inexact": ("kernel", "!a.set(0, n * 0.1)", "in double", "a.set(0, n * 0.5 + t.gain * 0.1)"),
    "float floor": ("kernel", "!a.set(0, t.gain // 2)", "on a float", "a.set(0, int(t.gain) // 2)"),
    "either kind": ("kernel", "!n = x.get(0) // 2", "an int for some", "n = int(x.get(0)) // 2"),
    "u64": ("kernel", "!n = x.view(u64).get(0) // 2", "of u64", "n = x.view(i64).get(0) // 2"),
    "u64 passed on": (
        "kernel",
        "!y.view(i64).set(0, x.view(u64).get(0))",
        "of u64",
        "y.view(u64).set(0, x.view(u64).get(0))",
    ),
    "too many values": ("host", "!n, m = [1, 2, n]", "3 values to 2 names", "n, m = [2, n]"),
    "float as int": ("kernel", "!a.set(a.get(0), 1)", "float as int", "a.set(int(a.get(0)), 1)"),
    "alias": (
        "kernel",
        "one = [1]\ntwo = one\n!one[0] = 2",
        "another name",
        "one = [1]\none[0] = 2\ntwo = one",
    ),
    "alias in a loop": (
        "kernel",
        "one = [1]\nfor i in range(2):\n    one[0] = i\n    !two = one",
        "another name",
        "for i in range(2):\n    one = [1]\n    one[0] = i\n    two = one",
    ),
    "alias by a call": (
        "kernel",
        "one = [1]\ntwo = same(one)\n!clear(two)",
        "another name",
        "one = [1]\ntwo = same(one)[:]\nclear(two)",
    ),
    "alias in a result": (
        "kernel",
        "one = [1]\ntwo, n = counted(one)\n!two[0] = 2",
        "another name",
        "one = [1]\ntwo = counted(one)[0][:]\ntwo[0] = 2",
    ),
    "one list for two results": (
        "kernel",
        "one, two = doubled()\n!two[0] = 2",
        "another name",
        "one, two = made()\ntwo[0] = 2",
    ),
    "alias on the next turn": (
        "kernel",
        "one, two = [1], [2]\nfor i in range(2):\n    one[0] = i\n    !one = two",
        "another name",
        "one, two = [1], [2]\nfor i in range(2):\n    one[0] = i\n    one = two[:]",
    ),
    "alias or None": (
        "kernel",
        "one = [1]\ntwo = one if n > 0 else None\n!one[0] = 2",
        "another name",
        "one = [1]\ntwo = one[:] if n > 0 else None\none[0] = 2",
    ),
    "passed twice": (
        "kernel",
        "one = [1]\n!shift(one, one)",
        "another name",
        "one = [1]\nshift(one[:], one)",
    ),
    "default list": ("kernel", "!shift([1])", "not a variable", "shift([1], [0])"),
    "list in place": ("kernel", "one = [1]\n!one += [2]", "`+=`", "one: Shape = (1,)\none += (2,)"),
    "field's item": ("kernel", "!t.dims[0] = 1", "not a variable", "d = t.dims[:]\nd[0] = 1"),
    "open length": ("kernel", "!one = [0] * n", "not a constant", "one = [0] * BLOCK"),
    "dtype at run time": (
        "kernel",
        "!b = a.view(u16 if n > 0 else u32)",
        "only at run time",
        "b = a.view(u16 if x.dtype == f16 else u32)",
    ),
    "dtype in a branch": (
        "kernel",
        "if n > 0:\n    !a = a.view(i32)\na.set(0, 1)",
        "depends on the run",
        "if x.dtype == i32:\n    a = a.view(i32)\na.set(0, 1)",
    ),
    "dtype in a tuple": (
        "kernel",
        "!word, n = (u8, 1) if x.dtype == f16 else (u32, 2)",
        "holds a dtype",
        "word, n = u8 if x.dtype == f16 else u32, 2",
    ),
    "axis at run time": (
        "kernel",
        "!vec.broadcast(a, a, a, 1, 8, n)",
        "only at run time",
        "vec.broadcast(a, a, a, 1, 8, 1)",
    ),
    "queue in a list": (
        "kernel",
        "q = core.input_queue(f32, 8)\n!both = [q, q]",
        "second home",
        "q = core.input_queue(f32, 8)\nother = q\nother.free(q.alloc())",
    ),
    "read before set": (
        "kernel",
        "for i in range(2):\n    if i > 0:\n        !n = last\n    last = i",
        "above its first",
        "last = 0\nfor i in range(2):\n    n = last\n    last = i",
    ),
    "print": ("kernel", "!print(n)", "`print`", "pass"),
    "not portable": ("kernel", "!n = n**2", "`**` is outside the portable subset", "n = n * n"),
}


def exported(package, where, code):
    parts = {"infer": "", "host": "", "kernel": ""} | {where: textwrap.indent(code, "    ")}
    return export_of(package(MANIFEST, TILING.format(**parts), KERNEL.format(**parts)))


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_at_its_line_and_a_near_miss_is_not(package, case):
    where, code, message, near_miss = CASES[case]
    with pytest.raises(KernelError) as raised:
        exported(package, where, code.replace("!", "", 1))
    (finding,) = raised.value.findings
    line = finding.location.file.read_text().splitlines()[finding.location.line - 1]
    marked = code.partition("!")[2].partition("\n")[0] or "def infer(x: Tensor) -> Shape:"
    assert (line.strip(), message in finding.message) == (marked, True), finding
    assert exported(package, where, near_miss)


def test_a_package_that_lacks_its_kernel_is_refused_and_does_not_crash(package):
    folder = package(MANIFEST, TILING.format(infer="", host=""), "")
    with pytest.raises(KernelError, match="missing-definition"):
        export_of(folder)
