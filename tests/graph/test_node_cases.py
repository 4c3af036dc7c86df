"""The onnx package's own node cases, on the path that `opkit graph` takes."""

import importlib
import pkgutil
import re
import warnings
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from opkit.graph.catalogue import Catalogue
from opkit.graph.lowering.creators import CREATORS
from opkit.graph.lowering.nodes import Fate
from opkit.graph.running.execution import run
from opkit.spec.dtypes import from_numpy
from opkit.spec.socs import SOCS
from opkit.testing.results import Status
from tests.conftest import ROOT
from tests.graphs import LIBRARY, plan_of

PACKAGE = "onnx.backend.test.case.node"
# Each type of node that is one of the library's operators.
OPERATORS = {
    "Add": "add",
    "Sub": "sub",
    "Mul": "mul",
    "Div": "div",
    "Pow": "pow",
    "Cast": "cast",
    "Min": "minimum",
    "Max": "maximum",
    "Gelu": "gelu",
    "Softmax": "softmax",
    "LayerNormalization": "layer_norm",
    "ReduceMean": "reduce_mean",
    "ReduceSum": "reduce_sum",
    "Gather": "gather",
    "Transpose": "transpose",
    "MatMul": "matmul",
    "Gemm": "matmul",
    "ReverseSequence": "reverse_sequence",
}


def array(given):
    return numpy_helper.to_array(given) if isinstance(given, onnx.TensorProto) else given


@pytest.fixture(scope="module")
def cases():
    """Importing a type's generators adds their cases to the package's list."""
    package = importlib.import_module(PACKAGE)
    wanted = {kind.lower() for kind in CREATORS}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in pkgutil.iter_modules(package.__path__):
            if module.name.replace("_", "") in wanted:
                importlib.import_module(f"{PACKAGE}.{module.name}")
    whole = (case for case in package._NodeTestCases if "_expanded" not in case.name)
    return [case for case in whole if case.model.graph.node[0].op_type in CREATORS]


def is_registered(case):
    """Whether the case's first input and its output have dtypes that the operator has."""
    spec = LIBRARY.package(OPERATORS[case.model.graph.node[0].op_type]).spec
    (inputs, outputs), (x, y) = case.data_sets[0], (spec.inputs[0].name, spec.outputs[0].name)
    dtypes = [from_numpy(array(each).dtype) for each in (inputs[0], outputs[0])]
    if spec.name == "pow" and from_numpy(inputs[1].dtype).kind == "uint":
        return False  # an exponent goes through cast, which has no u32 or u64
    return any([s.types[x].dtype, s.types[y].dtype] == dtypes for s in spec.signatures)


@pytest.mark.parametrize("soc", ["ascend910b", "ascend950"])
def test_a_case_passes_or_is_unsupported(cases, soc):
    catalogue, passed, totals = Catalogue(SOCS.parse(soc)), Counter(), Counter()
    for case in cases:
        (inputs, outputs), kind = case.data_sets[0], case.model.graph.node[0].op_type
        named = zip(case.model.graph.input, map(array, inputs), strict=True)
        given = {i.name: np.asarray(a) for i, a in named if not isinstance(a, list)}
        outcome = run(plan_of(case.model, given, catalogue=catalogue))
        totals[kind] += 1
        if kind in OPERATORS:
            assert (outcome.status is Status.PASSED) == is_registered(case), case.name
        if outcome.status is not Status.PASSED:
            assert outcome.unsupported, case.name
            continue
        assert (list(outcome.fates.values()), outcome.found) == ([Fate.LOWERED], []), case.name
        assert all(value.constant is None for value in outcome.plan.program.outputs.values())
        for actual, expected in zip(outcome.outputs.values(), map(array, outputs), strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case.name
            wide = actual.astype(float), expected.astype(float)
            np.testing.assert_allclose(*wide, case.rtol, case.atol, err_msg=case.name)
        passed[kind] += 1
    assert set(passed) == set(totals) >= set(OPERATORS)
    assert passed.total() >= 150

    page = (ROOT / "docs/graphs.md").read_text(encoding="utf-8")
    if f"onnx {onnx.__version__} " in page:  # another version has other cases
        stated = re.findall(r"^\| (\w+) \| `\w+` \| (\d+) of (\d+) \|", page, re.MULTILINE)
        assert {kind: (int(n), int(of)) for kind, n, of in stated} == {
            kind: (passed[kind], totals[kind]) for kind in OPERATORS
        }
        assert set(passed) == set(CREATORS)
        assert f"**{passed.total()}** pass" in page


def test_the_docs_name_every_type_that_has_a_creator():
    page = (ROOT / "docs/graphs.md").read_text(encoding="utf-8")
    assert set(CREATORS) <= set(re.findall(r"\w+", page))
