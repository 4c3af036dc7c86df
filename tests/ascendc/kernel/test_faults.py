"""A fault for each run-time rule. `option` plants it, on the line that ends in `// here`."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import opkit.device
from opkit.ascendc.kernel.dialect import reworded
from opkit.device import copies
from opkit.device.launch import Launch
from opkit.device.memory import Role, View
from opkit.spec.dtypes import DType
from opkit.spec.findings import Severity
from opkit.spec.socs import ASCEND910B
from tests.cpp_kernels import CppKernels

X = np.arange(64, dtype=np.float32)
QUEUE = "TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 1, 256);\n"
COPY = "\nif (GetBlockIdx() == 0) Out(y, In(x, 64), 64);"
# The rule, words of the message, and the body.
FAULTS = {
    "read past a tensor": (
        "gm-out-of-bounds",
        "DataCopy reads bytes 32 to 287 of x",
        "DataCopy(Ub(64), Gm(x)[8 * option], 64); // here" + COPY,
    ),
    "an index that underflows": (
        "gm-out-of-bounds",
        "of x (256 B)",
        "DataCopy(Ub(8), Gm(x)[uint32_t(0) - option], 8); // here" + COPY,
    ),
    "an absent input": (
        "gm-out-of-bounds",
        "a null pointer",
        "DataCopy(Ub(8), Gm(option ? z : x), 8); // here" + COPY,
    ),
    "no workspace": (
        "gm-out-of-bounds",
        "the workspace after the system's 16 MiB (0 B)",
        "auto a = In(x, 8);\nif (option) DataCopy(Gm(workspace), a, 8); // here" + COPY,
    ),
    "past a buffer": (
        "ub-out-of-bounds",
        "Duplicate writes",
        "Duplicate(Ub(64), 0.0f, 64 + option); // here" + COPY,
    ),
    "a buffer with no memory": (
        "ub-out-of-bounds",
        "a tensor that has no buffer",
        "TBuf<> buffer; if (!option) pipe.InitBuffer(buffer, 32);\n"
        "Duplicate(buffer.Get<float>(), 0.0f, 8); // here" + COPY,
    ),
    "too much UB": (
        "ub-capacity",
        "196,640 B",
        COPY + "\nTBuf<> buffer; pipe.InitBuffer(buffer, 196352 + option); // here",
    ),
    "too much of a pool": (
        "ub-capacity",
        "their pool has 64 B",
        "TBufPool<TPosition::VECCALC> pool; pipe.InitBufPool(pool, 64); TBuf<> buffer;\n"
        "pool.InitBuffer(buffer, 64 + option); // here" + COPY,
    ),
    "an odd address": (
        "misaligned-address",
        "an operand of Exp",
        "auto a = In(x, 64);\nExp(Ub(8), a[8 + option], 8); // here" + COPY,
    ),
    "part of a block": (
        "misaligned-address",
        "drops the last 4",
        "DataCopy(Ub(64), Gm(x), 8 + option); // here" + COPY,
    ),
    "too many repeats": (
        "narrow-integer",
        "256",
        "auto a = In(x, 64);\nAbs(Ub(64), a, 64, 255 + option, {1, 1, 0, 0}); // here" + COPY,
    ),
    "junk in an output": (
        "uninitialised-read",
        "bytes 252 to 255 of y",
        "auto a = Ub(64); Duplicate(a, 1.0f, 64 - option); PipeBarrier<PIPE_ALL>();\n"
        "DataCopy(Gm(y), a, 64); // here",
    ),
    "junk from a queue's last round": (
        "uninitialised-read",
        "of y",
        """TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 2, 256);
        for (int i = 0; i < 3; ++i) {
            auto a = queue.AllocTensor<float>();
            if (i < 2 || !option) Duplicate(a, 0.0f, 64);
            PipeBarrier<PIPE_ALL>();
            if (i == 2) DataCopy(Gm(y), a, 64); // here
            queue.FreeTensor(a);
        }""",
    ),
    "junk in a scalar": (
        "uninitialised-read",
        "GetValue reads",
        "auto a = Ub(8); a.SetValue(0, 1);\nif (a.GetValue(option) > 0) {} // here" + COPY,
    ),
    "what select overwrites": (
        "uninitialised-read",
        "of y",
        """auto all = Ub(47168); auto a = all[47104 - 64 * !option];
        auto picks = all.ReinterpretCast<uint8_t>(); Duplicate(all, 0.0f, 47168);
        Select(all[64], picks, all[64], 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);
        PipeBarrier<PIPE_ALL>();
        DataCopy(Gm(y), a, 64); // here""",
    ),
    "a short output": (
        "output-unwritten",
        "32 bytes of y",
        "auto a = In(x, 64);\nDataCopy(Gm(y), a, 64 - 8 * option); // here",
    ),
    "no flag": (
        "missing-sync",
        "SetFlag and WaitFlag<HardEvent::MTE2_V>",
        """auto a = Ub(64); DataCopy(a, Gm(x), 64);
        if (!option) SetFlag<HardEvent::MTE2_V>(EVENT_ID0), WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
        Abs(Ub(64), a, 64); // here"""
        + COPY,
    ),
    "manual: no barrier": (
        "missing-sync",
        "PipeBarrier<PIPE_V>()",
        "auto a = In(x, 64); Abs(a, a, 64); if (!option) PipeBarrier<PIPE_V>();\n"
        "Exp(Ub(64), a, 64); // here" + COPY,
    ),
    "two cores: one place": (
        "core-race",
        "core 1 writes",
        "auto a = In(x, 64);\nDataCopy(Gm(y)[GetBlockIdx() * (option ? 24 : 32)], a, "
        "option && GetBlockIdx() ? 40 : 32); // here",
    ),
    "two cores: one at the barrier": (
        "deadlock",
        "SyncAll waits for core 1",
        "if (!option || GetBlockIdx() == 0) SyncAll(); // here" + COPY,
    ),
    "a wait with no set": (
        "deadlock",
        "V_S 1",
        "SetFlag<HardEvent::V_S>(0);\nWaitFlag<HardEvent::V_S>(option); // here" + COPY,
    ),
    "an empty queue": (
        "deadlock",
        "DeQue waits",
        QUEUE + "auto a = queue.AllocTensor<float>(); if (!option) queue.EnQue(a);\n"
        "queue.FreeTensor(queue.DeQue<float>()); // here" + COPY,
    ),
    "freed twice": (
        "queue-misuse",
        "FreeTensor of a buffer that was already freed",
        QUEUE + "auto a = queue.AllocTensor<float>(); if (option) queue.FreeTensor(a);\n"
        "queue.FreeTensor(a); // here" + COPY,
    ),
    "a queue with no buffers": (
        "queue-misuse",
        "InitBuffer",
        "TQue<TPosition::VECOUT, 1> queue; if (!option) pipe.InitBuffer(queue, 1, 32);\n"
        "queue.FreeTensor(queue.AllocTensor<float>()); // here" + COPY,
    ),
    "past a queue's depth": (
        "queue-misuse",
        "its depth, 1",
        """TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 2, 32);
        for (int i = 0; i <= option; ++i) queue.EnQue(queue.AllocTensor<float>()); // here
        while (queue.HasTensorInQue()) queue.FreeTensor(queue.DeQue<float>());"""
        + COPY,
    ),
    "a flag left set": (
        "flag-misuse",
        "still set",
        "SetFlag<HardEvent::S_V>(3); // here\nif (!option) WaitFlag<HardEvent::S_V>(3);" + COPY,
    ),
    "atomics left on": (
        "atomic-left-on",
        "SetAtomicNone()",
        COPY + "\nSetAtomicAdd<float>(); // here\nif (!option) SetAtomicNone();",
    ),
    "a dtype that it lacks": (
        "unsupported-dtype",
        "has no Add for bf16",
        "auto a = In<bfloat16_t>(x, 16);\nif (option) Add(a, a, a, 16); // here" + COPY,
    ),
    "a rounding that it lacks": (
        "unsupported-dtype",
        "CAST_NONE",
        "auto a = In(x, 8); const auto mode = RoundMode(!option);\n"
        "Cast(Ub<bfloat16_t>(16), a, mode, 8); // here" + COPY,
    ),
    "operands that overlap": (
        "operand-overlap",
        "Adds overwrites",
        "auto a = Ub(256);\nAdds(a[8 * option], a, 1.0f, 128); // here" + COPY,
    ),
    "widening in place": (
        "operand-overlap",
        "Cast overwrites",
        "auto a = Ub(128); auto h = a.ReinterpretCast<half>()[128 * !option];\n"
        "Cast(a, h, RoundMode::CAST_NONE, 128); // here" + COPY,
    ),
    "an input written": (
        "input-written",
        "a raw pointer writes to the input x",
        "if (option) *x = 0; // here" + COPY,
    ),
    "an assertion": (
        "crash",
        "option == 0",
        'ascendc_assert(option == 0, "not %d", option); // here' + COPY,
    ),
}

