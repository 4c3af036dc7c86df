"""The exported host code, on every kind of argument and of field."""

import numpy as np
import pytest

from opkit.spec.errors import InputError, KernelError

HOST = (
    """
    inputs = [
        { name = "xs", dynamic = true },
        { name = "extra", optional = true },
        { name = "sizes", value_dependent = true },
    ]
    outputs = [{ name = "ys", dynamic = true }, { name = "spare", optional = true }, { name = "z" }]
    attrs = [
        { name = "gain", type = "float", default = 0.1 },
        { name = "how", type = "str", default = "a \\"b\\" ??/" },
        { name = "flip", type = "bool", default = false },
        { name = "axes", type = "list[int]", default = [1, -2] },
        { name = "weights", type = "list[float]", default = [0.5] },
    ]
    key = [
        { axis = "mode", values = ["a-b", "a_b"] },
        { axis = "count", values = [5, 3] },
        { axis = "flipped", values = [false, true] },
        { axis = "form", from = "layout of z" },
        { axis = "width", from = "size of xs" },
    ]
    variants = [{ tiling = "Outer", kernel = "run" }]

    [[signatures]]
    xs = ["f16", "f32"]
    extra = "i32"
    sizes = "i32"
    ys = "same as xs"
    spare = "i32"
    z = "same as xs"
    """,
    """
    @struct
    class Inner:
        on: bool
        small: Annotated[int, u16]
        real: float
        tiny: Annotated[int, i8]

    @struct
    class Nothing:
        pass

    @struct
    class Outer:
        inner: Inner
        nothing: Nothing
        unsigned: Annotated[int, u32]
        reals: Annotated[list[float], 8]
        pairs: Annotated[list[Inner], 2]
        bytes: Annotated[list[int], 3, u8]
        length: int

    def infer(
        xs: list[Tensor], extra: Tensor | None, sizes: Tensor,
        gain: float, how: str, flip: bool, axes: list[int], weights: list[float],
    ) -> tuple[list[Shape], Shape | None, Shape]:
        require(gain < 100, f"gain is {gain} for {xs[0].shape} and {axes}, 100% {how}")
        shapes = [xs[0].shape] * len(xs)
        for n in range(len(xs)):
            shapes[n] = xs[n].shape
        return shapes, (2,) if flip else None, sizes.values + (8,)

    @strategy
    def never(
        host: Host, xs: list[Tensor], extra: Tensor | None, sizes: Tensor,
        gain: float, how: str, flip: bool, axes: list[int], weights: list[float],
    ) -> Plan | Decline:
        return Decline(f"{len(xs)} are {xs[-1].dtype}")

    @strategy
    def always(
        host: Host, xs: list[Tensor], extra: Tensor | None, sizes: Tensor,
        gain: float, how: str, flip: bool, axes: list[int], weights: list[float], *, z: Output,
    ) -> Plan:
        _, last = axes
        third = gain / 3 + 1e-9 - gain / 3  # 0 in float32
        inner = Inner(flip, 65535 if extra else len(axes), third * 1e9, last)
        reals = [gain * gain, 7 / 2, -7.5 // gain, -7.5 % gain, int(-gain * 25), weights[-1], 1]
        dtype = f32 if z.dtype in (f16, bf16) else z.dtype
        size = dtype.bits + z.dtype.is_float + (z.layout == ND) + (how == 'a "b" ??/')
        wide = inner.small * inner.small
        tiling = Outer(inner, Nothing(), wide, reals, [inner], [size, axes[0]], xs[0].size)
        mode = "a-b" if flip else "a_b"
        plan = Plan(tiling, 1, Key(mode=mode, count=len(xs) + 1 | 1, flipped=gain > 1))
        return plan
    """,
    """
    from .tiling import Outer

    @kernel
    def run(
        core: Core, xs: list[Global], extra: Global | None, sizes: Global,
        ys: list[Global], spare: Global | None, z: Global, t: Outer, *, mode: str, count: int,
    ) -> None:
        n = 0
        for x in xs:
            for at in range(t.length):
                ys[n].set(at, x.get(at) * t.reals[0] + 0.1)
            n += 1
        if spare is not None:
            spare.set(0, count if extra is None else extra.get(0))
            spare.set(1, (t.unsigned - 5000000000) // 7 // 100 + t.bytes[-3] + t.pairs[0].tiny)
        for at in range(sizes.get(0) * 8):
            z.set(at, t.reals[at % 8] / 3 + (mode == "a-b") + t.inner.real + xs[-1].get(0))
    """,
)


