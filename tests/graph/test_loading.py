"""Model files that are damaged, out of order, or have external data."""

import random
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto

from tests.graphs import block, saved


def cut_short(proto):
    return proto.SerializeToString()[:-40]


def future_opset(proto):
    proto.opset_import[0].version = 999


def no_opset(proto):
    del proto.opset_import[:]


def short_weights(proto):
    proto.graph.initializer[0].raw_data = b"1234"


def lost_tensor(proto):
    proto.graph.node[1].input[0] = "ghost"


def cycle(proto):
    proto.graph.node[0].input[0] = "gelu"


def written_twice(proto):
    proto.graph.node[1].output[0] = "to_nchw"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut_short, "is not an ONNX model, or is cut short"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\n", "is not an ONNX model"),
        (lambda _: b"", "is not an ONNX model"),
        (future_opset, "has the unknown opset 999"),
        (no_opset, "imports no opset for ai.onnx"),
        (short_weights, "the data of c0 does not fit its type"),
        (lost_tensor, "norm (BatchNormalization) reads ghost, which nothing gives"),
        (cycle, "a cycle keeps to_nchw"),
        (written_twice, "writes to_nchw, which already has a value"),
    ],
)
def test_a_damaged_model_gets_a_message(cli, damage, message):
    data = damage(proto := block())
    Path("model.onnx").write_bytes(proto.SerializeToString() if data is None else data)
    done = cli("graph", "model.onnx", "--dim=batch=1")
    assert done.code == 2
    assert message in done.err


def test_no_changed_byte_gives_a_traceback_or_a_wrong_value(cli):
    whole, rng, codes = block().SerializeToString(), random.Random(0), set()
    for _ in range(60):
        data = bytearray(whole)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        Path("model.onnx").write_bytes(data)
        done = cli("graph", "model.onnx", "--dim=batch=1")
        assert "mismatch" not in done.out
        codes.add(done.code)
    assert codes == {0, 1, 2}


def test_nodes_may_be_in_any_order(cli):
    (proto := block()).graph.node.reverse()
    assert cli("graph", saved(proto), "--dim=batch=1").code == 0


def test_external_data_is_read_from_beside_the_model(cli):
    Path("far").mkdir()
    onnx.save(block(), "far/m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    command, data = ("graph", "far/m.onnx", "--dim=batch=1"), Path("far/w.bin")
    assert cli(*command).code == 0
    assert cli(*command, "--save-plan", data).code == 2
    data.write_bytes(data.read_bytes()[:20])
    assert "cannot read w.bin, the external data of c1" in cli(*command).err
    data.rename("w.bin")
    assert "the external data of c0: it is not beside the model" in cli(*command).err


def test_external_data_outside_the_models_folder_is_refused(cli):
    Path("far").mkdir(), Path("private.bin").write_bytes(bytes(12))
    tensor = (proto := block()).graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="../private.bin")
    Path("far/m.onnx").write_bytes(proto.SerializeToString())
    done = cli("graph", "far/m.onnx", "--dim=batch=1")
    assert done.code == 2
    assert "cannot read ../private.bin" in done.err
