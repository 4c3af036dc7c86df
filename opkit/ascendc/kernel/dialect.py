"""The model's findings speak of opkit's Python API. On C++ they must speak Ascend C."""

from __future__ import annotations

import re
from dataclasses import replace

from opkit.device.table import INSTRUCTIONS
from opkit.spec.findings import Finding

_ROW = re.compile(
    rf"(^|operand of |but |has no |promise that |, and )({'|'.join(INSTRUCTIONS)})(?= )"
)
_PHRASES = (
    (r"core\.sync\(Pipe\.(\w+), Pipe\.(\w+)\)", r"SetFlag and WaitFlag<HardEvent::\1_\2>"),
    (r"core\.barrier\(Pipe\.(\w+)\)", r"PipeBarrier<PIPE_\1>()"),
    (r"core\.flush\(\)", "DataCacheCleanAndInvalid"),
    (r"core\.atomic_off\(\)", "SetAtomicNone()"),
    (r"core\.atomic_add", "SetAtomicAdd"),
    (r"core\.atomic_max", "SetAtomicMax"),
    (r"core\.atomic_min", "SetAtomicMin"),
    (r"core\.saturate\(False\)", "SetCtrlSpr"),
    (r"(core\.)?sync_all(\(\))?", "SyncAll"),
    (r"dma\.copy_pad", "DataCopyPad"),
    (r"dma\.copy", "DataCopy"),
    (r"vec\.gather", "Gather"),
    (r"vec\.cast or view\(\)", "Cast or ReinterpretCast"),
    (r"cube\.fill_l1", "InitConstValue"),
    (r", and `cube` has the other moves", ""),
    (r"host\.cores", "GetCoreNumAiv() blocks"),
    (r"host\.\w+cores", "GetCoreNumAic() blocks"),
    (r"host\.\w+_size", "GetCoreMemSize"),
    (r"a variant runs on cube cores if .*", "check KERNEL_TASK_TYPE and ASCEND_IS_AIC"),
    (r"ask for a workspace in the plan", "to the workspace"),
    (r"view the bits as one", "ReinterpretCast to one"),
    (r"give some of them buffers=1", "give some of them one buffer"),
    (r"with free\(\)", "with FreeTensor"),
    (r"(^|after )alloc\b", r"\1AllocTensor"),
    (r"(^|before )enqueue\b", r"\1EnQue"),
    (r"(^|AllocTensor or )dequeue\b", r"\1DeQue"),
    (r"(^(?=free of)|EnQue or )free\b", r"\1FreeTensor"),
)
_ROUNDING = re.compile(r"'(none|rint|floor|ceil|round|trunc|odd)'")


def spoken(finding: Finding) -> Finding:
    related = tuple(each._replace(message=reworded(each.message)) for each in finding.related)
    return replace(
        finding, message=reworded(finding.message), help=reworded(finding.help), related=related
    )


def reworded(text: str) -> str:
    text = _ROW.sub(lambda found: found[1] + INSTRUCTIONS[found[2]].spelling, text)
    for phrase, said in _PHRASES:
        text = re.sub(phrase, said, text)
    return _ROUNDING.sub(lambda found: f"CAST_{found[1].upper()}", text)
