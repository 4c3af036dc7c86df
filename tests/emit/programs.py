"""Packages that use what the library does not, as (op.toml, tiling.py, kernel.py)."""

import random
import re
import textwrap

# Each `case_*` is run by the host and by the kernel. `b` is never 0.
LOGIC = """
STEPS = (3, -1, 4)
LARGE = 3 * 1000 * 1000 * 1000


@struct
class Span:
    first: int
    items: Annotated[list[int], 3]
    scale: int = 7


def halves(a: int, b: int = 2) -> tuple[int, int]:
    return a // b, a % b


def bump(items: list[int], by: int) -> int:
    items[0] += by
    return items[0]


def bump_twice(items: list[int]) -> int:
    return bump(items, 1) * 100 + bump(items, 2)


def positive(a: int) -> int | None:
    if a > 0:
        return a


def both(a: int, b: int) -> tuple[int | None, bool, Shape, int]:
    return positive(a), a < b, (a, b), 4


def case_rounds_down(a: int, b: int) -> int:
    whole, rest = divmod(a * 3, b)
    return a // b * 1000 + a % b + whole * 7 + rest + -7 // 2 + ceil_div(a, abs(b))


def case_is_64_bits_wide(a: int, b: int) -> int:
    flag = a > b
    return (1 << 40) + 65536 * 65536 + LARGE + (flag << 33) + (2 if flag else 3) * 2000000000


def case_shifts(a: int, b: int) -> int:
    return (a >> abs(b) * 9) + (a << abs(b) % 20) + (~a & 12 | b ^ 5) + (a >> 1 & 1 == 0)


def case_bools_count(a: int, b: int) -> int:
    count = a > 0
    count += b > 0
    return count + -(a == b) + int(not a) + bool(b) + max(a < 0, 0) + (-3 < a <= b < 9)


def case_negative_indexes(a: int, b: int) -> int:
    items = [a, b, 5, 6]
    items[-1] = items[-4] + STEPS[-1] + STEPS[a % 3]
    return items[a % 4 - 4] + items[3] + (a, b)[b > 0]


def case_slices(a: int, b: int) -> int:
    shape = (1, 2, 3, 4, 5)
    part = shape[a:b] + shape[-2:] + shape[:-9]
    return product(part) * 10 + len(part) + (part[:2] == (4, 5)) + (a in part) + (b not in (1, 2))


def case_variables_outlive_blocks(a: int, b: int) -> int:
    if a > b:
        found = a
    else:
        found = b
    for turn in range(3):
        if turn == 0:
            base = found
        last = base + turn
    return last * 10 + turn


def case_bounds_are_fixed(a: int, b: int) -> int:
    total, stop = 0, abs(a) % 5
    for turn in range(stop):
        stop += 1
        turn *= 2
        total += turn
    for turn in range(a % 7, -a % 5, b % 3 * 2 - 3):
        total = total * 3 + turn
    for turn in range(3, -2, -1):
        total += turn // 2
    return total + stop


def case_swaps(a: int, b: int) -> int:
    a, b = b, a + b
    c = d = a * 2
    (a, b), c = halves(c, 3), a
    items = [1, 2]
    items[0], items[1] = items[1], items[0]
    b, a = halves(a + 100)
    return a + 10 * b + 100 * c + d + items[0]


def case_left_to_right(a: int, b: int) -> int:
    items = [a]
    total = items[0] + bump(items, b) * 3 - bump(items, 1) + bump_twice(items)
    if a > 0 and bump(items, 1) < bump(items, -5):
        total += 1
    while bump(items, 4) % 3 > bump(items, 0) % 2:
        total += 2
    return total + (bump(items, 1) - items[0] * 2 if b > 0 else 0)


def case_copies_are_apart(a: int, b: int) -> int:
    first = [0] * 3
    second = first[:]
    second[1] = a
    for item in second:
        second = [item, b]
    return first[1] + second[0] + len(second)


def case_optionals(a: int, b: int) -> int:
    best: int | None = None
    for each in (a, b):
        if positive(each) is not None:
            best = each
    given, less, shape, four = both(a, b)
    extra = a if less else None
    total = four + shape[-1] + (0 if given is None else int(given)) + (extra is None)
    return total if best is None else int(best) * 3 + total


def case_structs(a: int, b: int) -> int:
    span = Span(items=[a, b], first=a - b)
    return span.first // 4 + span.items[-1] * span.scale + len(span.items)


def case_loops_end_early(a: int, b: int) -> int:
    n = 0
    while True:
        n += 1
        if n % 2 == 0:
            continue
        elif n > a % 9:
            break
        step = n
        b += step
    return n * b


def case_hides_a_caller(a: int, b: int) -> int:
    only = (a,)
    for pair in [(1, 2), (a, b)]:
        first, second = pair
        b += first * second % 5
    return only[0] + b


def first(items: list[int], other: int) -> int:
    return items[0] * 100 + other


def case_lists_are_read_in_turn(a: int, b: int) -> int:
    items, old = [a % 5, 2], [a % 5, 2]
    total = halves(40 * (items == old), bump(items, 1))[0] + first(items[:], bump(items, 3))
    total += first(items + items, bump(items, 1)) + halves(product(items), bump(items, 7))[0]
    total += halves(400 * (a % 5 + 12 in items), bump(items, 1))[0]
    for _ in range(product(items)):
        total += bump(items, -1)
    return total


def case_a_copy_is_changed(a: int, b: int) -> int:
    items = [a]
    return bump(items[:], b) + bump([b], 2) * 3 + items[0]


def case_targets_go_left_to_right(a: int, b: int) -> int:
    items, at = [0, 1, 2], 0
    at, items[at] = 2, a
    at = items[at] = 1
    return items[0] + items[1] * 3 + items[2] * 7


def is_odd_one(a: int, b: int) -> bool:
    items = [a]
    found = (a > 0) & (b > 0)
    found |= bump(items, b) == 2
    return found ^ (items[0] > a)


def case_bits_of_bools(a: int, b: int) -> int:
    while True:
        for _ in range(3):
            break
        return int(is_odd_one(a, b))


def case_words(a: int, b: int) -> int:
    word = "up" if a > b else "down"
    return (word == "up") + 2 * (word in ("down", "level")) + 4 * ("a" == "a")
"""