def test_the_host_reads_every_kind_of_argument_and_packs_every_kind_of_field(twins):
    pair, rng = twins(HOST), np.random.default_rng(0)
    xs, sizes = list(rng.normal(size=(4, 5)).astype(np.float32)), np.array([2], np.int32)
    for arguments in (
        {"xs": xs[:2]},
        {"xs": xs, "extra": sizes + 7, "gain": 2.7, "how": "", "flip": True, "axes": [200, -128]},
    ):
        call = pair.call(sizes=sizes, **arguments)
        assert pair.same_plan(call)
        assert ("spare" in pair.same_outputs(call)) == ("flip" in arguments)

    refused = pair.call(xs[:2], sizes=sizes, gain=100.0, how="%s")
    with pytest.raises(InputError, match=r"gain is 100 for \(5,\) and \(1, -2\), 100% %s"):
        pair.cpp.infer(pair.for_cpp(refused))
    too_wide = pair.call(xs[:2], sizes=sizes, axes=[256, 0])
    with pytest.raises(KernelError, match="does not fit"):
        pair.python.tile(too_wide)
    with pytest.raises(InputError, match="256 does not fit"):
        pair.cpp.tile(pair.for_cpp(too_wide))
    too_many = pair.call(xs[:2], sizes=sizes, axes=[1, 2, 3])
    with pytest.raises(KernelError, match="too many values"):
        pair.python.tile(too_many)
    with pytest.raises(InputError, match="expected 2 items, but got 3"):
        pair.cpp.tile(pair.for_cpp(too_many))
    with pytest.raises(InputError, match="index -1 is out of range for 0 items"):
        pair.cpp.tile(pair.for_cpp(pair.call(xs[:2], sizes=sizes, weights=[])))


ZEROS = (
    """
    inputs = [{ name = "x", value_dependent = true }]
    outputs = [{ name = "y" }]
    signatures = [{ x = "u64", y = "u64" }]
    variants = [{ tiling = "Data", kernel = "run" }]
    """,
    """
    @struct
    class Data:
        n: int

    def infer(x: Tensor) -> Shape:
        return x.shape

    @strategy
    def only(host: Host, x: Tensor) -> Plan:
        a, b, c, d, e, f = x.values
        n = ceil_div(x.size, abs(a)) + 7 % b + divmod(7, c)[0] + int(7 / d)
        e = abs(e)
        for turn in range(0, 3, f):
            n += (x.size // e + turn) // e
        return Plan(Data(n), 1)
    """,
    """
    from .tiling import Data

    @kernel
    def run(core: Core, x: Global, y: Global, t: Data) -> None:
        pass
    """,
)


def test_the_host_refuses_a_zero_that_python_raises_on_and_a_value_past_int64(twins):
    pair = twins(ZEROS)
    assert pair.same_plan(pair.call(np.full(6, 2, np.uint64)))
    for values in 2 - 2 * np.eye(6, dtype=np.uint64):
        with pytest.raises(KernelError, match="zero"):
            pair.python.tile(pair.call(values))
        with pytest.raises(InputError, match="a divisor or a step is zero"):
            pair.cpp.tile(pair.for_cpp(pair.call(values)))
    with pytest.raises(InputError, match="does not fit in int64"):
        pair.cpp.tile(pair.for_cpp(pair.call(np.full(6, 2**63, np.uint64))))
