"""Every library operator and scaffold, as Python and as the C++ that it is exported to."""

import os
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from opkit.readers.discovery import library
from opkit.runtime.protocol import by_label
from opkit.spec.dtypes import DType
from opkit.system.bundled import bundled
from tests.round_trips import Twins, write_export

pytestmark = pytest.mark.usefixtures("compiles")
SCAFFOLDS = sorted(folder.name for folder in bundled("scaffolds").iterdir() if folder.is_dir())
ON_950_TOO = ("matmul", "softmax", "reverse_sequence")
"""Their support code or their tiling differs there."""
WHOLE = os.environ.get("WHOLE_ROUND_TRIP")
"""A SoC, on which to launch every case."""
SMALL = 100_000
EVERY_SHAPE = "add3"
"""Other formulas have its loops around other instructions, so a few shapes do for each kernel."""


def compare(twins):
    """Plans every case. Launches the small ones of one build of each kernel."""
    builds, spec, again = {}, twins.python.spec, Counter()
    is_brief = spec.schedule and spec.name != EVERY_SHAPE and not WHOLE
    kernels = {variant.kernel.name for variant in spec.variants}
    for trial, call in twins.calls(until=lambda: builds.keys() == kernels):
        tiling, case = twins.same_plan(call), trial.case
        if tiling is None or not case.launches or case.refusal is not None:
            continue
        build = trial.label, tiling.entry.key
        size = sum(array.size for array in by_label(call.inputs).values())
        if WHOLE or tiling.entry.kernel not in builds:
            builds[tiling.entry.kernel] = build
        elif builds[tiling.entry.kernel] != build or size > SMALL:
            continue
        elif is_brief:
            if size < 100 or again[build] == 2:
                continue
            again[build] += 1
        twins.same_outputs(call)
    assert builds.keys() == kernels


@pytest.mark.parametrize("name", [*library(), *(f"new_{each}" for each in SCAFFOLDS)])
def test_an_export_does_what_its_package_does(name, cli, new, tmp_path):
    source = library()[name].path if name in library() else new(name, name.removeprefix("new_"))
    built = cli("build", source, "--target", "ascendc", "--out", "build")
    assert built.code == 0, built.out
    moved = shutil.move(tmp_path / "build" / name, tmp_path / "elsewhere" / name)

    for file in moved.glob("op_*/*.[ch]*"):
        assert max(map(len, file.read_text().splitlines())) <= 120, file
        if file.parent.name == "op_kernel":
            assert not re.search(
                r"\b(std::|new|throw|double)\b", re.sub("//.*", "", file.read_text())
            )

    checked = cli("check", moved, "--strict", "--format", "json")
    assert (checked.code, checked.json) == (0, {"ops": [name], "findings": [], "unread": []})

    for soc in [WHOLE] if WHOLE else ["ascend910b", *["ascend950"] * (name in ON_950_TOO)]:
        compare(Twins(source, moved, soc))

    first_case = next(moved.glob("tests/st/*.csv")).read_text().splitlines()[1].partition(",")[0]
    chosen = ("--soc", WHOLE) if WHOLE else ("-k", first_case)
    tested = cli("test", moved, *chosen, "--format", "json")
    assert tested.code == 0, [each for each in tested.json["cases"] if each["status"] != "passed"]
    assert any(each["matched"] for each in tested.json["cases"])


def test_a_formula_that_reduces_and_selects_does_the_same(package, tmp_path):
    manifest = """
        inputs = [{ name = "x" }, { name = "gamma" }]
        outputs = [{ name = "y" }]
        attrs = [{ name = "epsilon", type = "float" }]
        signatures = [{ x = "bf16", gamma = "f32", y = "f32" }]
    """
    folder = package(manifest, "", "")
    for name in ("tiling.py", "kernel.py"):
        (folder / name).unlink()
    (folder / "compute.py").write_text(
        "from opkit.compute import Tensor, max, mean, rsqrt, tanh, where\n\n"
        "def compute(x: Tensor, gamma: Tensor, epsilon: float) -> Tensor:\n"
        "    scaled = x * rsqrt(mean(x * x, keepdims=True) + epsilon / 3) * gamma\n"
        "    return where(x > 0, tanh(scaled), max(x, keepdims=True))\n"
    )
    pair = Twins(folder, write_export(folder, tmp_path / "export" / "probe"), "ascend950")
    rng, kernels = np.random.default_rng(0), set()
    for rows, columns in ((70, 13), (2, 20011)):
        x = rng.normal(size=(rows, columns)).astype(DType.bf16.numpy)
        call = pair.call(x, rng.normal(size=columns).astype(np.float32), epsilon=0.1)
        kernels.add(pair.same_plan(call).entry.kernel)
        pair.same_outputs(call)
    assert len(kernels) == 2