# Errors after which the launch goes on, and the output comes out right.
SURVIVED = {
    "set twice": (
        "flag-misuse",
        """auto a = Ub(64);
        for (int i : {0, 32}) DataCopy(a[i], Gm(x)[i], 32), SetFlag<HardEvent::MTE2_MTE3>(0);
        for (int i : {0, 32}) WaitFlag<HardEvent::MTE2_MTE3>(0), DataCopy(Gm(y)[i], a[i], 32);""",
    ),
    "never freed": ("queue-misuse", QUEUE + "queue.AllocTensor<float>();" + COPY),
    "used when freed": (
        "queue-misuse",
        QUEUE + "auto a = queue.AllocTensor<float>(); Abs(a, In(x, 64), 64); queue.FreeTensor(a);"
        "Out(y, a, 64);",
    ),
    "freed by another queue": (
        "queue-misuse",
        QUEUE + "TQue<TPosition::VECIN, 1> other; pipe.InitBuffer(other, 1, 32);"
        "for (int i : {0, 1}) other.FreeTensor(queue.AllocTensor<float>());" + COPY,
    ),
}
# What the vendor's documents forbid and its operators do. The output comes out right all the same.
BREACHES = {
    "a neighbour read": (
        "ub-out-of-bounds",
        "auto a = In(x, 64), b = Ub(128); Abs(b, a, 128); Out(y, b, 64);",
    ),
    "shifted within a repeat": (
        "operand-overlap",
        "auto a = Ub(72); Abs(a[8], In(x, 64), 64); Abs(a, a[8], 64); Out(y, a, 64);",
    ),
    "one repeat spread in place": (
        "operand-overlap",
        "auto a = In(x, 64); Brcb(a, a, 1, {});" + COPY,
    ),
    "two cores: polling": (
        "core-race",
        """auto a = In(x, 64); auto flag = Gm<int32_t>(y);
        if (GetBlockIdx() == 0) { flag.SetValue(1, 0); while (!flag.GetValue(1)) {} }
        else Out(y, a, 64);""",
    ),
}

