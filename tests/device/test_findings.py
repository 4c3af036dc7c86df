"""The run-time rules: the planted faults, and their finer points."""

import inspect

import numpy as np
import pytest

from opkit.lang import Pipe, Repeats, dma, f32, u8, vec
from opkit.spec.findings import Severity
from tests.device.planted import bounds, cores, fields, ordering, queues, reported, undefined  # noqa: F401
from tests.device.planted.declaring import PLANTED, X, filled
from tests.kernels import launch, source_at


@pytest.mark.parametrize(("kernel", "rule", "options"), PLANTED)
def test_a_planted_fault_is_found_at_its_line(kernel, rule, options):
    findings = launch(kernel, X, fault=True, **options).findings
    finding = next(f for f in findings if f.rule == rule and "# here" in source_at(f.location))
    assert finding.severity is Severity.ERROR
    assert finding.core is not None
    if "# there" in inspect.getsource(kernel):
        assert any("# there" in source_at(place) for place, _ in finding.related)


@pytest.mark.parametrize(("kernel", "rule", "options"), PLANTED)
def test_its_near_miss_is_quiet(kernel, rule, options):
    assert launch(kernel, X, fault=False, **options).findings == []


@pytest.mark.parametrize(("n", "severity"), [(104, Severity.WARNING), (105, Severity.ERROR)])
def test_a_read_past_the_end_is_a_warning_only_within_the_last_block(n, severity):
    (finding,) = launch(lambda core, x, y: dma.copy_pad(core.buffer(f32, n), x, n), X).findings
    assert (finding.rule, finding.severity) == ("gm-out-of-bounds", severity)
    assert finding.byte_range == (400, n * 4)


def test_an_overrun_still_gives_the_values_inside_the_tensor():
    def kernel(core, x, y):
        core.copy_queue(f32, 128).move(y, x, 128)

    ran = launch(kernel, X, y=X)
    assert set(ran.rules) == {"gm-out-of-bounds"}
    np.testing.assert_array_equal(ran.y, X)


def test_a_repeated_fault_is_one_finding_with_a_count_and_the_first_core():
    def kernel(core, x, y):
        for _ in range(5 if core.index else 0):
            vec.fill(core.buffer(f32, 8), 0, 9)

    (finding,) = launch(kernel, X, cores=3).findings
    assert (finding.core, finding.count, finding.byte_range) == (1, 10, (32, 36))


def test_950_does_not_promise_that_a_count_of_zero_does_nothing():
    def kernel(core, x, y):
        vec.fill(core.buffer(f32, 8), 0, 0)

    assert launch(kernel, X).findings == []
    assert [f.severity for f in launch(kernel, X, soc="950").findings] == [Severity.WARNING]


def test_atomics_of_one_kind_need_no_order():
    def kernel(core, x, y):
        ones = filled(core)
        if core.index == 0:
            dma.copy(y, ones, 8)
        core.sync_all()
        core.atomic_add(f32)
        dma.copy(y, ones, 8)
        dma.copy(y, ones, 8)
        core.atomic_off()

    ran = launch(kernel, X, y=X[:8], cores=3)
    assert (ran.findings, ran.y.tolist()) == ([], [7] * 8)


@pytest.mark.parametrize(("auto_sync", "element"), [(True, 8), (False, 16)])
def test_a_scalar_store_may_follow_a_copy_with_auto_sync_or_in_another_line(auto_sync, element):
    def kernel(core, x, y):
        dma.copy(y, filled(core), element)
        y.set(element, 9.0)

    ran = launch(kernel, X, y=X[: element + 1], auto_sync=auto_sync)
    assert (ran.findings, ran.y.tolist()) == ([], [1] * element + [9])


@pytest.mark.parametrize("soc", ["910b", "950"])
@pytest.mark.parametrize("reduce", [vec.reduce_sum, vec.reduce_max])
def test_a_work_buffer_is_in_ub_and_aligned_even_where_it_goes_unused(reduce, soc):
    def kernel(core, x, y, in_gm):
        reduce(core.buffer(f32, 8), filled(core), x if in_gm else core.buffer(f32, 64)[3:], 64)

    assert launch(kernel, X, soc=soc, in_gm=False).rules == ["misaligned-address"]
    with pytest.raises(TypeError, match="works on UB"):
        launch(kernel, X, soc=soc, in_gm=True)


