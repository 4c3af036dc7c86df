"""Rules on what tiling and kernels use, in any language."""

from __future__ import annotations

from collections.abc import Iterator

from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.findings import Severity


@rule(Severity.WARNING, scope="code")
def unused_input(op: Subject) -> Iterator[Problem]:
    """No kernel reads an input, and neither does tiling.

    Usually another input is read twice by mistake. It is only a warning because an input may be
    there for its shape alone.

    ```diff
    # kernel.py
    -        a = source.load(y, start, n)
    +        a = source.load(x, start, n)
    ```
    """
    kernels = op.kernels
    for port in op.spec.inputs:
        taken = [(k, p) for k in kernels for p in k.parameters if p.name == port.name]
        if taken and not port.value_dependent and not any(p.is_read for _, p in taken):
            related = [(port.location, "it is registered here")]
            kernel, parameter = taken[0]
            message = f"{kernel.name} never reads the input `{port.name}`"
            yield Problem(parameter.location, message, "read it, or drop it", related)


@rule(scope="code")
def value_depend_mismatch(op: Subject) -> Iterator[Problem]:
    """Tiling reads the values of an input that is not declared value-dependent.

    Other inputs stay on the device, where the host cannot see them. A C++ operator declares this
    twice: with ValueDepend in the OpDef, for direct calls, and in TilingInputsDataDependency, for
    graphs. Shape inference has InputsDataDependency. There a gap is a warning, since a constant
    input is visible anyway.

    ```diff
    # tiling.py
    -    return x.values
    +    return x.shape
    ```
    """
    hidden = {port.name: port for port in op.spec.inputs if not port.value_dependent}
    for name, location in op.code.value_reads:
        if name in hidden:
            related = [(hidden[name].location, "it is registered here")]
            message = f"tiling reads the values of `{name}`, which is not value-dependent"
            if op.is_package:
                yield Problem(location, message, "add `value_dependent = true`", related)
            else:
                advice = "add .ValueDepend(OPTIONAL) to it"
                yield Problem(location, message, advice, related, Severity.WARNING)


@rule(Severity.WARNING, scope="code")
def debug_print(op: Subject) -> Iterator[Problem]:
    """A `print` or a `breakpoint` is left in tiling or in a kernel.

    In a C++ operator it is a `printf`, a `std::cerr` or their like in host code.

    ```diff
    # tiling.py
    -    print(tiling)
         return Plan(tiling, cores)
    ```
    """
    for name, location in op.code.prints:
        advice = "remove it" if op.is_package else "remove it, or log with OP_LOGD"
        yield Problem(location, f"a {name} is left in, and runs on every launch", advice)
