"""The model's shortcuts, against a byte-by-byte account."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opkit.device.footprints import Lanes, first_shared, rows
from opkit.device.memory import Origin, Region, Role, Undefined
from opkit.device.ordering import Ordering, Use
from opkit.device.pipes import Pipe

SITE = ("kernel.py", 1)
starts = st.integers(0, 24)
footprints = st.builds(
    lambda count, length, gap: rows(count, length, length + gap),
    *(st.integers(least, 4) for least in (1, 1, 0)),
) | st.builds(
    lambda index: Lanes(np.array(index), 2), st.lists(st.integers(0, 9), min_size=1, unique=True)
)
pipes = st.sampled_from([Pipe.V, Pipe.MTE2, Pipe.MTE3])


def touched(footprint, start):
    return set((footprint.addresses() + start).tolist())


@given(footprints, starts, footprints, starts)
def test_two_footprints_share_what_their_bytes_share(a, a_start, b, b_start):
    common, shared = touched(a, a_start) & touched(b, b_start), first_shared(a, a_start, b, b_start)
    assert (shared and shared[0]) == min(common, default=None)
    assert set(range(*shared or (0,))) <= common


@given(st.lists(st.tuples(footprints, starts, st.booleans())))
def test_a_region_knows_which_bytes_are_defined(stores):
    region, expected = Region("a buffer", Role.BUFFER, SITE, 64), set()
    for footprint, start, is_defined in stores:
        junk = np.full(footprint.size, 0xFF, np.uint8)
        region.store(
            start, footprint, junk, None if is_defined else Undefined(junk, Origin(SITE, ""))
        )
        expected = (set.union if is_defined else set.difference)(
            expected, touched(footprint, start)
        )
        assert {at for at in range(64) if not region.load(at, rows(1, 1, 1))[1]} == expected


@patch("opkit.device.ordering._SHORT_LOG", 1)  # so that accesses are retired too
@given(
    st.lists(
        st.tuples(pipes, pipes) | st.tuples(pipes, st.sampled_from(Use), footprints, starts),
        max_size=40,
    )
)
def test_hazards_are_exactly_the_unordered_conflicts(program):
    ordering, region = Ordering(False, list(Pipe), False), Region("a buffer", Role.BUFFER, SITE, 64)
    accesses, complete = [], {pipe: set() for pipe in Pipe}
    for step in program:
        if len(step) == 2:
            source, target = step
            ordering.sync(source, target)
            own = {number for number, access in enumerate(accesses) if access[0] is source}
            complete[target] |= complete[source] | own
            continue
        pipe, use, footprint, start = step
        expected = any(
            number not in complete[pipe]
            and (use is Use.WRITE or use is not other)
            and theirs & touched(footprint, start)
            for number, (_, other, theirs) in enumerate(accesses)
        )
        timeline = ordering.timelines[pipe]
        timeline.issued += 1
        assert bool(timeline.access(region, start, footprint, use, SITE)) == expected
        accesses.append((pipe, use, touched(footprint, start)))


@pytest.mark.parametrize(("start", "is_hazard"), [(0, True), (8, True), (32, False)])
def test_an_old_access_is_remembered_through_many_to_other_bytes(start, is_hazard):
    ordering, region = Ordering(False, list(Pipe), False), Region("a buffer", Role.BUFFER, SITE, 64)
    vector, copies = ordering.timelines[Pipe.V], ordering.timelines[Pipe.MTE2]
    for place in [0] + [8, 16] * 500:
        vector.issued += 1
        assert vector.access(region, place, rows(1, 8, 8), Use.READ, SITE) is None
    assert len(vector.trails[region, Use.READ].log) < 100
    copies.issued += 1
    assert bool(copies.access(region, start, rows(1, 8, 8), Use.WRITE, SITE)) == is_hazard
