"""Arithmetic, lists, structs and control flow: the C++ must give what the Python gives."""

import itertools
import random
import re
import textwrap

import numpy as np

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


def or_else(given: int | None, other: int) -> int:
    if given is None:
        given = other
    given += 1
    return given // 2


def last_of(items: Shape | None) -> int:
    if items is None or len(items) == 0:
        return -1
    return (items + (1,))[-2] + (items == (1, 2))


def case_none_is_ruled_out(a: int, b: int) -> int:
    first, total = positive(a), or_else(positive(a), b) + last_of((a, b) if b > 0 else None)
    if first is not None and first % 2 == 0 and first != 4:
        total += max(first, 5) + (first, 2)[b > 0]
    left = positive(b)
    while left is not None:
        total += left * 3
        left = positive(left - 2)
    return total + (0 if first is None else -first)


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


def test_scalar_code_gives_pythons_results_on_the_host_and_in_a_kernel(twins):
    cases, program = logic()
    pair = twins(program)
    for a, b in itertools.product((-1000003, -7, -2, 0, 1, 4, 6, 2**33), (-8, -3, -1, 2, 5)):
        call = pair.call(np.zeros(1, np.int64), a=a, b=b)
        ours, theirs = pair.outputs(call)
        differing = np.flatnonzero((ours["y"] != theirs["y"]).any(axis=0))
        assert [cases[n] for n in differing] == [], (a, b)
