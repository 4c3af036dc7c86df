"""One small cube kernel, and an edit to it for each fault. Unedited, it is every near miss."""

import linecache

import numpy as np
import pytest

from opkit import lang
from tests.kernels import launch, source_at

KERNEL = """
def kernel(core, x, w, bias, y):
    m, k, n = 20, 32, 32
    l1, l0c = core.l1_queue(f16, 4096, 3), core.l0c_queue(f32, 4096, 1)
    l0a, l0b = core.l0a_queue(f16, 4096, 1), core.l0b_queue(f16, 4096, 1)
    table = core.bias_queue(f32, 256, 1)
    left, right, row = l1.alloc(), l1.alloc(), l1.alloc()
    a, b, c, first = l0a.alloc(), l0b.alloc(), l0c.alloc(), table.alloc()
    cube.copy_nz(left, x, m, k, 80)
    cube.copy_nz(right, w, k, n, 80)
    dma.copy(row, bias, 96)
    core.sync(Pipe.MTE2, Pipe.MTE1)
    cube.load_a(a, left, m, k)
    cube.load_b(b, right, k, n)
    cube.copy_bias(first, row, n)
    core.sync(Pipe.MTE1, Pipe.M)
    cube.mmad(c, a, b, m, k, n, bias=first)
    core.barrier(Pipe.M)
    cube.mmad(c, a, b, m, k, n, accumulate=True)
    core.sync(Pipe.M, Pipe.FIX)
    cube.fixpipe(y, c, 20, 32, 32, height=m + -m % 16)
    l1.free(left), l1.free(right), l1.free(row)
    l0a.free(a), l0b.free(b), table.free(first)
    l0c.free(c)
"""
X = np.ones((80, 80), np.float16)
LAST = "    l0c.free(c)"


def run(*edits, soc="910b", cores=1, kind="cube", y=np.float32):
    text = KERNEL
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert text.count(old) == 1
        text = text.replace(old, new)
    name, scope = f"cube{hash(text)}.py", dict(vars(lang), __package__=None)
    linecache.cache[name] = len(text), None, text.splitlines(True), name
    exec(compile(text, name, "exec"), scope)
    like = np.empty((20, 32), y)
    return launch(scope["kernel"], X, X, X[:2], y=like, soc=soc, cores=cores, kind=kind)


@pytest.mark.parametrize("soc", ["910b", "950"])
def test_the_kernel_is_sound(soc):
    ran = run(soc=soc)
    assert ran.findings == []
    assert (ran.y == 65).all()


