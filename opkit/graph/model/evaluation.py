"""What ONNX says that one node gives: its types by onnx, and its values by onnxruntime."""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference
from onnx.checker import ValidationError

from opkit.device.arithmetic import Array
from opkit.graph.model.loading import Declared, Node, declared, first_line
from opkit.runtime.protocol import Shape
from opkit.spec.errors import InputError, UnsupportedError

_MOST_SHAPE_ELEMENTS = 64
_OLDEST_OPSET = 7  # that onnxruntime has kernels for
_IR_VERSION = 10
_NUMPY_TYPE = re.compile(r"tensor\((float|float16|double|bool|string|u?int(8|16|32|64))\)")
Type = tuple[np.dtype[Any], Shape]


@lru_cache(maxsize=1024)
def _type_proto(dtype: np.dtype[Any], shape: Shape) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), shape)


def infer(node: Node, types: Mapping[str, Type], known: Mapping[str, Array]) -> dict[str, Declared]:
    """The outputs that onnx can tell. Raises InputError if the node breaks its schema."""
    assert node.schema
    protos = {name: _type_proto(*type_) for name, type_ in types.items()}
    small = (
        (name, a) for name, a in known.items() if a.size <= _MOST_SHAPE_ELEMENTS and a.ndim < 2
    )
    data = {name: numpy_helper.from_array(array) for name, array in small}
    opsets = [helper.make_opsetid(node.domain, node.opset)]
    try:
        found = shape_inference.infer_node_outputs(
            node.schema, node.proto, protos, data, {}, opsets
        )
    except (shape_inference.InferenceError, ValidationError, ValueError, RuntimeError) as error:
        raise InputError(first_line(error).rpartition("Error] ")[2]) from None
    return {name: declared(name, type_) for name, type_ in found.items() if name}


class Evaluator:
    """Runs nodes one at a time. Those that differ only in their shapes share a session."""

    def __init__(self) -> None:
        self.stand_ins: set[str] = set()
        """The types of node that onnxruntime could not run, so that onnx's evaluator did."""
        self._sessions: dict[Hashable, Any] = {}

    def evaluate(self, node: Node, arrays: Mapping[str, Array]) -> dict[str, Array]:
        """Raises InputError if the values are refused, and UnsupportedError if nothing runs it."""
        if node.kind == "Constant" and "value" in node.attributes:
            return {node.outputs[0]: node.attributes["value"]}
        inputs = {name: arrays[name] for name in node.reads}
        narrow = [name for name, array in inputs.items() if array.dtype.name == "bfloat16"]
        if not narrow or node.type == "BitCast":
            return self._run(node, inputs)
        # onnxruntime has few kernels for bf16, and computes f16 in this way too.
        types = infer(node, {name: (a.dtype, a.shape) for name, a in inputs.items()}, inputs)
        results = self._run(
            node, inputs | {name: inputs[name].astype(np.float32) for name in narrow}
        )
        for name, (dtype, _) in types.items():
            if not isinstance(dtype, str):
                results[name] = results[name].astype(dtype.numpy)
        return results

    def _run(self, node: Node, inputs: Mapping[str, Array]) -> dict[str, Array]:
        feeds = {f"x{n}": inputs[name] for n, name in enumerate(node.inputs) if name}
        proto = helper.make_node(
            node.type,
            [name and f"x{n}" for n, name in enumerate(node.inputs)],
            [name and f"y{n}" for n, name in enumerate(node.outputs)],
            domain=node.domain,
        )
        proto.attribute.extend(node.proto.attribute)
        key = proto.SerializeToString(), *(array.dtype for array in feeds.values())
        if key not in self._sessions:
            self._sessions[key] = self._session(node, proto, feeds)
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                results = self._sessions[key].run(None, feeds)
        except Exception as error:  # neither library's exceptions have a base of their own
            raise InputError(first_line(error).rpartition("Status Message: ")[2]) from None
        if not all(isinstance(result, np.ndarray | np.generic) for result in results):
            raise UnsupportedError("it gives something other than tensors")
        return dict(zip(filter(None, node.outputs), map(np.asarray, results), strict=True))

    def _session(self, node: Node, proto: onnx.NodeProto, feeds: Mapping[str, Array]) -> Any:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
            for name, array in feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in proto.output if name]
        # The model's own opset may be newer than onnxruntime, while this node's version is not.
        opset = node.schema.since_version if node.schema else node.opset
        opset = opset if node.domain else max(opset, min(node.opset, _OLDEST_OPSET))
        model = helper.make_model(
            helper.make_graph([proto], node.type, inputs, outputs),
            opset_imports=[helper.make_opsetid(node.domain, opset)],
            ir_version=_IR_VERSION,
        )
        if session := _runtime_session(model):
            return session
        from onnx.reference import ReferenceEvaluator

        try:
            evaluator = ReferenceEvaluator(model)
        except Exception:
            raise UnsupportedError(f"neither onnxruntime nor onnx can run {node.kind}") from None
        self.stand_ins.add(node.kind)
        return evaluator


def _runtime_session(model: onnx.ModelProto) -> Any:
    """None if onnxruntime lacks the node, or has types that it cannot exchange with NumPy."""
    import onnxruntime  # a plan that folds nothing never needs it

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors come back as exceptions
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0
        )
    except Exception:
        return None
    ports = (*session.get_inputs(), *session.get_outputs())
    return session if all(_NUMPY_TYPE.fullmatch(port.type) for port in ports) else None
