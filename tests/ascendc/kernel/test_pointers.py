"""Raw loads and stores. `option` plants a fault, on the line that ends in `// here`."""

import numpy as np
import pytest

from tests.cpp_kernels import CppKernels

X = np.arange(64, dtype=np.float32)
PRELUDE = """
#include <string.h>
float* Raw(GM_ADDR address) { return reinterpret_cast<__gm__ float*>(address); }
float* Raw(const LocalTensor<float>& tensor) { return (__ubuf__ float*)tensor.GetPhyAddr(); }
"""
COPY = "\nif (GetBlockIdx() == 0) Out(y, In(x, 64), 64);"
# The rule, words of the message, and the body.
FAULTS = {
    "a load before a tensor": (
        "gm-out-of-bounds",
        "a raw pointer reads bytes -4 to 251 of x",
        "for (int i = 0; i < 64; ++i) Raw(y)[i] = Raw(x)[i - option]; // here",
    ),
    "an element of the next buffer": (
        "ub-out-of-bounds",
        "bytes 32 to 35 of a TBuf (32 B)",
        "auto a = In(x, 8), b = In(x, 8); a.SetSize(4);\na(7 + option) = 1; // here" + COPY,
    ),
    "a loop that runs on into the next buffer": (
        "ub-out-of-bounds",
        "writes bytes 0 to 35 of a TBuf (32 B)",
        "float* a = Raw(Ub(8)); Ub(8);\nfor (int i = 0; i < 8 + option; ++i) a[i] = 0; // here"
        + COPY,
    ),
    "a memset that runs on into the next buffer": (
        "ub-out-of-bounds",
        "writes bytes 0 to 35 of a TBuf (32 B)",
        "float *a = Raw(Ub(8)), *b = Raw(Ub(8));\nmemset(a, 0, 32 + 4 * option); // here" + COPY,
    ),
    "a sum that does not start from zero": (
        "uninitialised-read",
        "reads bytes 0 to 3 of a TBuf",
        "auto sum = Ub(8); if (!option) sum(0) = 0;\n"
        "for (int i = 0; i < 64; ++i) sum(0) += Raw(x)[i]; // here" + COPY,
    ),
    "scattered loads of junk": (
        "uninitialised-read",
        "reads bytes 252 to 255 of a TBuf",
        "float* a = Raw(Ub(64)); for (int i = option; i < 64; ++i) a[63 - i * 37 % 64] = 1;\n"
        "for (int i = 0; i < 64; ++i) Raw(y)[i] = a[i * 5 % 64]; // here",
    ),
    "a running sum with no first term": (
        "uninitialised-read",
        "reads bytes 0 to 3 of y",
        "if (!option) Raw(y)[0] = 0;\n"
        "for (int i = 1; i < 64; ++i) Raw(y)[i] = Raw(y)[i - 1] + 1; // here\nRaw(y)[0] = 0;",
    ),
    "junk that a call takes by reference": (
        "uninitialised-read",
        "reads bytes 4 to 7 of a TBuf",
        "auto a = Ub(8), b = In(x, 8); a(0) = 1;\nAdds(b, b, a(option), 8); // here" + COPY,
    ),
    "manual: a load before its copy has ended": (
        "missing-sync",
        "MTE2_S",
        "auto a = Ub(8); DataCopy(a, Gm(x), 8); if (!option) PipeBarrier<PIPE_ALL>();\n"
        "float first = a(0); // here" + COPY,
    ),
    "manual: a copy before a store has ended": (
        "missing-sync",
        "S_MTE3",
        "auto a = In(x, 64); a(0) = 1; if (!option) PipeBarrier<PIPE_ALL>();\n"
        "DataCopy(Gm(y), a, 64); // here",
    ),
    "a pointer into a buffer that was freed": (
        "queue-misuse",
        "a raw pointer uses a buffer that was freed",
        "TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 1, 32);\n"
        "auto a = queue.AllocTensor<float>(); a(0) = 1; if (option) queue.FreeTensor(a);\n"
        "float first = a(0); // here\nif (!option) queue.FreeTensor(a);" + COPY,
    ),
    "two cores: a load of the other's store": (
        "core-race",
        "core 1 reads bytes 0 to 3 of y",
        "memset(y + 128 * GetBlockIdx(), 0, 128);\n"
        "float first = Raw(y)[32 * GetBlockIdx() * !option]; // here",
    ),
    "two cores: one cache line": (
        "core-race",
        "one 64-byte line of y",
        "const int split = 32 + option, me = GetBlockIdx();\n"
        "for (int i = me * split; i < (me ? 64 : split); ++i) Raw(y)[i] = 0; // here",
    ),
    "memset of an input": (
        "input-written",
        "writes to the input x",
        "memset(y, 0, 256);\nif (option) memset(x, 0, 4); // here",
    ),
    "memcpy of junk": (
        "uninitialised-read",
        "reads bytes 248 to 255 of a TBuf",
        "float* a = Raw(Ub(64)); memset(a, 0, 256 - 8 * option);\nmemcpy(y, a, 256); // here",
    ),
}
BODIES = {name: body for name, (_, _, body) in FAULTS.items()} | {
    "counts": """
        auto* counts = reinterpret_cast<__gm__ int32_t*>(y);
        memset(counts, 0, 64 * sizeof *counts);
        for (int i = 0; i < 640; ++i) ++counts[i * 7 % 64];
    """,
    "neighbours": """
        LocalTensor<float> halves[] = {Ub(32), Ub(32)};
        for (auto& half : halves) memset(Raw(half), 0, 128);
        for (auto& half : halves) for (int i = 0; i < 32; ++i) half(i) += i;
        for (int i = 0; i < 2; ++i) Out(y + 128 * i, halves[i], 32);
    """,
    "no buffer": """
        float* spare = Raw(Ub(8)) + 256;
        *spare = 3;
        Gm(y).SetValue(0, 0);
        Raw(y)[0] = *spare;
    """,
    "dump": "DumpTensor(Ub<bfloat16_t>(16), 7, 2);",
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return CppKernels(tmp_path_factory.mktemp("cpp"), BODIES, prelude=PRELUDE)


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found_at_its_line_and_its_near_miss_is_quiet(kernels, name):
    rule, words, _ = FAULTS[name]
    options = {"cores": 1 + name.startswith("two"), "auto_sync": "manual" not in name}
    kernels.computed(name, X, y=X, **options)
    (finding,) = kernels.launch(name, X, y=X, option=1, **options).findings
    assert finding.rule == rule
    assert words in f"{finding.message} {finding.help}"
    assert kernels.line(finding.location).endswith("// here")


def test_an_element_that_is_loaded_and_stored_in_one_expression_counts_as_both(kernels):
    assert kernels.computed("counts", y=X.astype(np.int32)).tolist() == [10] * 64


def test_one_line_may_go_through_buffers_that_lie_side_by_side(kernels):
    assert np.array_equal(kernels.computed("neighbours", y=X), X % 32)


def test_a_store_to_ub_that_no_buffer_holds_is_kept(kernels):
    assert kernels.computed("no buffer", y=X[:1]).item() == 3


def test_to_print_a_tensor_is_no_access(kernels, capsys):
    kernels.computed("dump")
    assert capsys.readouterr().out.startswith("DumpTensor 7, core 0: -nan")
