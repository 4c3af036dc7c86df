"""Each kernel here has a fault on the line marked `# here`, and is a near miss without it.

A line marked `# there` is the other place that the finding must name.
"""

import numpy as np
import pytest

from opkit.lang import f32, vec

X = np.arange(100, dtype=np.float32)
PLANTED = []


def planted(rule, y=0, **options):
    def declare(kernel):
        options["y"] = np.empty(y, np.float32)
        PLANTED.append(pytest.param(kernel, rule, options, id=f"{rule}:{kernel.__name__}"))
        return kernel

    return declare


def filled(core, n=64, dtype=f32):
    buffer = core.buffer(dtype, n)
    vec.fill(buffer, 1, n)
    core.barrier()
    return buffer
