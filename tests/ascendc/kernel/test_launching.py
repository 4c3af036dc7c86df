import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opkit.device.journal import Observer, located
from opkit.device.pipes import Pipe
from opkit.spec.errors import UnsupportedError
from tests.cpp_kernels import CppKernels

X = np.arange(64, dtype=np.float32)
KEPT = "template <typename T> struct Kept { static inline T value = 10; };"
BODIES = {
    "double": """
        TQue<TPosition::VECIN, 1> in;
        TQue<TPosition::VECOUT, 1> out;
        pipe.InitBuffer(in, 2, 128);
        pipe.InitBuffer(out, 2, 128);
        auto a = in.AllocTensor<float>();
        DataCopy(a, Gm(x)[GetBlockIdx() * 32], 32);
        in.EnQue(a);
        a = in.DeQue<float>();
        auto b = out.AllocTensor<float>();
        Add(b, a, a, 32);
        in.FreeTensor(a);
        out.EnQue(b);
        b = out.DeQue<float>();
        DataCopy(Gm(y)[GetBlockIdx() * 32], b, 32);
        out.FreeTensor(b);
    """,
    "exchange": """
        const int64_t me = GetBlockIdx();
        auto own = In(x + me * 64, 16);
        Out(workspace + me * 64, own, 16);
        SyncAll();
        Add(own, own, In(workspace + (GetBlockNum() - 1 - me) * 64, 16), 16);
        Out(y + me * 64, own, 16);
    """,
    "raw": """
        auto middle = Ub(64);
        auto* local = reinterpret_cast<__ubuf__ float*>(middle.GetPhyAddr());
        for (int i = 0; i < 64; ++i) local[i * 37 % 64] = ((__gm__ float*)x)[i * 37 % 64];
        Adds(middle, middle, 1.0f, 64);
        for (int i = option; i < 64; ++i) ((__gm__ int32_t*)y)[i * 5 % 64] = -local[i * 5 % 64];
    """,
    "list": """
        ListTensorDesc list(x);
        uint64_t shape[8];
        TensorDesc<float> desc;
        desc.SetShapeAddr(shape);
        Gm(y).SetValue(0, list.GetSize() + (z == nullptr) * 10);
        for (uint32_t i = 0; i < list.GetSize(); ++i) {
            list.GetDesc(desc, i);
            Gm(y).SetValue(1 + i, desc.GetDataObj().GetValue(1) * desc.GetShape(desc.GetDim() - 1));
        }
    """,
    "fault": """
        Gm(x).SetValue(0, 1);
        if (GetBlockIdx() == 0) break;
        if (option == 0) ((volatile float*)x)[1 << 20] = 0;
        if (option == 1) while (true) {}
        if (option == 2) Gm(y).SetValue(0, 5 % (option - 2));
        if (option == 3) *(volatile int*)z = 0;
        if (option == 4) Trap();
        if (option == 5) ((volatile char*)Ub(8).GetPhyAddr())[192 * 1024] = 0;
    """,
    "state": """
        static int launches;
        Gm(y).SetValue(0, ++launches + Kept<float>::value++);
    """,
    "unmodelled": """
        if (option) { KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); }
        CrossCoreSetFlag<2, PIPE_MTE3>(1);
    """,
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return CppKernels(tmp_path_factory.mktemp("cpp"), BODIES, prelude=KEPT)


def test_a_launch_leaves_outputs_writers_and_counts_in_the_parent(kernels):
    launched = kernels.launch("double", X, y=X, cores=2)
    assert (launched.ended, launched.rules) == (True, [])
    assert np.array_equal(launched.y, 2 * X)
    traffic = next(each for region, each in launched.device.traffic.items() if region.name == "y")
    writer = traffic.writer(200)
    assert writer.core == 1
    assert kernels.line(located(writer.site)).startswith("DataCopy(Gm(y)")
    assert [core.ordering.issued[Pipe.V] for core in launched.device.finished] == [1, 1]


def test_an_observer_is_told_of_buffers_and_accesses(kernels):
    told = []

    class Listener(Observer):
        def accessed(self, region, access):
            told.append((region.name, access.start))

        def allocated(self, core, buffer):
            told.append((buffer.name, buffer.address))

    kernels.computed("double", X, y=X[:32], observer=Listener())
    buffers = [
        (f"a {side} buffer", 128 * i) for i, side in enumerate(["VECIN"] * 2 + ["VECOUT"] * 2)
    ]
    assert told == [*buffers, ("x", 0), ("y", 0)]


def test_cores_keep_their_own_ub_and_locals_across_a_barrier(kernels):
    y = kernels.computed("exchange", X, y=X, cores=4, workspace=256)
    assert np.array_equal(y, X + X.reshape(4, 16)[::-1].ravel())


def test_stores_through_raw_pointers_count_as_writes_even_of_poison(kernels):
    y = kernels.computed("raw", X, y=X.astype(np.int32))
    assert np.array_equal(y, -X - 1)


def test_an_element_that_raw_pointers_miss_is_unwritten(kernels):
    (finding,) = kernels.launch("raw", X, y=X, option=1).findings
    assert (finding.rule, finding.byte_range) == ("output-unwritten", (0, 4))


def test_a_raw_store_is_checked_to_the_byte(kernels):
    (finding,) = kernels.launch("raw", X, y=X[:63]).findings
    assert (finding.rule, finding.byte_range) == ("gm-out-of-bounds", (252, 256))
    assert "int32_t*)y)" in kernels.line(finding.location)


def test_a_list_has_a_descriptor_and_an_absent_input_is_null(kernels):
    y = kernels.computed("list", [X[:6].reshape(2, 3), X[4:9]], y=X[:3])
    assert y.tolist() == [12, 1 * 3, 5 * 5]


@pytest.mark.parametrize(
    ("option", "rule", "words"),
    [
        (0, "gm-out-of-bounds", "byte 4,194,304 of x"),
        (1, "timeout", "still running"),
        (2, "crash", "by zero"),
        (3, "crash", "null"),
        (4, "crash", "Trap"),
        (5, "ub-out-of-bounds", "byte 196,608 of UB"),
    ],
)
def test_a_fatal_fault_is_a_finding_at_its_line_and_earlier_ones_are_kept(
    kernels, option, rule, words
):
    launched = kernels.launch(
        "fault", X, option=option, cores=2, seconds=0.3 if option == 1 else 20
    )
    assert (launched.ended, launched.rules) == (False, ["input-written", rule])
    finding = launched.findings[1]
    assert words in finding.message
    assert finding.core == 1
    assert kernels.line(finding.location).startswith(f"if (option == {option})")


def test_a_launch_sees_nothing_of_the_one_before(kernels):
    assert [kernels.computed("state", y=X[:1]).item() for _ in range(2)] == [11, 11]
    kernels.computed("double", np.resize(X, 1 << 21), y=X, cores=2)
    assert np.isnan(kernels.launch("state", y=X).y[1:]).all()
    assert kernels.launch("fault", X, cores=2).rules == ["input-written", "gm-out-of-bounds"]
    assert kernels.computed("state", y=X[:1]).item() == 11


def test_a_launch_may_need_more_and_larger_tensors_than_the_one_before(kernels):
    assert kernels.computed("list", [X[:2]] * 40, y=X[:41]).tolist() == [50] + [2] * 40
    y = kernels.computed("exchange", X, y=X[:16], workspace=65 << 20)
    assert np.array_equal(y, 2 * X[:16])


def test_threads_and_forked_processes_launch_side_by_side(kernels):
    def launch_often(seed):
        for x in (X + seed + turn for turn in range(20)):
            assert np.array_equal(kernels.computed("double", x, y=X, cores=2), 2 * x)

    launch_often(0)
    other = multiprocessing.get_context("fork").Process(target=launch_often, args=(100,))
    other.start()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(launch_often, (200, 300)))
    other.join()
    assert other.exitcode == 0


def test_a_call_that_is_not_modelled_is_unsupported_by_name(kernels):
    with pytest.raises(UnsupportedError, match=r"kernels\.cpp:\d+: .*CrossCoreSetFlag"):
        kernels.launch("unmodelled")
    with pytest.raises(UnsupportedError, match="both cube and vector"):
        kernels.launch("unmodelled", option=1)
