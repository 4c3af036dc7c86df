import struct

import numpy as np
import pytest

from opkit.ascendc.kernel.arguments import Operands
from opkit.ascendc.kernel.launching import Kernel
from opkit.device.launch import Launch
from opkit.device.memory import Role
from opkit.readers.model import Build, Code, KernelSource
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError
from opkit.spec.findings import Location
from opkit.spec.keys import Axis, KeySpace, Selection
from opkit.spec.operator import OpSpec, Port, Reference, TensorType
from opkit.spec.socs import ASCEND910B
from tests.sharing import shared_cache

SOURCE = """\
#include "kernel_operator.h"
#include "beside.h"

template <typename T, int mode>
__global__ __aicore__ void update(GM_ADDR var, GM_ADDR out, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(own::Tiling);
    GET_TILING_DATA(whole, tiling);
    GET_TILING_DATA_MEMBER(own::Tiling, second, second, tiling);
    AscendC::GlobalTensor<DTYPE_VAR> tensor;
    tensor.SetGlobalBuffer((__gm__ DTYPE_VAR*)var);
#if ORIG_DTYPE_VAR == DT_INT32 && FORMAT_VAR == FORMAT_ND
    const int values[] = {whole.first, second, whole.unsent, sizeof(T), mode, TILING_KEY_IS(257)};
    for (int i = 0; i < 6; ++i) tensor.SetValue(i, tensor.GetValue(i) + values[i]);
#endif
}

void launch(uint8_t* var, void* stream) {
    update<half, 7><<<1, nullptr,
                      stream>>>(var, var, var, var);
}
"""
X = np.full(8, 100, np.int32)
TYPES = {"var": TensorType(DType.i32), "var.out": TensorType(DType.i32)}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    (folder / "beside.h").write_text(
        "namespace own { struct Tiling { int first, second, unsent; }; }"
    )
    (path := folder / "update.cpp").write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    place = Location(path)
    axes = Axis("T", "dtype", (DType.f16,), 8, place), Axis("mode", "uint", (5, 7), 1, place)
    keys, ports = KeySpace(axes, (Selection({}, place),)), (Port("var", place),)
    spec = OpSpec("update", "Update", place, ("ascend910b",), ports, ports, (), (), keys)
    arguments = ("var", "var", "workspace", "tiling")
    source = KernelSource(path, Reference("update", place), (), arguments, 2)
    return Build(
        spec, Code(kernel_source=source._replace(default_struct=Reference("Tiling", place)))
    )


def launched(build, tmp_path, key=257):
    device = Launch(ASCEND910B, 1, True, ("", 1))
    tensors = [device.tensor("var", Role.INPUT, X.view(np.uint8))]
    tensors += [device.tensor("var", Role.OUTPUT, X.nbytes)]
    with shared_cache(tmp_path):
        kernel = Kernel(build, ASCEND910B)
        operands = Operands(tensors, {}, struct.pack("2i", 1, 2), 0)
        assert kernel.launch(TYPES, key, device, operands, 20)
    assert device.traffic[tensors[-1]].writer(0).site == (str(build.spec.location.file), 13)
    return tensors[-1].data.view(np.int32).tolist(), device.journal.findings


def test_a_build_has_its_key_its_dtypes_and_its_struct_and_updates_in_place(build, tmp_path):
    assert launched(build, tmp_path) == ([101, 102, 99, 102, 107, 101, 100, 100], [])
    assert X.tolist() == [100] * 8


def test_a_key_that_no_selection_has_is_not_built(build, tmp_path):
    with pytest.raises(KernelError, match=r"key-unhandled.*key 3,"):
        launched(build, tmp_path, key=3)