@pytest.mark.parametrize("soc", ["910b", "950"])
@pytest.mark.parametrize(("given", "missing"), [("pitch", "stride"), ("stride", "pitch")])
def test_rows_say_which_distance_is_missing(given, missing, soc):
    def kernel(core, x, y):
        core.copy_queue(f32, 32).move(y, x, 8, rows=4, **{given: 8})

    (finding,) = launch(kernel, X, y=X[:32], soc=soc).findings
    assert f"4 rows, but their {missing} in" in finding.message


@pytest.mark.parametrize(
    "step",
    [
        lambda x, b: vec.abs(b, b, 8.0),
        lambda x, b: vec.abs(b, b, Repeats(8, 1, 8.0)),
        lambda x, b: vec.reduce_sum(b, b, b, 8.0),
        lambda x, b: vec.repeat_sum(b, b, 8.0, 1),
        lambda x, b: dma.copy(b, x, 8.0),
        lambda x, b: dma.copy_pad(b, x, 8, rows=8.0),
        lambda x, b: x[8.0:],
    ],
)
def test_a_float_is_refused_where_an_int_belongs(step):
    with pytest.raises(TypeError, match=r"must be an int, not 8\.0; divide with //"):
        launch(lambda core, x, y: step(x, filled(core)), X)


def test_a_tile_must_be_positive_unless_there_is_no_work():
    def kernel(core, x, y, total, tile):
        assert list(core.tiles(total, total, tile)) == []

    assert launch(kernel, X, total=0, tile=0).findings == []
    for tile in (0, -1):
        with pytest.raises(ValueError, match="a tile of at least 1 element"):
            launch(kernel, X, total=8, tile=tile)


@pytest.mark.parametrize(("writes", "rules"), [(False, []), (True, ["missing-sync"])])
def test_a_vector_write_may_follow_a_scalar_read_but_not_a_scalar_write(writes, rules):
    def kernel(core, y):
        buffer = core.buffer(f32, 8)
        vec.fill(buffer, 1, 8)
        core.barrier()
        buffer.set(0, 2.0) if writes else buffer.get(0)
        vec.fill(buffer, 3, 8)

    assert launch(kernel, auto_sync=False).rules == rules


@pytest.mark.parametrize(("soc", "rules"), [("ascend910b", ["missing-sync"]), ("ascend950", [])])
def test_only_ascend910b_needs_a_barrier_between_vector_instructions(soc, rules):
    def kernel(core, y):
        buffer = core.buffer(f32, 8)
        vec.fill(buffer, 1, 8)
        vec.abs(buffer, buffer, 8)

    assert launch(kernel, auto_sync=False, soc=soc).rules == rules


def test_an_overfull_memory_is_reported_where_it_fills_and_not_again():
    def kernel(core, y):
        core.buffer(u8, 150_000)
        core.buffer(u8, 150_000)  # here
        core.buffer(u8, 64)

    (finding,) = launch(kernel).findings
    assert (finding.rule, "# here" in source_at(finding.location)) == ("ub-capacity", True)


def test_a_scalar_given_for_a_buffer_names_the_instruction_that_takes_one():
    with pytest.raises(TypeError, match=r"use vec\.muls"):
        launch(lambda core, y: vec.mul(filled(core), filled(core), 2.0, 64))


def test_a_write_in_place_waits_for_an_earlier_read_however_many_came_before():
    def kernel(core, y, reads):
        a, b = filled(core), core.buffer(f32, 64)
        for _ in range(reads):
            core.barrier(Pipe.V)
            vec.abs(b, a, 64)
        vec.adds(a, a, 1.0, 64)

    for reads in range(1, 70):
        assert launch(kernel, auto_sync=False, reads=reads).rules == ["missing-sync"], reads