def _expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "a", "abs(a)", "abs(b)", "3", "-5", "70000", "(a < b)"])
    left, right = _expression(rng, depth - 1), _expression(rng, rng.randrange(depth))
    return rng.choice(
        [
            *(f"({left} {symbol} {right})" for symbol in ("+", "-", "&", "|", "^", "<", "==")),
            *(f"({left} {symbol} ({right} | 1))" for symbol in ("//", "%", "//", "%")),
            f"({left} * ({right} % 9))",
            f"({left} >> ({right} % 70))",
            f"({left} << ({right} % 5))",
            f"min({left}, {right})",
            f"max({left}, {right})",
            f"({left} if {right} else -{left})",
            f"(~({left} + 0))",
        ]
    )


def logic(random_cases=40):
    """Row 0 of y is the host's results, and row 1 the kernel's."""
    rng = random.Random(0)
    source = LOGIC + "".join(
        f"\n\ndef case_{n}(a: int, b: int) -> int:\n    return {_expression(rng, 4)}\n"
        for n in range(random_cases)
    )
    cases = re.findall(r"def (case_\w+)", source)
    listed = ", ".join(f"{name}(a, b)" for name in cases)
    manifest = """
        inputs = [{ name = "x" }]
        outputs = [{ name = "y" }]
        attrs = [{ name = "a", type = "int" }, { name = "b", type = "int" }]
        signatures = [{ x = "i64", y = "i64" }]
        variants = [{ tiling = "Results", kernel = "run" }]
    """
    tiling = f"""
        @struct
        class Results:
            a: int
            b: int
            of_host: Annotated[list[int], {len(cases)}]

        def infer(x: Tensor, a: int, b: int) -> Shape:
            return 2, {len(cases)}

        @strategy
        def only(host: Host, x: Tensor, a: int, b: int) -> Plan:
            return Plan(Results(a, b, [{listed}]), 1)
    """
    kernel = f"""
        from .tiling import Results, {", ".join(cases)}

        @kernel
        def run(core: Core, x: Global, y: Global, t: Results) -> None:
            a, b = t.a, t.b
            results = [{listed}]
            for n in range(len(t.of_host)):
                y.set(n, t.of_host[n])
                y.set(n + {len(cases)}, results[n])
    """
    return cases, (manifest, source + textwrap.dedent(tiling), kernel)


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

