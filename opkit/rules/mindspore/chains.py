"""Rules on MindSpore's op-info chains. Its own registry accepts most of these faults in silence."""

from __future__ import annotations

from collections.abc import Iterator

from opkit.readers.mindspore.methods import VALUE_TYPES
from opkit.readers.mindspore.model import Attr, OpInfo, Tensor
from opkit.rules.registry import Problem, Subject, explain, rule
from opkit.spec.findings import Severity
from opkit.spec.operator import Presence
from opkit.spec.words import counted, listing, suggest

_TENSOR_PARAM_TYPES = [presence.value for presence in Presence]
_ATTR_PARAM_TYPES = ["required", "optional"]

explain(
    "invalid-op-info",
    "check",
    """A MindSpore builder gets a call that it does not take.

    Python raises as the file is imported. An unknown method is only a warning, since another
    release of MindSpore may have it.

    ```diff
    # blend_impl.py
    -    .input("1", "x2", False, "required", "all")
    +    .input(1, "x2", False, "required", "all")
    ```
    """,
)

explain(
    "invalid-data-type",
    "check",
    """A `dtype_format` row has a member that `DataType` lacks, or a misspelt dtype or format.

    A member that does not exist raises on import. A misspelt string is registered, and then
    matches no tensor.

    ```diff
    # blend_impl.py
    -    .dtype_format(DataType.FP32_Default, DataType.F32_Default, DataType.F32_Default)
    +    .dtype_format(DataType.F32_Default, DataType.F32_Default, DataType.F32_Default)
    ```
    """,
)


def _sides(info: OpInfo) -> tuple[tuple[str, tuple[Tensor, ...]], ...]:
    return ("input", info.inputs), ("output", info.outputs)


@rule()
def repeated_index(op: Subject) -> Iterator[Problem]:
    """Two inputs, or two outputs, of a MindSpore operator have the same index.

    The index is a tensor's position among the kernel's arguments, so two tensors claim one
    position and another has none. It comes of copying a line.

    ```diff
    # blend_impl.py
    -    .input(0, "x2", False, "required", "all")
    +    .input(1, "x2", False, "required", "all")
    ```
    """
    for side, tensors in _sides(op.op_info):
        first: dict[int | None, Tensor] = {}
        for tensor in tensors:
            earlier = first.setdefault(tensor.index, tensor)
            if earlier is not tensor and tensor.index is not None:
                yield Problem(
                    tensor.location,
                    f"the {side}s `{earlier.name}` and `{tensor.name}` "
                    f"both have index {tensor.index}",
                    f"number the {side}s from 0 to {len(tensors) - 1}",
                    [(earlier.location, "the first is here")],
                )


@rule()
def missing_index(op: Subject) -> Iterator[Problem]:
    """The indexes of a MindSpore operator's inputs, or of its outputs, skip a number.

    Each side counts from 0. Either a tensor was left out, or the later ones are misnumbered.

    ```diff
    # blend_impl.py
    -    .output(2, "y", False, "required", "all")
    +    .output(0, "y", False, "required", "all")
    ```
    """
    for side, tensors in _sides(op.op_info) if op.op_info.is_whole else ():
        by_index = {tensor.index: tensor for tensor in tensors if tensor.index is not None}
        expected = range(len(tensors))
        missing = [index for index in expected if index not in by_index]
        if missing and len(by_index) == len(tensors):  # a repeat is reported as such
            stray = by_index[min(i for i in by_index if not 0 <= i < missing[0])]
            yield Problem(
                stray.location,
                f"no {side} has index {listing(missing, 'or')}, "
                f"but `{stray.name}` has index {stray.index}",
                f"number the {side}s from 0 with no gap, or add the one that is missing",
            )


@rule()
def row_length(op: Subject) -> Iterator[Problem]:
    """A `dtype_format` row does not have one type for each input and each output.

    Python raises if the row differs from the tensors declared before it. If a tensor is added
    after the rows, nothing does, and the rows no longer line up with the tensors.

    ```diff
    # blend_impl.py
    -    .dtype_format(DataType.F32_Default, DataType.F32_Default)
    +    .dtype_format(DataType.F32_Default, DataType.F32_Default, DataType.F32_Default)
    ```
    """
    if not (info := op.op_info).is_whole:
        return
    tensors = sorted((*info.inputs, *info.outputs), key=lambda tensor: tensor.location)
    has = f"{counted(len(info.inputs), 'input')} and {counted(len(info.outputs), 'output')}"
    early = [row for row in info.rows if row.tensors_before < len(tensors)]
    if early:
        late = tensors[early[0].tensors_before]
        yield Problem(
            late.location,
            f"`{late.name}` is declared after {counted(len(early), 'dtype_format row')}",
            "declare every tensor first, and give each row a type for it",
            [(early[0].location, "the first row is here")],
        )
    for row in info.rows:
        if len(row.cells) not in (len(tensors), row.tensors_before):
            message = f"this row has {counted(len(row.cells), 'type')}, for {has}"
            related = [(tensor.location, "the tensors start here") for tensor in tensors[:1]]
            yield Problem(row.location, message, "give a type for each tensor", related)


@rule()
def invalid_param_type(op: Subject) -> Iterator[Problem]:
    """A MindSpore tensor or attribute has a `param_type` or a `value_type` that does not exist.

    A tensor is required, optional or dynamic, and an attribute required or optional. Any other
    text is registered as it is. A tensor with no `param_type`, and an unknown `value_type`, are
    warnings.

    ```diff
    # blend_impl.py
    -    .input(1, "x2", False, "require", "all")
    +    .input(1, "x2", False, "required", "all")
    ```
    """
    info = op.op_info
    things: tuple[Tensor | Attr, ...] = (*info.inputs, *info.outputs, *info.attrs)
    for thing in things:
        known = _ATTR_PARAM_TYPES if isinstance(thing, Attr) else _TENSOR_PARAM_TYPES
        if thing.param_type is not None and thing.param_type not in known:
            message = f"`{thing.name}` has the param_type {thing.param_type!r}"
            yield Problem(thing.location, message, suggest(thing.param_type, known))
    for tensor in (*info.inputs, *info.outputs):
        if tensor.param_type is None and info.builder != "CustomRegOp" and not op.reading.unread:
            message = f"`{tensor.name}` has no param_type"
            advice = suggest("", _TENSOR_PARAM_TYPES)
            yield Problem(tensor.location, message, advice, severity=Severity.WARNING)
    for attr in info.attrs:
        if attr.value_type is not None and attr.value_type not in VALUE_TYPES:
            message = f"`{attr.name}` has the unknown value_type {attr.value_type!r}"
            advice = suggest(attr.value_type, VALUE_TYPES)
            yield Problem(attr.location, message, advice, severity=Severity.WARNING)
