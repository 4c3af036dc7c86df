import gc
import weakref

import numpy as np
import pytest

import opkit


@pytest.mark.parametrize("name", ["add", "matmul"])
def test_a_result_is_freed_without_a_collection(name):
    function, x = opkit.load(name), np.ones((64, 64), np.float16)
    gc.disable()
    try:
        memory = weakref.ref(function(x, x).base)
        assert memory() is None
    finally:
        gc.enable()