_ROWS = """
    vec.abs(out, a, n); vec.relu(out, a, n); vec.exp(out, a, n); vec.ln(out, b, n)
    vec.sqrt(out, b, n); vec.rsqrt(out, b, n); vec.reciprocal(out, b, every_other)
    vec.add(out, a, b, n)
    vec.sub(out, a, b, Repeats(16, 2, 2, 2, b_stride=0)); vec.mul(out, a, b, n)
    vec.div(out, a, b, n); vec.max(out, a, b, n); vec.min(out, a, b, every_other)
    vec.mul_add(out, a, b, n); vec.adds(out, a, 0.1, n); vec.muls(out, a, n, every_other)
    vec.maxs(out, a, t.gain, n); vec.mins(out, a, float("inf"), n); vec.axpy(out, a, -2, n)
    vec.leaky_relu(out, a, 1 / 3, n); vec.fill(out, a.get(3), every_other); vec.arange(out, 2, n)
    vec.bit_not(out.view(u16), a.view(u16), 16)
    vec.bit_and(out.view(u16), a.view(u16), b.view(u16), 16)
    vec.bit_or(out.view(u16), a.view(u16), b.view(u16), 16)
    vec.shift_left(out.view(u16), a.view(u16), 1, 16)
    vec.shift_right(out.view(i32), a.view(i32), n // 64, 8)
    vec.tanh(out, a, work, n); vec.sigmoid(out, a, work, n); vec.erf(out, a, work, n)
    vec.sin(out, a, work, n); vec.cos(out, a, work, n); vec.power(out, b, a, work, n)
    vec.power(out, 2, a, work, n); vec.power(out, b, t.gain, work, n)
    vec.reduce_sum(out, a, work.view(a.dtype), n)
    vec.reduce_max(out[1:], a, work.view(a.dtype), n)
    vec.reduce_min(out, a, work.view(a.dtype), n); vec.repeat_sum(out, a, 20, 2, 1, 3)
    vec.repeat_max(out, a, 64, 1); vec.repeat_min(out, a, 9, 2, 2, dst_stride=2)
    vec.row_max(out, a, work, 3, 16); vec.row_min(out, a, work, 3, 16)
    vec.column_max(out, a, work, 3, 16); vec.column_min(out, a, work, 3, 16)
    vec.broadcast(out, a, work, 2, 16, 0); vec.broadcast(out, a, work, 8, 16, 1)
    vec.spread(out, a, 1); choose(out, a, b, work, "<", n); choose(out, a, b, work, ">=", n)
    rounded(out, a, work, n); dma.copy(out, a, 32); dma.copy(out, a, 16, 2, 32, 16)
"""
ROWS = [row.strip() for row in re.split(r"[;\n]", _ROWS) if row.strip()]
TOUR = (
    """
    inputs = [{ name = "x" }]
    outputs = [{ name = "y" }, { name = "total" }]
    attrs = [{ name = "gain", type = "float", default = 0.3 }]
    signatures = [{ x = ["f16", "f32"], y = "same as x", total = "f32" }]
    variants = [{ tiling = "Tour", kernel = "run" }]
    """,
    f"""
    @struct
    class Tour:
        gain: float

    def infer(x: Tensor, gain: float) -> tuple[Shape, Shape]:
        return ({len(ROWS) + 3}, 128), (16,)

    @strategy
    def only(host: Host, x: Tensor, gain: float) -> Plan:
        return Plan(Tour(gain), 2, workspace=128)
    """,
    """
from .tiling import Tour

def choose(out: Local, a: Local, b: Local, mask: Local, relation: str, n: int) -> None:
    vec.compare(mask, a, b, relation, n)
    vec.select(out, mask, a, b, n)
    vec.compare(mask, a, 0.5, "<=" if n > 1 else "!=", n)
    vec.select(out, mask, out, -1, n)

def other(dtype: DType) -> DType:
    if dtype == f16:
        return f32
    return f16

def as_f32(a: Local, spare: Local, n: int) -> Local:
    if a.dtype == f32:
        return a
    vec.cast(spare, a, "none", n)
    return spare

def rounded(out: Local, a: Local, work: Local, n: int) -> None:
    middle = work.view(other(a.dtype))
    vec.cast(middle, a, "none" if a.dtype.size == 2 else "floor", n)
    if a.dtype.bits == 16 and n > 0:
        vec.cast(out, middle, "ceil", Repeats(64, 2, dst_stride=4))
    values = a
    if a.dtype != f32:
        values = middle
    vec.row_sum(work.view(f32)[256:], values, work[2048:], 4, 8)
    vec.column_sum(work.view(f32)[264:], values, work[2048:], 4, 8)
    out.set(0, work.view(f32).get(257) + work.view(f32).get(265))

def queues(core: Core, dtype: DType) -> tuple[Queue, Queue]:
    source = core.input_queue(dtype, 128)
    return source, core.output_queue(dtype, 128, 1)

def drain(queue: Queue, y: Global) -> None:
    tile = queue.dequeue()
    dma.copy_pad(y, tile, 128)
    queue.free(tile)

def meet(core: Core, total: Global, sums: Local) -> None:
    shared = core.workspace.view(f32)
    shared.set(16 * core.index, sums.get(core.index))
    core.flush()
    if core.index == 0:
        vec.fill(sums, 1, 16)
        core.sync(Pipe.V, Pipe.MTE3)
        dma.copy(total, sums, 16)
    core.sync_all()
    vec.fill(sums, shared.get(16 * (core.count - 1 - core.index)), 16)
    core.set_flag(Pipe.V, Pipe.MTE3)
    core.sync(Pipe.V, Pipe.MTE3)
    core.wait_flag(Pipe.V, Pipe.MTE3)
    core.atomic_add(f32)
    dma.copy(total, sums, 8)
    core.atomic_max(f32)
    dma.copy(total[8:], sums, 8)
    core.atomic_off()
    core.barrier()

@kernel
def run(core: Core, x: Global, y: Global, total: Global, t: Tour) -> None:
    n, every_other = 128, Repeats(8, 4, 2, 2, 2)
    source, result = queues(core, x.dtype)
    copies, work = core.copy_queue(x.dtype, n), core.buffer(u8, 8192)
    source.enqueue(source.load(x, 0, n))
    second = source.alloc()
    dma.copy(second, x[n:], n)
    source.enqueue(second)
    a, b = source.dequeue(), source.dequeue()
    vec.abs(b, b, n)
    require(t.gain < 9, "too much gain")
    if core.index == 0:
"""
    + "".join(
        f"        out = result.alloc()\n        vec.fill(out, 0, n)\n        {row}\n"
        f"        result.store(y, {number} * n, out, n)\n"
        for number, row in enumerate(ROWS)
    )
    + f"""
        tile = copies.alloc()
        dma.copy_pad(tile, x, 27, 4, 32, 30, left=2, right=3, value=1.5)
        copies.enqueue(tile)
        drain(copies, y[{len(ROWS)} * n :])
        out = result.alloc()
        core.saturate(True)
        vec.muls(out, a, 60000, n)
        core.saturate(False)
        core.barrier(Pipe.V)
        result.enqueue(out)
        drain(result, y[{len(ROWS) + 1} * n :])
        copies.move(y[{len(ROWS) + 2} * n :], x, 32, 4, 32, 32)
    meet(core, total, as_f32(a, work.view(f32), 16))
    source.free(a)
    source.free(b)
""",
)

