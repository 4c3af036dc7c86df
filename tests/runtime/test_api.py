import pickle
import sys
import threading
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import opkit
from opkit.readers.discovery import library
from opkit.runtime.package import Package
from tests.editing import edit, line_of, write

X = np.arange(6, dtype=np.float32).reshape(2, 3)
LENGTHS = np.array([3, 2])
REVERSED = [[2, 1, 0], [4, 3, 5]]
reverse = opkit.load("reverse_sequence")


@pytest.mark.parametrize(
    "x",
    [
        X,
        np.asfortranarray(X),
        X.astype(">f4"),
        X.repeat(2, 1)[:, ::2],
        X.tolist(),
        X.astype(ml_dtypes.bfloat16).view("V2"),
    ],
    ids=["plain", "fortran", "big-endian", "strided", "list", "bf16 from npy"],
)
def test_arrays_may_come_in_any_form(x):
    assert reverse(x, LENGTHS, seq_dim=np.int64(1)).tolist() == REVERSED


@pytest.mark.parametrize(
    ("args", "kwargs", "says"),
    [
        ((X, LENGTHS), {}, "needs the attribute `seq_dim`"),
        ((X,), {"seq_dim": 1}, "needs the input `seq_lengths`"),
        ((X, LENGTHS), {"seq_dims": 1}, "did you mean seq_dim"),
        ((X, LENGTHS), {"seq_dim": 1.0}, "has type int, but got 1.0"),
        ((X, LENGTHS), {"seq_dim": True}, "has type int, but got True"),
        ((X, LENGTHS), {"seq_dim": 2**63}, "does not fit in 64 bits"),
        ((X, LENGTHS), {"seq_dim": 2}, "seq_dim is 2, but must be from -2 to 1"),
        ((X, LENGTHS, 1), {"seq_dim": 1}, "got `seq_dim` twice"),
        ((X, [4, 0]), {"seq_dim": 1}, r"seq_lengths\[0\] is 4, but must be from 0 to 3"),
        ((X, [0, -1]), {"seq_dim": 1}, r"seq_lengths\[1\] is -1"),
        ((X, [0, 2**32]), {"seq_dim": 1}, "is 4294967296"),
        ((X, [1]), {"seq_dim": 1}, "x has 2 batches"),
        ((X, [1.0, 1.0]), {"seq_dim": 1}, "seq_lengths is f64, but with x=f32 .* takes i32 or i64"),
        ((X.astype(str), LENGTHS), {"seq_dim": 1}, "NumPy dtype"),
        (([[1], [1, 2]], LENGTHS), {"seq_dim": 1}, "x is not an array"),
        ((np.ones((2,) * 9), LENGTHS), {"seq_dim": 1}, "rank 9"),
    ],
)
def test_input_that_is_not_accepted_raises_input_error(args, kwargs, says):
    with pytest.raises(opkit.InputError, match=says):
        reverse(*args, **kwargs)


@pytest.mark.parametrize(
    ("name", "options", "says"),
    [
        ("revers_sequence", {}, "did you mean reverse_sequence"),
        ("./add3", {}, "does not exist"),
        ("add3", {"soc": "ascend910_93"}, "registered for ascend910b and ascend950"),
        ("add3", {"signature": {"y": "i8"}}, "y can be f16, bf16 or f32"),
        ("add3", {"signature": {"x1": "f16", "y": "f32"}}, "with x1=f16, y can be f16$"),
        ("add3", {"signature": {"z": "f16"}}, "no tensor `z`"),
        ("add3", {"signature": {"y": "FRACTAL_NX"}}, "did you mean FRACTAL_NZ"),
    ],
)
def test_load_refuses_what_does_not_exist(name, options, says):
    with pytest.raises(opkit.InputError, match=says):
        opkit.load(name, **options)


def test_a_refused_dtype_is_traced_to_a_python_number_or_the_chosen_signature():
    with pytest.raises(opkit.InputError, match="takes f32 there; NumPy reads a Python number as"):
        opkit.load("add")(X, 1.5)
    with pytest.raises(opkit.InputError, match=r"the signature asked for add takes f16 there$"):
        opkit.load("add", signature={"y": "f16"})(X, X)


