"""What the library does not use: the C++ must still do what the Python does."""

import itertools

import numpy as np
import pytest

from opkit.emit.ascendc.kernel_library import KernelLibrary
from opkit.lang import Core, Global, Local, Queue, cube, dma, vec
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError, KernelError
from tests.emit import programs
from tests.round_trips import Twins, write_export

pytestmark = pytest.mark.usefixtures("compiles")


@pytest.fixture
def twins(package, tmp_path):
    def load(program, name="probe", soc="ascend910b"):
        folder = package(*program, name=name)
        return Twins(folder, write_export(folder, tmp_path / "export" / name), soc)

    return load


def test_scalar_code_gives_pythons_results_on_the_host_and_in_a_kernel(twins):
    cases, program = programs.logic()
    pair = twins(program)
    for a, b in itertools.product((-1000003, -7, -2, 0, 1, 4, 6, 2**33), (-8, -3, -1, 2, 5)):
        call = pair.call(np.zeros(1, np.int64), a=a, b=b)
        ours, theirs = pair.outputs(call)
        differing = np.flatnonzero((ours["y"] != theirs["y"]).any(axis=0))
        assert [cases[n] for n in differing] == [], (a, b)


def test_the_host_reads_every_kind_of_argument_and_packs_every_kind_of_field(twins):
    pair, rng = twins(programs.HOST), np.random.default_rng(0)
    xs, sizes = list(rng.normal(size=(4, 5)).astype(np.float32)), np.array([2], np.int32)
    for arguments in (
        {"xs": xs[:2]},
        {"xs": xs, "extra": sizes + 7, "gain": 2.7, "how": "", "flip": True, "axes": [200, -128]},
    ):
        call = pair.call(sizes=sizes, **arguments)
        assert pair.same_plan(call)
        assert ("spare" in pair.same_outputs(call)) == ("flip" in arguments)

    refused = pair.call(xs[:2], sizes=sizes, gain=100.0, how="%s")
    with pytest.raises(InputError, match=r"gain is 100 for \(5,\) and \(1, -2\), 100% %s"):
        pair.cpp.infer(pair.for_cpp(refused))
    too_wide = pair.call(xs[:2], sizes=sizes, axes=[256, 0])
    with pytest.raises(KernelError, match="does not fit"):
        pair.python.tile(too_wide)
    with pytest.raises(InputError, match="256 does not fit"):
        pair.cpp.tile(pair.for_cpp(too_wide))
    too_many = pair.call(xs[:2], sizes=sizes, axes=[1, 2, 3])
    with pytest.raises(KernelError, match="too many values"):
        pair.python.tile(too_many)
    with pytest.raises(InputError, match="expected 2 items, but got 3"):
        pair.cpp.tile(pair.for_cpp(too_many))
    with pytest.raises(InputError, match="index -1 is out of range for 0 items"):
        pair.cpp.tile(pair.for_cpp(pair.call(xs[:2], sizes=sizes, weights=[])))


@pytest.mark.parametrize(("soc", "dtype"), [("ascend910b", "float16"), ("ascend950", "float32")])
def test_every_instruction_does_the_same(twins, soc, dtype):
    pair = twins(programs.TOUR, soc=soc)
    x = np.random.default_rng(0).uniform(-2, 2, 256).astype(dtype)
    ours, theirs = pair.outputs(pair.call(x))
    rows = zip([*programs.ROWS, "pad", "saturate", "move"], ours["y"], theirs["y"], strict=True)
    assert [row for row, one, other in rows if one.tobytes() != other.tobytes()] == []
    assert ours["total"].tolist() == theirs["total"].tolist()


def test_every_call_that_a_kernel_can_make_has_a_spelling():
    library = KernelLibrary(None)
    modules = {each.__name__.rpartition(".")[2]: each for each in (vec, dma, cube)}
    names = [
        f"{stem}.{name}"
        for stem, module in modules.items()
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__ and name[0] != "_"
    ]
    for cls in (Core, Queue, Local, Global):
        names += (f"{cls.__name__}.{n}" for n in dir(cls) if n[0] != "_" and _is_method(cls, n))
    assert len(names) > 90
    assert [name for name in names if not library.takes(name)] == []


def _is_method(cls, name):
    return getattr(getattr(cls, name), "__module__", "").startswith("opkit.lang")


def test_names_that_cpp_has_a_use_for_work(twins, cli, tmp_path):
    pair = twins(programs.NAMES, name="xor")
    call = pair.call(np.arange(3, dtype=np.int32), np.ones(1, np.int32), default=1)
    assert pair.same_outputs(call)["register"].tolist() == [673, 674, 675]
    assert cli("check", tmp_path / "export" / "xor", "--strict").code == 0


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