NAMES = (
    """
    summary = "*/ ends in a backslash \\\\"
    inputs = [{ name = "new" }, { name = "tiling" }]
    outputs = [{ name = "register" }]
    attrs = [{ name = "default", type = "int" }, { name = "context", type = "int", default = 2 }]
    key = [{ axis = "template", values = ["do"] }]
    signatures = [{ new = "i32", tiling = "i32", register = "i32" }]
    variants = [{ tiling = "Tiles", kernel = "main" }]
    """,
    '''
    EOF = 3  # a comment that ends in a backslash \\
    DT_FLOAT = 4  # or in its trigraph ??/
    INT_MAX = 5

    @struct
    class Add:
        int: int

    @struct
    class Tiles:
        Add: Add
        errno: int
        errno_: int
        长度: int

    def infer(new: Tensor, tiling: Tensor, default: int, context: int) -> Shape:
        return new.shape

    def Min(call: int, std: int, __x: int, _x: int) -> int:
        """*/ \\\\"""
        return min(call, std) * 100 + __x * 10 + _x

    @strategy
    def double(host: Host, new: Tensor, tiling: Tensor, default: int, context: int) -> Plan:
        args, plan, NULL, linux = default, context, EOF, DT_FLOAT
        data = Tiles(Add(Min(args, plan, NULL, linux)), INT_MAX, args, new.size)
        return Plan(data, 1, Key(template="do"))
    ''',
    """
    from .tiling import Tiles

    @kernel
    def main(
        core: Core, new: Global, tiling: Global, register: Global, this: Tiles, *, template: str
    ) -> None:
        half, T, int64_t, PIPE_V = this.Add.int, this.errno, this.errno_, template == "do"
        for auto in range(this.长度):
            register.set(auto, new.get(auto) + tiling.get(0) + half * T + int64_t + PIPE_V)
    """,
)
