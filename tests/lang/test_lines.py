import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from opkit.lang import lines


@settings(max_examples=400)
@given(st.tuples(*[st.integers(1, 40) | st.integers(1, 30_000)] * 3), st.integers(64, 160))
def test_tiles_fit_their_capacity_and_are_not_mostly_padding(shape, blocks):
    most = 64 * blocks
    cut = lines.cut(*shape, most)
    assert cut.tile_lines * cut.tile_steps <= cut.lanes <= most
    assert cut.groups * cut.parts <= 5 * np.prod(shape, dtype=float) / most + 1
