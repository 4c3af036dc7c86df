"""add3 and scale over random shapes, against references written another way."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from opkit.spec.layouts import Layout
from opkit.testing.values.drawing import draw
from tests.ops.drawing import LOADED, floats, seeds, shapes, socs


@given(shapes(0, 8), floats, st.floats(-8, 8, width=16), socs, seeds)
def test_add3(shape, dtype, bias, soc, seed):
    x1, x2 = (draw(np.random.default_rng([seed, n]), shape, dtype, exact=False) for n in (1, 2))
    y = LOADED["add3", soc](x1, x2, const_bias=bias)
    expected = (x1.astype(np.float32) + x2 + np.float32(bias)).astype(dtype.numpy)
    np.testing.assert_array_equal(y, expected, strict=True)


@given(shapes(2, 4), floats, st.booleans(), socs, seeds)
def test_scale(shape, dtype, has_bias, soc, seed):
    rng = np.random.default_rng(seed)
    x, scale, bias = (
        draw(rng, each, dtype, exact=False) for each in (shape, shape[1:2], shape[1:2])
    )
    last = np.moveaxis(x, 1, -1) * scale
    expected = np.moveaxis(last + bias if has_bias else last, -1, 1)
    y = LOADED["scale", soc](x, scale, bias if has_bias else None)
    np.testing.assert_array_equal(y, expected, strict=True)


@settings(max_examples=60)
@given(shapes(2, 4, 8_000), floats, st.booleans(), socs, seeds)
def test_scale_in_nc1hwc0_gives_what_it_gives_in_nd(shape, dtype, has_bias, soc, seed):
    rng, plain = np.random.default_rng(seed), LOADED["scale", soc]
    x, scale, bias = (draw(rng, s, dtype, exact=False) for s in (shape, shape[1:2], shape[1:2]))
    scale[:1] = np.inf  # which must not reach the padding
    blocked = [s for s in plain.signatures if s.types["y"].layout is Layout.NC1HWC0]
    arguments = x, scale, bias if has_bias else None
    y = replace(plain, signatures=blocked)(*arguments)
    np.testing.assert_array_equal(y, plain(*arguments), strict=True)