def test_a_fault_raises_kernel_error_and_leaves_the_input_alone(new):
    folder = new()
    line = edit(folder / "kernel.py", "result.store(y,", "result.store(x,")
    x = X.copy()
    with pytest.raises(
        opkit.KernelError, match=rf"kernel.py:{line}: error\[input-written\]"
    ) as caught:
        opkit.load(folder)(x)
    np.testing.assert_array_equal(x, X)
    assert x.flags.writeable
    assert pickle.loads(pickle.dumps(caught.value)).findings == caught.value.findings


def test_a_warning_finding_is_a_python_warning(new):
    edit(new() / "kernel.py", "source.load(x, start, n)", "source.load(x, start, 8)")
    with pytest.warns(RuntimeWarning, match="gm-out-of-bounds"):
        np.testing.assert_array_equal(opkit.load("ops/my_op")(X), X * X)


def test_packages_neither_collide_nor_leave_a_trace_and_a_reload_sees_an_edit(new, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    first, second, path = new("first"), new("second"), list(sys.path)
    before = opkit.load(first)
    edit(first / "kernel.py", "vec.mul(", "vec.add(")
    results = [function(X)[1, 2] for function in (before, opkit.load(first), opkit.load(second))]
    assert results == [25, 10, 25]
    assert sys.path == path
    assert not list(Path().rglob("__pycache__"))
    assert "golden" not in sys.modules


def test_a_kernel_that_never_ends_times_out_on_any_thread_even_if_it_catches_exceptions(new):
    loop = "while abs(n):\n            try: n += 1\n            except Exception: pass\n        "
    loop += "out = "
    edit(new() / "kernel.py", "out = ", loop)
    function, runs = opkit.load("ops/my_op", timeout=0.1), []
    thread = threading.Thread(target=lambda: runs.append(function.run(X)))
    thread.start()
    thread.join(30)
    assert [finding.rule for finding in runs[0].findings] == ["timeout"]


def test_the_time_limit_is_off_at_a_debugger_prompt(new):
    # The debugger is told to sleep for longer than the limit, and then to go on.
    commands = "import io, pdb; typed = io.StringIO('!import time; time.sleep(0.5)\\nc\\n')"
    stop = "pdb.Pdb(stdin=typed, stdout=io.StringIO(), nosigint=True, readrc=False).set_trace()"
    edit(new() / "kernel.py", "out = ", f"{commands}; {stop}\n        out = ")
    np.testing.assert_array_equal(opkit.load("ops/my_op", timeout=0.2)(X), X * X)


@pytest.mark.parametrize("name", library())
def test_reading_and_importing_agree_on_struct_layouts(name):
    def shape(struct):
        return struct.size, struct.offsets, [field.name for field in struct.fields]

    source = library()[name]
    read, imported = source.read().builds[0].code.structs, Package(source).table.structs
    assert {n: shape(s) for n, s in read.items()} == {n: shape(imported[n]) for n in read}


# Two outputs, a dynamic and a value-dependent input, list attributes, a workspace and a barrier.
PICK = {
    "op.toml": """\
format = 1
name = "pick"
socs = ["ascend950"]
inputs = [{ name = "xs", dynamic = true }, { name = "which", value_dependent = true }]
outputs = [{ name = "ys", dynamic = true }, { name = "total" }]
attrs = [{ name = "gains", type = "list[int]", default = [1, 1] }]
key = [{ axis = "dtype", from = "dtype of xs" }]

[[signatures]]
xs = "i32"
which = "i64"
ys = "same as xs"
total = ["i32", "f32:NCHW", "f32:FracZ"]

[[variants]]
tiling = "Picks"
kernel = "pick"
""",
    "tiling.py": """\
from typing import Annotated
from opkit.lang import Host, Plan, Shape, Tensor, strategy, struct, u8

@struct
class Picks:
    sources: Annotated[list[int], 2, u8]
    gains: Annotated[list[int], 2]

def infer(xs: list[Tensor], which: Tensor, gains: list[int]) -> tuple[list[Shape], Shape]:
    return [xs[which.values[0]].shape, xs[which.values[1]].shape], (1,)

@strategy
def plan(host: Host, xs: list[Tensor], which: Tensor, gains: list[int]) -> Plan:
    return Plan(Picks([which.values[0], which.values[1]], gains), 2, workspace=128)
""",
    "kernel.py": """\
from opkit.lang import Core, DType, Global, kernel
from .tiling import Picks

@kernel
def pick(
    core: Core, xs: list[Global], which: Global, ys: list[Global], total: Global, t: Picks,
    *, dtype: DType,
) -> None:
    value = xs[t.sources[core.index]].get(0) * t.gains[core.index]
    shared = core.workspace.view(dtype)
    ys[core.index].set(0, value)
    shared.set(16 * core.index, value)
    core.flush()
    core.sync_all()
    if core.index == 0:
        total.set(0, shared.get(0) + shared.get(16))
""",
    "golden.py": """\
def golden(xs, which, gains):
    ys = [xs[index] * gain for index, gain in zip(which, gains)]
    return ys, ys[0] + ys[1]
""",
    "test_pick.py": """\
from opkit.testing import Case
CASES = [
    Case("drawn", xs=[(1,), (1,), (1,)], which=[2, 0], gains=[3, 4]),
    Case("by_hand", xs=[[5], [7]], which=[1, 1]).gives(ys=[[7], [7]], total=[14]),
]
""",
}
XS = [np.array([n], np.int32) for n in (5, 6, 7)]


@pytest.fixture
def pick(tmp_path):
    return write(tmp_path / "pick", PICK)


def test_dynamic_tensors_and_several_outputs(pick):
    ys, total = opkit.load(pick)(XS, [2, 0], gains=(10, 1))
    assert ([y.tolist() for y in ys], total.tolist(), total.dtype) == ([[70], [5]], [75], np.int32)


def test_a_signature_can_be_chosen_by_dtype_or_layout(pick):
    for wish in ("f32", "nchw", "float32:NCHW"):
        assert opkit.load(pick, signature={"total": wish})(XS, [0, 1])[1].dtype == np.float32


def test_another_stored_layout_is_unsupported_and_never_a_pass(pick, cli):
    with pytest.raises(opkit.UnsupportedError, match="FRACTAL_Z"):
        opkit.load(pick, signature={"total": "FracZ"})(XS, [0, 1])
    done = cli("test", "--examples", "0", "--format", "json")
    named = done.json["cases"]
    assert [case["status"] for case in named] == ["passed", "passed", "unsupported"] * 2
    assert (done.code, named[0]["soc"]) == (1, "ascend950")
    assert {f["rule"] for f in cli("check", "--format", "json").json["findings"]} == {
        "ambiguous-signature"
    }


def test_packing_a_field_checks_its_range(pick):
    (finding,) = opkit.load(pick).run(XS * 100, [256, 0]).findings
    assert (finding.rule, finding.message) == (
        "narrow-integer",
        "Picks.sources is 256, which does not fit in u8",
    )
    assert finding.location.line == line_of(pick / "tiling.py", "return Plan")
    assert opkit.load(pick).run(XS * 100, [255, 0]).findings == []


def test_tiling_data_crosses_as_c_bytes(pick):
    tiling = opkit.load(pick).run(XS, [2, 1], gains=[-1]).tiling
    assert tiling.data == bytes([2, 1, *[0] * 6, *[255] * 8, *[0] * 8])
    assert tiling.entry.key == 3  # the vendor's code for i32


def test_run_takes_a_dynamic_input_once_for_each_tensor(pick, cli):
    for name, array in {"a": XS[0], "b": XS[1], "which": np.array([1, 0])}.items():
        np.save(name, array)
    files = ["--input=xs=a.npy", "--input=xs=b.npy", "--input=which=which.npy"]
    done = cli(
        "run",
        "pick",
        *files,
        "--attr=gains=[2, 3]",
        "--signature=total=f32",
        "--out=o",
        "--format=json",
    )
    assert done.json["outputs"] == ["o/ys.0.npy", "o/ys.1.npy", "o/total.npy"]
    assert [np.load(file).item() for file in done.json["outputs"]] == [12, 15, 27.0]
