"""`opkit graph`: layouts against an exhaustive search, planning time, and a real encoder.

python -m benchmarks.graphs [MODEL.onnx]

The model is onnx/model.onnx of Xenova/all-MiniLM-L6-v2, or another with BERT's three inputs.
"""

from __future__ import annotations

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from benchmarks.onnx_models import RandomModel, fewest_transposes
from opkit.graph.catalogue import Catalogue
from opkit.graph.model.feeds import bind
from opkit.graph.model.loading import load_model
from opkit.graph.planning import Plan
from opkit.graph.running.execution import planned, run
from opkit.spec.socs import ASCEND910B

RANDOM_MODELS = 1000
TOKENS = 16


def plan_of(path: Path, catalogue: Catalogue) -> Plan:
    model = load_model(path)
    return Plan(model, bind(model, {}, {}), catalogue)


def left_by_onnxruntime(path: Path) -> int:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(optimised := path.with_name("optimised.onnx"))
    options.log_severity_level = 3
    onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return sum(node.op_type == "Transpose" for node in onnx.load(optimised).graph.node)


def layouts(path: Path) -> None:
    catalogue, rows, matched = Catalogue(ASCEND910B), [], 0
    for seed in range(RANDOM_MODELS):
        drawn = RandomModel(seed, 4 + seed % 7)
        onnx.save(drawn.model, path)
        matched += bool(run(plan := plan_of(path, catalogue)).matched)
        counts = plan.conversions_before, left_by_onnxruntime(path), plan.program.conversions
        rows.append((*counts, fewest_transposes(drawn)))
    table = np.array(rows)
    print(f"{RANDOM_MODELS:,} random models of 4 to 10 nodes, of which {matched:,} match")
    for name, column in zip(("as written", "onnxruntime", "opkit", "fewest"), table.T, strict=True):
        share = np.mean(column == table[:, 3])
        print(f"  {name:<12}{column.sum():6,} transposes, the fewest in {share:.1%}")
    theirs, ours = table[:, 1], table[:, 2]
    print(
        f"  opkit has fewer than onnxruntime in {sum(ours < theirs)}, more in {sum(ours > theirs)}"
    )


def planning(path: Path) -> None:
    for reach in (4, 1000):
        print(f"planning random models whose nodes read any of the last {reach:,} tensors")
        for nodes in (1250, 2500, 5000, 10_000):
            onnx.save(RandomModel(0, nodes, reach).model, path)
            started = time.process_time()
            outcome = planned(plan_of(path, Catalogue(ASCEND910B)))
            seconds = time.process_time() - started
            assert outcome.launches
            each = f"{seconds / nodes * 1e3:.2f} ms a node"
            print(
                f"  {nodes:6,} nodes, {len(outcome.launches):6,} launches: {seconds:5.2f} s, {each}"
            )


def encoder(model: Path, folder: Path) -> None:
    """The whole command in a process of its own, against the whole model in onnxruntime."""
    words = np.random.default_rng(0).integers(1000, 30_000, TOKENS - 5)
    inputs = {
        "input_ids": np.array([[101, *words, 102, 0, 0, 0]]),
        "attention_mask": np.array([[1] * (TOKENS - 3) + [0] * 3]),
        "token_type_ids": np.zeros((1, TOKENS), np.int64),
    }
    command = [sys.executable, "-m", "opkit", "graph", str(model), "--out=.", "--format=json"]
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
        command.append(f"--input={name}={name}.npy")
    report = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{model.name}: {report['status']}, {len(report['findings'])} findings")
    conversions = f"{report['conversions_before']} to {report['conversions']} conversions"
    print(f"  {len(report['nodes'])} nodes, {len(report['launches'])} launches, {conversions}")
    print(f"  {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB")
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    for output, expected in zip(report["outputs"], session.run(None, inputs), strict=True):
        error = np.abs(np.load(folder / output["file"]) - expected).max()
        print(f"  {output['output']} is within {error:.1e} of onnxruntime")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model in sys.argv[1:2]:
            encoder(Path(model).absolute(), folder)
        layouts(folder / "model.onnx")
        planning(folder / "model.onnx")


if __name__ == "__main__":
    main()
