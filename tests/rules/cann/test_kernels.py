"""Rules on a C++ kernel's entry and barriers: where each fires, and its near misses."""

import pytest

from opkit.rules.catalogue import RULES
from tests.cann_kernels import KERNEL, TILING
from tests.editing import undo_example, write

LAUNCH = "context->SetBlockDim(1);"


def test_consistent_operators_have_no_findings(op):
    assert op.found() == op.with_template_keys().found() == []


@pytest.mark.parametrize(
    "rule",
    [
        "attr-read-type",
        "io-accessor-mismatch",
        "syncall-without-schedule-mode",
        "tiling-data-not-read",
        "tiling-key-condition",
        "tiling-key-invalid",
        "tiling-unchecked",
    ],
)
def test_an_example_gives_its_rule(op, rule):
    shown = undo_example(op.folder, RULES[rule].example)
    assert shown & {finding.location for finding in op.findings(rule)}


def test_a_barrier_is_fine_with_the_schedule_mode_or_in_unused_shared_code(op):
    write(op.root, {"common/inc/op_kernel/wait.h": "void Wait() { SyncAll<true>(); }"})
    op.edit(KERNEL, '"kernel_operator.h"', '"../inc/wait.h"')
    assert op.found() == []
    op.edit(KERNEL, "Cap<true>(", "SyncAll(); Cap<true>(")
    op.edit(TILING, LAUNCH, f"{LAUNCH} context->SetScheduleMode(1);")
    assert op.found() == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("void soft_cap(", "void softcap(", "the build calls soft_cap"),
        ("GM_ADDR workspace, ", "", "takes 4 arguments, but is called with 5"),
        ("int Mode, bool Wide", "int Mode", "1 template parameter, but its key has 2"),
    ],
)
def test_an_entry_that_the_build_cannot_call(templated, old, new, words):
    templated.edit(KERNEL, old, new)
    (finding,) = templated.findings("kernel-entry-mismatch")
    assert words in finding.message
    assert templated.place(finding) == templated.at(KERNEL, "__global__")


def test_an_entry_may_rename_and_hide_its_parameters_and_have_global_helpers(op):
    op.edit(KERNEL, "    GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR work", "TENSORS, GM_ADDR work")
    before = "#define TENSORS GM_ADDR a, GM_ADDR b, GM_ADDR c\n__global__ void helper() {}\n"
    op.edit(KERNEL, "template <", f"{before}template <")
    assert op.found() == []


@pytest.mark.parametrize(
    "code", ["context->SetScheduleMode(X_INDEX);", 'OP_LOGD(context, "SetScheduleMode(1)");']
)
def test_only_a_call_with_another_mode_than_0_sets_the_schedule_mode(op, code):
    place = op.edit(KERNEL, "Cap<true>(", "SyncAll(); Cap<true>(")
    op.edit(TILING, LAUNCH, f"{LAUNCH} {code}")
    assert op.found() == [("syncall-without-schedule-mode", "warning", *place)]


def test_a_launch_in_shared_tiling_counts_if_the_operator_calls_it(op):
    write(op.root, {"activation/common/op_host/run.h": f"void Launch() {{ {LAUNCH} }}"})
    op.edit(TILING, "namespace optiling {", '#include "run.h"\nnamespace optiling {')
    place = op.edit(KERNEL, "Cap<true>(", "SyncAll(); Cap<true>(")
    op.edit(TILING, LAUNCH, "Other();")
    assert op.found() == []
    op.edit(TILING, "Other();", "Launch();")
    assert op.found() == [("syncall-without-schedule-mode", "warning", *place)]
