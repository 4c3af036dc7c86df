"""The library's operators on both SoCs, and the strategies that draw their inputs."""

import numpy as np
from hypothesis import strategies as st

import opkit
from opkit.readers.discovery import library
from opkit.spec.dtypes import DType

SOCS = ("ascend910b", "ascend950")
LOADED = {(name, soc): opkit.load(name, soc=soc) for name in library() for soc in SOCS}
socs, seeds = st.sampled_from(SOCS), st.integers(0, 99)
floats = st.sampled_from([DType.f16, DType.f32])


@st.composite
def shapes(draw, least_rank, most_rank, most=120_000):
    """Mostly short axes, with one or two long enough for tails, tiles and several cores."""
    shape = draw(
        st.lists(
            st.sampled_from([1, 1, 2, 2, 3, 3, 4, 5, 7]), min_size=least_rank, max_size=most_rank
        )
    )
    for _ in range(draw(st.integers(0, 2)) if shape else 0):
        axis = draw(st.integers(0, len(shape) - 1))
        room = max(most // max(int(np.prod(shape)) // max(shape[axis], 1), 1), 1)
        shape[axis] = min(
            room, draw(st.sampled_from([0, 15, 17, 33, 129, 257, 2049, 3841, 9001, most]))
        )
    return tuple(shape)


def issued(run):
    """The instructions of a launch, on all its cores and pipes."""
    return sum(sum(core.ordering.issued) for core in run.device.finished)
