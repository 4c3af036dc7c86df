"""Many small Ascend C kernels in one build, launched with no operator around them."""

import textwrap
from typing import NamedTuple

import numpy as np

from opkit.ascendc.kernel.arguments import Operands
from opkit.ascendc.kernel.launching import Kernel
from opkit.device.launch import Launch
from opkit.device.memory import Role
from opkit.readers.model import Build, Code, KernelSource
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.operator import OpSpec, Port, Reference, TensorType
from opkit.spec.socs import SOCS, SYSTEM_WORKSPACE, CoreKind
from tests.sharing import shared_cache

PRELUDE = """\
#include "kernel_operator.h"
using namespace AscendC;

template <typename T = float>
GlobalTensor<T> Gm(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}
template <typename T = float>
LocalTensor<T> Ub(uint32_t count) {
    TBuf<TPosition::VECCALC> buffer;
    GetTPipePtr()->InitBuffer(buffer, count * sizeof(T));
    return buffer.Get<T>();
}
template <typename T = float>
LocalTensor<T> In(GM_ADDR address, uint32_t count) {
    LocalTensor<T> tensor = Ub<T>(count);
    DataCopyPad(tensor, Gm<T>(address), {1, uint32_t(count * sizeof(T)), 0, 0, 0}, {});
    PipeBarrier<PIPE_ALL>();
    return tensor;
}
template <typename T>
void Out(GM_ADDR address, const LocalTensor<T>& tensor, uint32_t count) {
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(Gm<T>(address), tensor, {1, uint32_t(count * sizeof(T)), 0, 0, 0});
}
struct Choice {
    int32_t body, option;
};
"""


class Launched(NamedTuple):
    ended: bool
    y: np.ndarray
    device: Launch

    @property
    def findings(self):
        return self.device.journal.findings

    @property
    def rules(self):
        return [finding.rule for finding in self.findings]


class CppKernels:
    """Each body sees `x`, `z`, `y` and `workspace` as GM_ADDR, a TPipe `pipe`, and an int `option`.

    It is compiled at once, so make it in a fixture of module scope.
    """

    def __init__(self, folder, bodies, soc="ascend910b", kind=CoreKind.VECTOR, prelude=""):
        self.names, self.soc, self.kind = list(bodies), SOCS.parse(soc), kind
        self.path = folder / "kernels.cpp"
        cases = "".join(
            f"case {index}: {{\n{textwrap.dedent(body)}\nbreak; }}\n"
            for index, body in enumerate(bodies.values())
        )
        self.path.write_text(
            f'{PRELUDE}{prelude}\nextern "C" __global__ __aicore__ void kernels(GM_ADDR x, '
            "GM_ADDR z, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {\n"
            "GET_TILING_DATA_WITH_STRUCT(Choice, choice, tiling);\n"
            "const int option = choice.option;\nTPipe pipe;\n"
            f"switch (choice.body) {{\n{cases}}}}}\n"
        )
        place = Location(self.path)
        x, z, y = (Port(name, place) for name in "xzy")
        spec = OpSpec("kernels", "Kernels", place, (soc,), (x, z), (y,), (), ())
        arguments = ("x", "z", "y", "workspace", "tiling")
        source = KernelSource(self.path, Reference("kernels", place), (), arguments)
        self.kernel = Kernel(Build(spec, Code(kernel_source=source)), self.soc)
        self.types = dict.fromkeys("xzy", TensorType(DType.f32))
        with shared_cache(folder):
            self.kernel.compile(self.types, 0, kind)

    def launch(
        self, name, x=None, z=None, y=None, option=0, cores=1, auto_sync=True, workspace=0, **more
    ):
        """`y` is an array like the output. An input may be a list of arrays, or None."""
        entry = str(self.path), 1
        device = Launch(self.soc, cores, auto_sync, entry, more.get("observer"), self.kind)
        shapes = {}

        def placed(label, array):
            if isinstance(array, list):
                return [placed(f"{label}[{i}]", each) for i, each in enumerate(array)]
            if array is None:
                return None
            shapes[label] = array.shape
            return device.tensor(label, Role.INPUT, array.reshape(-1).view(np.uint8))

        y = np.empty(0, np.float32) if y is None else y
        output = device.tensor("y", Role.OUTPUT, y.nbytes)
        tiling = np.array([self.names.index(name), option], np.int32).tobytes()
        tensors = [placed("x", x), placed("z", z), output]
        seconds, size = more.get("seconds", 20), SYSTEM_WORKSPACE + workspace
        with shared_cache(self.path.parent):
            operands = Operands(tensors, shapes, tiling, size)
            ended = self.kernel.launch(self.types, 0, device, operands, seconds)
        return Launched(ended, output.data.view(y.dtype).reshape(y.shape), device)

    def computed(self, name, x=None, z=None, y=None, **options):
        """The output of a launch that must have no finding."""
        launched = self.launch(name, x, z, y, **options)
        assert not launched.findings, "\n".join(map(str, launched.findings))
        assert launched.ended
        return launched.y

    def line(self, location):
        """The text of a line that a finding names."""
        assert location.file == self.path
        return self.path.read_text().splitlines()[location.line - 1].strip()
