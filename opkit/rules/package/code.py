"""Rules on a package's functions: whether they exist, and take what is registered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from opkit.readers.model import Function
from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.attributes import Attribute
from opkit.spec.findings import Location
from opkit.spec.operator import Port, Presence, type_keywords
from opkit.spec.words import suggest

Expected = Sequence[tuple[str | None, Location | None]]
"""Each parameter's name, or None if any will do, and where it is registered."""


def _compare(function: Function, expected: Expected, wanted: str) -> Iterator[Problem]:
    """The first difference between a function's positional parameters and the expected ones."""
    taken = [parameter for parameter in function.parameters if not parameter.keyword_only]
    for parameter, registered in zip_longest(taken, expected):
        name, place = registered or ("", None)
        if parameter is None or name not in (None, parameter.name):
            yield Problem(
                parameter.location if parameter else function.location,
                f"{function.name} takes ({', '.join(each.name for each in taken)}), "
                f"but is called with ({wanted})",
                "list the parameters in the order of op.toml, under the same names",
                [(place, f"`{name}` is registered here")] if place else [],
            )
            return


def _declared_as(thing: Port | Attribute, tensor: str) -> str:
    if isinstance(thing, Attribute):
        return thing.type
    forms = {Presence.OPTIONAL: f"{tensor} | None", Presence.DYNAMIC: f"list[{tensor}]"}
    return forms.get(thing.presence, tensor)


def _compare_types(
    function: Function, things: Sequence[Port | Attribute], tensor: str
) -> Iterator[Problem]:
    registered = {thing.name: thing for thing in things}
    for parameter in function.parameters:
        thing = registered.get(parameter.name)
        if thing and parameter.type and not parameter.keyword_only:
            wanted = _declared_as(thing, tensor)
            if set(parameter.type.split(" | ")) != set(wanted.split(" | ")):
                message = f"`{thing.name}` is declared as {parameter.type}, but arrives as {wanted}"
                related = [(thing.location, "it is registered here")]
                yield Problem(parameter.location, message, "make the two agree", related)


@rule(stage="check and run", scope="code")
def missing_definition(op: Subject) -> Iterator[Problem]:
    """A variant names a kernel or a struct that does not exist, or a package lacks a part.

    A package needs `infer` and a @strategy in tiling.py, each variant's @struct there too, its
    @kernel in kernel.py, and `golden` in golden.py.

    ```diff
    # op.toml
    -kernel = "compute_all"
    +kernel = "compute"
    ```
    """
    for variant in op.spec.variants:
        for reference, known, what in (
            (variant.struct, op.code.structs, "tiling.py has no @struct"),
            (variant.kernel, op.code.kernels, "kernel.py has no @kernel"),
        ):
            if reference and reference.name not in known:
                message = f"{what} named {reference.name}"
                yield Problem(reference.location, message, suggest(reference.name, known))


@rule(scope="code")
def kernel_entry_mismatch(op: Subject) -> Iterator[Problem]:
    """A kernel's parameters differ from the registered inputs and outputs.

    A kernel takes the core, the inputs, the outputs and its tiling struct, in that order. After a
    `*` it may take key axes, by name.

    A C++ entry takes the inputs, the outputs, the workspace and the tiling data, and has a
    template parameter for each field of its key. Its name is the operator's type in snake case,
    unless `opInterface.value` gives another.

    A MindSpore TBE kernel is the function that `kernel_name` names. It takes the inputs, the
    outputs, the attributes and `kernel_name`, by position, so the names are its own affair unless
    they are the registered ones in another order. A stub with no parameters is not compared.

    ```diff
    # kernel.py
    -def compute(core: Core, y: Global, x: Global, t: Tiling) -> None:
    +def compute(core: Core, x: Global, y: Global, t: Tiling) -> None:
    ```
    """
    ports, axes = op.spec.ports, [axis.name for axis in op.spec.keys.axes]
    expected = [(None, None), *((port.name, port.location) for port in ports), (None, None)]
    wanted = ", ".join(["core", *(port.name for port in ports), "t"])
    for kernel in op.kernels:
        yield from _compare(kernel, expected, wanted)
        yield from _compare_types(kernel, ports, "Global")
        for parameter in kernel.parameters:
            if parameter.keyword_only and parameter.name not in axes:
                message = f"{kernel.name} takes `{parameter.name}`, which is not a key axis"
                yield Problem(parameter.location, message, suggest(parameter.name, axes))


@rule(scope="code")
def parameter_mismatch(op: Subject) -> Iterator[Problem]:
    """The parameters of a tiling or golden function differ from the inputs and attributes.

    Each takes all the inputs and then all the attributes. A strategy takes the host before them,
    and `draw` a random generator. After a `*`, each may take outputs by name, for their types,
    and `x_layout` for the layout of an input `x`.

    ```diff
    # golden.py
    -def golden(x: Array) -> Array:
    +def golden(x: Array, alpha: float) -> Array:
    ```
    """
    things: tuple[Port | Attribute, ...] = (*op.spec.inputs, *op.spec.attributes)
    keywords = type_keywords((p.name for p in op.spec.inputs), (p.name for p in op.spec.outputs))
    for function, first in op.code.callbacks:
        expected: Expected = [
            *((None, None) for _ in first),
            *((t.name, t.location) for t in things),
        ]
        yield from _compare(function, expected, ", ".join([*first, *op.spec.parameters]))
        if function.location.file.name != "golden.py":
            yield from _compare_types(function, things, "Tensor")
        for parameter in function.parameters:
            if parameter.keyword_only and parameter.name not in keywords:
                message = f"{function.name} takes `{parameter.name}`, which is not an output"
                yield Problem(parameter.location, message, suggest(parameter.name, keywords))
