"""`kernel-entry-mismatch` for a MindSpore operator, whose kernel is a Python function."""

from __future__ import annotations

from collections.abc import Iterator

from opkit.readers.mindspore.model import KERNEL_NAME, Implementation, OpInfo
from opkit.rules.registry import Problem, Subject, also
from opkit.spec.findings import Severity
from opkit.spec.words import counted


@also("kernel-entry-mismatch", scope="code")
def kernel_mismatch(op: Subject) -> Iterator[Problem]:
    info = op.op_info
    if kernel := info.kernel:
        yield from _compare_names(info, kernel)
        if not info.moves_inputs and not kernel.is_variadic:
            yield from _compare_parameters(info, kernel)


def _compare_names(info: OpInfo, kernel: Implementation) -> Iterator[Problem]:
    if info.kernel_name is None:
        return
    (name, place), decorated = info.kernel_name, (info.decorated or kernel).function
    if decorated.name != name:
        yield Problem(
            place,
            f"kernel_name is {name}, but the decorated function is {decorated.name}",
            "the kernel is looked up by this name, so make the two agree",
            [(decorated.location, "it is defined here")],
            Severity.WARNING if kernel.function.name == name else Severity.ERROR,
        )
    elif kernel.default_kernel_name not in (None, name):
        yield Problem(
            kernel.function.location,
            f"{name} has {kernel.default_kernel_name!r} as the default of its kernel_name",
            "MindSpore passes a name of its own, so this shows only in a direct call",
            [(place, "it is registered here")],
            Severity.NOTE,
        )


def _compare_parameters(info: OpInfo, kernel: Implementation) -> Iterator[Problem]:
    function = kernel.function
    taken = [parameter for parameter in function.parameters if not parameter.keyword_only]
    names = [parameter.name for parameter in taken]
    related = [(info.location, "it is registered here")]
    takes_name = any(parameter.name == KERNEL_NAME for parameter in function.parameters)
    if info.builder == "TBERegOp" or takes_name:
        tensors = (*info.inputs, *info.outputs)
        passed = [each.name for each in tensors] + [each.name for each in info.attrs]
        own = names.index(KERNEL_NAME) if KERNEL_NAME in names else len(names) - (not takes_name)
        if own != len(passed):
            yield Problem(
                function.location,
                f"{function.name} takes ({', '.join(names)}), "
                f"but is called with ({', '.join([*passed, KERNEL_NAME])})",
                "take each input, each output and each attribute, and then kernel_name",
                related,
                Severity.WARNING if kernel.required <= len(passed) < own else Severity.ERROR,
            )
            return
    else:  # the other kinds of custom kernel return their outputs
        passed = [each.name for each in info.inputs]
        if len(names) < len(passed):
            has = f"{counted(len(names), 'argument')}, for {counted(len(passed), 'input')}"
            message = f"{function.name} takes {has}"
            yield Problem(function.location, message, "take each input", related, Severity.WARNING)
            return
    pairs = list(zip(taken, passed, strict=False))
    for parameter, name in pairs:
        if parameter.name != name and parameter.name in passed and name in names:
            message = f"the parameter `{parameter.name}` of {function.name} is given `{name}`"
            advice = "arguments go by position, so list them in the registered order"
            yield Problem(parameter.location, message, advice, related, Severity.WARNING)
            return
    for parameter, name in pairs[: len(info.inputs)]:
        if not parameter.is_read and parameter.name != name:  # `unused-input` says the rest
            message = f"the input `{name}` arrives as `{parameter.name}`, which is never read"
            advice = "if that is a misspelling, rename it"
            yield Problem(parameter.location, message, advice, related, Severity.NOTE)
