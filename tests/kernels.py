"""Running a bare function as a kernel, with no package around it."""

import linecache
from typing import NamedTuple

import numpy as np

from opkit.device.launch import Launch
from opkit.device.memory import Role
from opkit.lang import Core, Global, u8
from opkit.spec.dtypes import from_numpy
from opkit.spec.socs import SOCS, CoreKind


class Ran(NamedTuple):
    y: np.ndarray
    findings: list

    @property
    def rules(self):
        return [finding.rule for finding in self.findings]


def launch(kernel, *inputs, y=None, cores=1, soc="910b", auto_sync=True, kind="vector", **extra):
    """Call `kernel(core, *inputs, y, **extra)`. `y` is an array like the output."""
    like = np.empty(0, np.float32) if y is None else y
    code = kernel.__code__
    entry = code.co_filename, code.co_firstlineno
    device = Launch(SOCS.parse(soc), cores, auto_sync, entry, kind=CoreKind(kind))
    regions = [device.tensor("x", Role.INPUT, x.reshape(-1).view(np.uint8)) for x in inputs]
    regions.append(device.tensor("y", Role.OUTPUT, like.nbytes))
    dtypes = [from_numpy(array.dtype) for array in (*inputs, like)]
    workspace = device.tensor("the workspace", Role.WORKSPACE, 4096)

    def run(core):
        tensors = (Global(core, r, 0, dtype, 0) for r, dtype in zip(regions, dtypes, strict=True))
        kernel(Core(device, core, Global(core, workspace, 0, u8, 0)), *tensors, **extra)

    device.run(run)
    return Ran(regions[-1].data.view(like.dtype).reshape(like.shape), device.journal.findings)


def computed(step, *inputs, y, soc="910b"):
    """Load the inputs, call `step(out, *buffers)`, and give `out`. There must be no finding."""

    def kernel(core, *tensors):
        *sources, target = tensors
        queues = [
            core.input_queue(t.dtype, x.size, 1) for t, x in zip(sources, inputs, strict=True)
        ]
        loaded = [q.load(t, 0, x.size) for q, t, x in zip(queues, sources, inputs, strict=True)]
        result = core.output_queue(target.dtype, y.size, 1)
        out = result.alloc()
        step(out, *loaded)
        result.store(target, 0, out, y.size)
        for queue, buffer in zip(queues, loaded, strict=True):
            queue.free(buffer)

    ran = launch(kernel, *inputs, y=y, soc=soc)
    assert ran.findings == []
    return ran.y


def source_at(location):
    return linecache.getline(str(location.file), location.line)