SPILL = """
    auto source = In(x, 64), a = Ub(56), b = Ub(64);
    Abs(b, source, 64);
    Abs(a, source, 64);
    Out(y, option ? b : a, 64);
"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    bodies = {name: body for name, (_, _, body) in FAULTS.items()}
    bodies["spill"] = SPILL
    bodies["unset"] = "int sum; auto a = Ub<int>(8); Duplicate(a, sum, 8); Out(y, a, 8);"
    bodies |= {name: body for name, (_, body) in (SURVIVED | BREACHES).items()}
    return CppKernels(tmp_path_factory.mktemp("cpp"), bodies, prelude="#include <initializer_list>")


def errors_of(kernels, name, option, **options):
    options = {"cores": 1 + name.startswith("two"), "auto_sync": "manual" not in name, **options}
    launched = kernels.launch(name, X, y=X, option=option, **options)
    return [each for each in launched.findings if each.severity is Severity.ERROR]


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found_at_its_line_and_its_near_miss_is_quiet(kernels, name):
    rule, words, _ = FAULTS[name]
    assert errors_of(kernels, name, 0) == []
    (finding,) = errors_of(kernels, name, 1)
    assert finding.rule == rule
    assert words in f"{finding.message} {finding.help}"
    assert kernels.line(finding.location).endswith("// here")


@pytest.mark.parametrize("name", SURVIVED)
def test_a_misused_flag_or_queue_is_an_error_and_the_launch_goes_on(kernels, name):
    launched = kernels.launch(name, X, y=X)
    found = {(each.rule, each.severity) for each in launched.findings}
    assert found == {(SURVIVED[name][0], Severity.ERROR)}
    assert np.array_equal(launched.y, X)


@pytest.mark.parametrize("name", BREACHES)
def test_a_harmless_breach_of_the_documents_is_a_warning(kernels, name):
    launched = kernels.launch(name, X, y=X, cores=1 + name.startswith("two"))
    found = {(each.rule, each.severity) for each in launched.findings}
    assert found == {(BREACHES[name][0], Severity.WARNING)}
    assert np.array_equal(launched.y, X)


def test_a_write_past_a_buffer_lands_and_spoils_the_neighbour(kernels):
    landed = kernels.launch("spill", X, y=X)
    assert landed.rules == ["ub-out-of-bounds"]
    assert np.array_equal(landed.y, X)
    _, spoiled = kernels.launch("spill", X, y=X, option=1).findings
    assert (spoiled.rule, spoiled.byte_range) == ("uninitialised-read", (0, 32))
    assert spoiled.related[0].message == "Abs runs over into this buffer"


def test_a_variable_that_was_never_set_is_not_zero(kernels):
    assert kernels.computed("unset", y=np.zeros(8, np.int32)).tobytes() == b"\xfe" * 32


def test_auto_sync_orders_vector_instructions(kernels):
    assert errors_of(kernels, "manual: no barrier", 1, auto_sync=True) == []


def test_select_without_its_8_kib_is_a_warning_until_it_overwrites_something(kernels):
    (finding,) = kernels.launch("what select overwrites", X, y=X).findings
    assert (finding.rule, finding.severity) == ("ub-capacity", Severity.WARNING)


def spelled(node):
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(part.value if isinstance(part, ast.Constant) else "V" for part in parts)


def test_no_finding_of_the_model_names_the_python_api_once_it_is_reworded():
    texts = []
    for file in Path(opkit.device.__file__).parent.rglob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        unseen = (ast.Expr, ast.Raise, ast.JoinedStr)
        skipped = {
            inner
            for node in ast.walk(tree)
            if isinstance(node, unseen) and not isinstance(getattr(node, "value", 0), ast.Call)
            for inner in ast.walk(node)
            if inner is not node
        }
        texts += (
            spelled(node)
            for node in ast.walk(tree)
            if node not in skipped
            and (isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", 0), str))
        )
    texts = [
        text.replace("syncV", "sync(Pipe.S, Pipe.V)").replace("atomic_V", "atomic_add")
        for text in texts
    ]
    python = re.compile(r"\b(core|dma|vec|host|cube)\.\w|op\.toml")
    assert sum(bool(python.search(text)) for text in texts) > 10
    assert [text for text in map(reworded, texts) if python.search(text)] == []


@pytest.mark.parametrize(
    ("written", "severities"),
    [((32, 0), ["warning"]), ((32, 16), ["error"]), ((0, 32), ["error"]), ((32, 32), [])],
)
def test_only_an_optional_output_that_is_untouched_is_a_warning(written, severities):
    device = Launch(ASCEND910B, 1, True, ("kernel.cpp", 1))
    outputs = [device.tensor(name, Role.OUTPUT, 32) for name in ("required", "optional")]
    device.optional = {outputs[1]}

    def kernel(core):
        core.breach = Severity.WARNING
        for region, size in zip(outputs, written, strict=True):
            copies.fill_global(core, View(region, 0, DType.u8, 0), 0, size)

    assert device.run(kernel)
    assert [each.severity.value for each in device.journal.findings] == severities