FAULTS = [
    ("gm-out-of-bounds", "x, m, k, 80", "x[5000:], m, k, 80", "copy_nz(left"),
    ("gm-out-of-bounds", "fixpipe(y,", "fixpipe(y[1:],", "fixpipe"),
    ("ub-out-of-bounds", "copy_nz(left,", "copy_nz(left[3584:],", "copy_nz(left"),
    ("ub-out-of-bounds", "load_a(a,", "load_a(a[3584:],", "load_a"),
    ("ub-out-of-bounds", "l0c_queue(f32, 4096", "l0c_queue(f32, 768", "bias=first"),
    ("ub-out-of-bounds", "bias_queue(f32, 256", "bias_queue(f32, 16", "copy_bias"),
    ("ub-out-of-bounds", "dma.copy(row, bias, 96)", "cube.fill_l1(row, 0, 500_000)", "fill_l1"),
    ("ub-capacity", "l1_queue(f16, 4096", "l1_queue(f16, 87_392", "l1_queue"),
    ("ub-capacity", "l0a_queue(f16, 4096", "l0a_queue(f16, 32_769", "l0a_queue"),
    ("ub-capacity", "l0b_queue(f16, 4096", "l0b_queue(f16, 32_769", "l0b_queue"),
    ("ub-capacity", "l0c_queue(f32, 4096", "l0c_queue(f32, 65_537", "l0c_queue"),
    ("ub-capacity", "bias_queue(f32, 256", "bias_queue(f32, 1025", "bias_queue"),
    ("misaligned-address", "copy_nz(left,", "copy_nz(left[8:],", "copy_nz(left"),
    ("misaligned-address", "load_b(b,", "load_b(b[128:],", "load_b"),
    (
        "misaligned-address",
        "    l0a, l0b =",
        "    core.l0a_queue(i8, 32)\n    l0a, l0b =",
        "load_a",
    ),
    ("misaligned-address", "copy_bias(first,", "copy_bias(first[8:],", "copy_bias"),
    ("misaligned-address", "(c, a, b, m, k, n, bias", "(c[128:], a, b, m, k, n, bias", "bias=f"),
    ("misaligned-address", "(y, c, 20, 32, 32,", "(y, c[8:], 20, 32, 32,", "fixpipe"),
    ("misaligned-address", "20, 32, 32,", "20, 24, 320, nz=True,", "fixpipe"),
    ("narrow-integer", "x, m, k, 80", "x, m, k, 65_536", "copy_nz(left"),
    ("narrow-integer", "m, k, n, bias", "m, 4096, n, bias", "bias=first"),
    ("narrow-integer", "20, 32, 32,", "8193, 32, 32,", "fixpipe"),
    ("operand-overlap", "x, m, k, 80", "x, m, k, 80, height=16", "copy_nz(left"),
    ("operand-overlap", "20, 32, 32,", "20, 32, 31,", "fixpipe"),
    ("uninitialised-read", "x, m, k, 80", "x, m - 1, k, 80, 32", "fixpipe"),
    ("uninitialised-read", "w, k, n, 80", "w, k - 1, n, 80", "fixpipe"),
    ("uninitialised-read", "bias=first", "accumulate=True", "fixpipe"),
    ("uninitialised-read", "dma.copy(row, bias, 96)", "dma.copy(row, bias, 16)", "fixpipe"),
    ("output-unwritten", "20, 32, 32,", "20, 31, 32,", "fixpipe"),
    ("missing-sync", "core.sync(Pipe.MTE2, Pipe.MTE1)", "pass", "load_a"),
    ("missing-sync", "core.sync(Pipe.MTE1, Pipe.M)", "pass", "bias=first"),
    ("missing-sync", "core.barrier(Pipe.M)", "pass", "accumulate"),
    ("missing-sync", "core.sync(Pipe.M, Pipe.FIX)", "pass", "fixpipe"),
    ("missing-sync", LAST, "    cube.mmad(c, a, b, 2, 2, 2)\n" + LAST, "2, 2, 2"),
    ("missing-sync", "core.barrier(Pipe.M)", "cube.load_a(a, right, m, k)", "(a, right"),
    ("missing-sync", "core.barrier(Pipe.M)", "dma.copy(left, x, 16)", "(left, x, 16"),
    ("unsupported-dtype", "load_a(a, left,", "load_a(a.view(i64), left.view(i64),", "load_a"),
    ("unsupported-dtype", "a, b, m, k, n, bias", "a.view(i32), b.view(i32), m, k, n, bias", "mmad"),
    ("unsupported-dtype", "a, b, m, k, n, bias", "a, b.view(bf16), m, k, n, bias", "mmad"),
    ("unsupported-dtype", "(c, a, b, m, k, n, bias", "(c.view(i32), a, b, m, k, n, bias", "mmad"),
    ("unsupported-dtype", "fixpipe(y,", "fixpipe(y.view(i32),", "fixpipe"),
    ("wrong-memory", "copy_nz(left,", "copy_nz(a,", "copy_nz(a"),
    ("wrong-memory", "dma.copy(row,", "dma.copy(a,", "dma.copy"),
    ("wrong-memory", "dma.copy(row,", "dma.copy_pad(row,", "dma.copy"),
    ("wrong-memory", "load_b(b, right", "load_b(b, a", "load_b"),
    ("wrong-memory", "a, b, m, k, n, bias", "b, a, m, k, n, bias", "mmad"),
    ("wrong-memory", "bias=first", "bias=row.view(f32)", "mmad"),
    ("wrong-memory", "fixpipe(y, c,", "fixpipe(y, first,", "fixpipe"),
    ("wrong-memory", LAST, "    c.get(0)", "get"),
    ("wrong-core", LAST, "    vec.abs(c, c, 8)", "vec.abs"),
    ("wrong-core", LAST, "    core.buffer(f32, 8)", "core.buffer"),
    ("wrong-core", LAST, "    core.sync(Pipe.V, Pipe.M)", "Pipe.V"),
    ("queue-misuse", LAST, "", "l0c.alloc"),
    ("deadlock", LAST, "    l0c.alloc()", "    l0c.alloc"),
]


@pytest.mark.parametrize("soc", ["910b", "950"])
@pytest.mark.parametrize(("rule", "old", "new", "line"), FAULTS)
def test_a_planted_fault_is_found_at_its_line(rule, old, new, line, soc):
    found = [finding for finding in run(old, new, soc=soc).findings if finding.rule == rule]
    assert any(line in source_at(finding.location) for finding in found)


def test_a_load_may_overwrite_an_earlier_one():
    assert run("cube.load_a(", "cube.load_a(a, right, m, k), cube.load_a(").rules == []


def test_a_vector_core_has_no_cube():
    assert run(kind="vector").rules == ["wrong-core"]


@pytest.mark.parametrize(("n", "rules"), [(48, ["missing-sync"]), (64, [])])
def test_only_a_small_mmad_needs_a_barrier(n, rules):
    assert run("20, 32, 32\n", f"48, 32, {n}\n", "core.barrier(Pipe.M)", "pass").rules == rules


@pytest.mark.parametrize(
    "edit", [("l0c_queue(f32, 4096", "l0c_queue(f32, 65_536"), ("row, n)", "row.view(bf16), n)")]
)
def test_ascend950_has_a_larger_l0c_and_takes_a_bf16_bias(edit):
    assert run(*edit).rules in (["ub-capacity"], ["unsupported-dtype"])
    assert run(*edit, soc="950").rules == []


def test_cores_race_for_a_tile_unless_they_add_atomically():
    assert run(cores=2).rules == ["core-race"]
    clear = """if core.index == 0:
        cube.mmad(c[2048:], a, b, m, k, n), core.barrier()
        cube.fixpipe(y, c[2048:], 20, 32, 32)
    core.sync_all(), core.atomic_add(f32)"""
    ran = run("core.sync(Pipe.M, Pipe.FIX)", clear, LAST, LAST + ", core.atomic_off()", cores=2)
    assert (ran.rules, ran.y[0, 0]) == ([], 32 + 2 * 65)


def test_a_barrier_of_more_blocks_than_cube_cores_hangs():
    assert "deadlock" in run(LAST, LAST + ", core.sync_all()", cores=25).rules
    assert "deadlock" not in run(LAST, LAST + ", core.sync_all()", cores=24).rules
