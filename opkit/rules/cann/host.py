"""Rules on C++ host code: whether it reads what is registered, in the way that it is registered."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from opkit.readers.model import AttributeRead, TensorAccess
from opkit.rules.registry import Problem, Subject, also, rule
from opkit.spec.attributes import Attribute
from opkit.spec.findings import Severity
from opkit.spec.operator import Port, Presence
from opkit.spec.words import words_of

_READ_AS = {
    "int": "GetAttrPointer<int64_t>",
    "float": "GetAttrPointer<float>",
    "bool": "GetAttrPointer<bool>",
    "str": "GetAttrPointer<char>",
    "list[int]": "GetListInt",
    "list[float]": "GetListFloat",
}
_FILLERS = {
    "attr", "attrs", "idx", "index", "pos", "k", "const", "num", "zero", "one", "two", "three",
}  # fmt: skip
"""Words in the name of an index that do not say what it is the index of."""


@rule(scope="code")
def attr_read_type(op: Subject) -> Iterator[Problem]:
    """The host reads an attribute through a pointer of another type than the OpDef gives it.

    The pointer is cast without a check. A narrower integer is a warning: it is right until the
    value needs more bits. So is a read that only backs up a right one, and one whose index is
    named after none of the operator's attributes, as it may be meant for another operator. Indexes
    past the OpDef's attributes are not checked, since a framework may append its own.

    ```diff
    # op_host/soft_cap_tiling.cpp
    -    data->limit = *context->GetAttrs()->GetAttrPointer<int64_t>(LIMIT_INDEX);
    +    data->limit = *context->GetAttrs()->GetAttrPointer<float>(LIMIT_INDEX);
    ```
    """
    attributes = dict(enumerate(op.spec.attributes))
    reads = [read for read in op.code.host_source.attribute_reads if read.position in attributes]
    right = {(r.location.file, r.position) for r in reads if _fits(r, attributes[r.position])}
    for read in reads:
        attribute = attributes[read.position]
        advice = f"use {_READ_AS.get(attribute.type, 'its own type')}"
        if not _fits(read, attribute):
            declared, advice = f"of type {attribute.type}", f"{advice}, or correct the index"
            is_spare = read.is_fallback or (read.location.file, read.position) in right
            is_sure = not is_spare and not _names_no_attribute(op, read.constant)
        elif read.is_narrow and attribute.type == "int":
            declared, is_sure = "a 64-bit int", False
        else:
            continue
        yield Problem(
            read.location,
            f"attribute {read.position}, `{attribute.name}`, is {declared}, "
            f"but is read {'with' if read.spelled.startswith('Get') else 'as'} {read.spelled}",
            advice,
            [(attribute.location, "it is registered here")],
            Severity.ERROR if is_sure else Severity.WARNING,
        )


def _fits(read: AttributeRead, attribute: Attribute) -> bool:
    is_list = read.type == "list" and attribute.item_type is not None
    is_byte = attribute.type == "bool" and read.spelled.endswith("int8_t")
    return read.type == attribute.type or is_list or is_byte


def _names_no_attribute(op: Subject, constant: str) -> bool:
    """Whether an index is named after something that the operator lacks, as in shared tiling."""
    words = set() if constant.endswith("++") else words_of(constant) - _FILLERS
    known = (words_of(attribute.name) for attribute in op.spec.attributes)
    return bool(words) and not any(2 * len(words & each) >= len(words) for each in known)


def _name_at(ports: Sequence[Port], position: int) -> str:
    return ports[position].name if position in range(len(ports)) else ""


def _series(constant: str) -> str:
    """What names have in common that differ only in a number, or else in their last word."""
    numbered, count = re.subn(r"\d+", "#", constant)
    return numbered if count else constant.rpartition("_")[0] or constant


def _names_an_output(op: Subject, access: TensorAccess) -> bool:
    words, marks = words_of(access.constant) - _FILLERS, {"output", "out"}
    own, output = (_name_at(ports, access.position) for ports in (op.spec.inputs, op.spec.outputs))
    if not words & marks or words & {"input", "in"}:
        return False
    # An input may be called `grad_output`, be a forward pass's output, or be updated in place.
    if words_of(own) & (words | marks) or own == output:
        return False
    for_outputs = [a for a in op.code.host_source.accesses if "Output" in a.accessor]
    series = {_series(a.constant) for a in for_outputs if a.location.file == access.location.file}
    if output and (words - marks <= words_of(output) or _series(access.constant) in series):
        return True
    return any(access.constant == other.constant for other in for_outputs)


@rule(Severity.WARNING, scope="code")
def io_accessor_mismatch(op: Subject) -> Iterator[Problem]:
    """An input accessor is given an output's index, or an optional input is read as a plain one.

    Either way the host looks at the wrong tensor. GetInputShape and its like count only the
    tensors that a call has, so an index moves when an optional input is left out. That is a note
    where no other input can take the place, or the host also tests whether this one is there.

    ```diff
    # op_host/soft_cap_tiling.cpp
    -    if (context->GetInputShape(BIAS_INDEX) == nullptr) {
    +    if (context->GetOptionalInputShape(BIAS_INDEX) == nullptr) {
    ```
    """
    inputs, accesses = op.spec.inputs, op.code.host_source.accesses
    tested = {access.position for access in accesses if "Optional" in access.accessor}
    for access in accesses:
        accessor, position, constant, location = access
        if "Input" not in accessor:
            continue
        port = inputs[position] if position in range(len(inputs)) else None
        related = [(port.location, f"input {position} is `{port.name}`")] if port else []
        if _names_an_output(op, access):
            message = f"{accessor} is given {constant}, which is the index of an output"
            yield Problem(
                location, message, f"use {re.sub('(Optional)?Input', 'Output', accessor)}", related
            )
        elif port and port.presence is Presence.OPTIONAL and "Optional" not in accessor:
            shifts = any(each.presence is not Presence.REQUIRED for each in inputs[:position])
            moves = shifts or (port is not inputs[-1] and position not in tested)
            yield Problem(
                location,
                f"`{port.name}` is optional, but is read with {accessor}",
                f"use {accessor.replace('Input', 'OptionalInput')}",
                related,
                Severity.WARNING if moves else Severity.NOTE,
            )


@also("value-depend-mismatch", Severity.WARNING, "code")
def unlisted_reads(op: Subject) -> Iterator[Problem]:
    host, names = op.code.host_source, [port.name for port in op.spec.inputs]
    inferred = host.shape_dependency.positions if host.shape_dependency else frozenset()
    for reader, reads, listed, method in (
        ("tiling", op.code.value_reads, host.tiling_dependency, "TilingInputsDataDependency"),
        ("shape inference", host.shape_value_reads, host.shape_dependency, "InputsDataDependency"),
    ):
        for name, location in reads:
            if listed and (position := names.index(name)) not in listed.positions:
                # What shape inference has asked for is on the host by the time that tiling runs.
                is_covered = position in inferred
                yield Problem(
                    location,
                    f"{reader} reads the values of `{name}`, but does not list it as a dependency"
                    + (", and relies on the list of shape inference" if is_covered else ""),
                    f"add {position} to {method}",
                    [(listed.location, f"{reader} is registered here")],
                    Severity.NOTE if is_covered else None,
                )


@also("value-depend-mismatch", Severity.WARNING, "code")
def undeclared_dependencies(op: Subject) -> Iterator[Problem]:
    if not (listed := op.code.host_source.tiling_dependency):
        return
    read = {name for build in op.reading.builds if build.code for name, _ in build.code.value_reads}
    for position in sorted(listed.positions):
        if position not in range(len(op.spec.inputs)):
            message = f"tiling depends on the values of input {position}, which does not exist"
            yield Problem(listed.location, message, "correct the index")
        elif not (port := op.spec.inputs[position]).value_dependent and port.name not in read:
            yield Problem(
                listed.location,
                f"tiling depends on the values of `{port.name}`, which is not value-dependent",
                "add .ValueDepend(OPTIONAL) to it, or drop it from the list",
                [(port.location, "it is registered here")],
            )
