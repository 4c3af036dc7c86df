"""Dtypes, key axes, tensors and queues through variables, branches and calls."""

import textwrap

import numpy as np

MANIFEST = """
    inputs = [{ name = "x" }, { name = "o", optional = true }]
    outputs = [{ name = "y" }]
    key = [
        { axis = "mode", values = ["floor", "b"] },
        { axis = "dtype", from = "dtype of x" },
        { axis = "layout", from = "layout of x" },
        { axis = "flag", values = [false, true] },
    ]
    signatures = [{ x = ["f16", "i32:NCHW"], o = "i32", y = "i64" }]
    variants = [{ tiling = "Data", kernel = "run" }]
"""
CASES = {
    "sums_ints_or_floats": """
        v = x.get(0)
        total = 0
        for i in range(3):
            total += x.get(i)
        return int(total * 2 + v)
    """,
    "chooses_a_dtype": """
        w = f32 if dtype == f16 else dtype
        b = core.buffer(w, 8)
        b.set(0, 3)
        return int(b.get(0)) + w.size
    """,
    "assigns_a_dtype_in_branches": """
        if dtype == f16:
            w = u8
        elif dtype.is_float:
            w = u16
        else:
            w = dtype
        return w.size + (w in (u8, i32))
    """,
    "may_make_a_buffer": """
        b: Local | None = None
        if n > 0:
            b = core.buffer(i32, 8)
            b.set(0, 5)
        if b is not None:
            return b.get(0)
        return 0
    """,
    "has_a_buffer_by_key": """
        b = core.buffer(i32, 8) if flag else None
        if b is None:
            return -1
        b.set(0, 2)
        return b.get(0)
    """,
    "fills_in_a_missing_tensor": """
        if o is None:
            o = x.view(i32)
        return o.get(0)
    """,
    "fills_in_a_missing_buffer": """
        b = core.buffer(i32, 8) if flag else None
        if b is None:
            b = core.buffer(i32, 16)
        b.set(0, 6)
        return b.get(0)
    """,
    "lists_buffers": """
        bs = [core.buffer(i32, 8), core.buffer(i32, 8)]
        for i in range(2):
            bs[i].set(0, i + 4)
        return bs[0].get(0) * 10 + bs[-1].get(0)
    """,
    "picks_a_queue": """
        p, q = core.input_queue(i32, 8), core.input_queue(i32, 8)
        r = p if n > 0 else q
        t = r.alloc()
        r.free(t)
        return 1
    """,
    "makes_a_queue_in_branches": """
        if mode == "floor":
            q = core.input_queue(dtype, 8)
        else:
            q = core.input_queue(dtype, 16)
        q.free(q.alloc())
        return (layout == NCHW) + (mode != "b")
    """,
    "swaps_buffers": """
        a, b = core.buffer(i32, 8), core.buffer(i32, 8)
        for i in range(3):
            a.set(0, i)
            a, b = b, a
        return b.get(0)
    """,
    "passes_none": """
        return helper(o) + helper(None) + (0 if o is None else o.get(0))
    """,
    "rounds_by_key": """
        a, b = core.buffer(f32, 8), core.buffer(i32, 8)
        vec.fill(a, 2.5, 8)
        r = "floor" if mode == "floor" else "ceil"
        vec.cast(b, a, r, 8)
        return b.get(0)
    """,
    "skips_by_dtype": """
        for i in range(4):
            if dtype == f16:
                continue
            n += i
        return n
    """,
    "views_under_one_name": """
        x = x[1:]
        x = x.view(u8)
        return x.get(0)
    """,
    "passes_repeats": """
        r = Repeats(8, 1)
        b = core.buffer(i32, 64)
        fill(b, r)
        return b.get(0) + r.lanes
    """,
}
TILING = f"""
    @struct
    class Data:
        n: int

    def infer(x: Tensor, o: Tensor | None) -> Shape:
        return ({len(CASES)},)

    @strategy
    def only(host: Host, x: Tensor, o: Tensor | None) -> Plan:
        return Plan(Data(3), 1, Key(mode="floor" if x.size > 3 else "b", flag=x.size > 3))
"""
AXES = "mode: str, dtype: DType, layout: Layout, flag: bool"
HELPERS = """
from .tiling import Data

def helper(o: Global | None) -> int:
    return 7 if o is None else o.get(0)

def fill(b: Local, n: int | Repeats) -> None:
    vec.fill(b, 9, n)
"""


def kernel():
    head = f"(core: Core, x: Global, o: Global | None, n: int, {AXES}) -> int:"
    functions = (f"def {name}{head}{body}\n" for name, body in CASES.items())
    calls = "".join(
        f"y.set({place}, {name}(core, x, o, t.n, mode, dtype, layout, flag))\n"
        for place, name in enumerate(CASES)
    )
    entry = f"def run(core: Core, x: Global, o: Global | None, y: Global, t: Data, *, {AXES})"
    return f"{HELPERS}{''.join(functions)}@kernel\n{entry} -> None:\n{textwrap.indent(calls, ' ')}"


def test_each_build_gives_what_python_gives(twins):
    pair = twins((MANIFEST, TILING, kernel()))
    for x, o in ((np.arange(5) + 0.5).astype("f2"), None), (np.int32([1, 2, 3]), np.int32([4])):
        call = pair.call(x, o)
        assert pair.same_plan(call)
        ours, theirs = (dict(zip(CASES, each["y"], strict=True)) for each in pair.outputs(call))
        assert theirs == ours
