"""Running small ONNX models in the tests."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from benchmarks.onnx_models import Draft
from opkit.graph.catalogue import Catalogue
from opkit.graph.model.feeds import bind
from opkit.graph.model.loading import load_model
from opkit.graph.planning import Plan
from opkit.graph.running.execution import run
from opkit.spec.socs import ASCEND910B

LIBRARY = Catalogue(ASCEND910B)
TO_NCHW, TO_NHWC = [0, 3, 1, 2], [0, 2, 3, 1]
needs_new_runtime = pytest.mark.skipif(
    tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 24),
    reason="this onnxruntime gets the reference wrong, or refuses it",
)


def weight(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(0.5, 1.5, shape).astype(dtype)


def batch_norm(draft: Draft, x, channels, **attributes):
    weights = (weight(channels, seed=seed) for seed in range(4))
    return draft.node("BatchNormalization", x, *weights, **attributes)


def saved(model, name="model.onnx"):
    onnx.save(model, name)
    return Path(name)


def plan_of(proto, given=None, dims=None, catalogue=LIBRARY, fuse=True):
    model = load_model(saved(proto), catalogue.claimed)
    return Plan(model, bind(model, given or {}, dims or {}), catalogue, fuse)


def by_onnxruntime(proto, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    return session.run(None, inputs)


def checked(proto, tolerance=1e-4, **options):
    """The plan, once its outputs have matched both opkit's reference and the whole model's."""
    outcome = run(plan := plan_of(proto, **options))
    assert (outcome.unsupported, outcome.found, outcome.matched) == ({}, [], True)
    expected = by_onnxruntime(proto, plan.inputs(0))
    for actual, wanted in zip(outcome.outputs.values(), expected, strict=True):
        slack = tolerance * np.abs(wanted.astype(float)).max(initial=0)
        np.testing.assert_allclose(actual, wanted, tolerance, slack, strict=True)
    return plan


def ops(plan):
    return [step.op for step in plan.program.launches]


def reasons(proto, **options):
    return {node.name: why for node, why in plan_of(proto, **options).lowered.reasons.items()}


def block():
    d = Draft()
    x = d.node("Transpose", d.input("x", ("batch", 4, 5, 3)), perm=TO_NCHW, name="to_nchw")
    x = d.node("Transpose", batch_norm(d, x, 3, name="norm"), perm=TO_NHWC, name="to_nhwc")
    x = d.node("Gelu", d.node("Add", x, weight(3), name="shift"), name="gelu")
    x = d.node("Flatten", d.node("ReduceMean", x, [1, 2], name="pool"), name="flat")
    return d.model(d.node("Softmax", d.node("Gemm", x, weight(3, 7), name="dense"), name="y"))
