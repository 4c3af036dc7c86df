"""The rule on signatures that are registered twice."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.findings import Severity
from opkit.spec.operator import Signature, TensorType
from opkit.spec.words import counted, listing


def repeated(op: Subject, width: int) -> Iterator[tuple[Signature, Signature]]:
    """Each signature whose first `width` types an earlier one has on the same SoC, and that one."""
    first: dict[tuple[str, tuple[TensorType, ...]], Signature] = {}
    for signature in op.spec.signatures:
        types = tuple(signature.types.values())[:width]
        earlier = [first.setdefault((soc, types), signature) for soc in signature.socs]
        if other := next((each for each in earlier if each is not signature), None):
            yield signature, other


@rule()
def duplicate_signature(op: Subject) -> Iterator[Problem]:
    """The same dtypes and layouts are registered twice for one SoC.

    Often one of the two was meant to be another dtype, which is now missing. CANN and
    MindSpore accept the repeat, so in their operators it is a warning.

    ```diff
    # op.toml
    -x = ["f16", "half"]
    +x = ["f16", "f32"]
    ```
    """
    severity = None if op.is_package else Severity.WARNING
    repeats = list(repeated(op, len(op.spec.ports)))
    if op.reading.kind == "cann":
        yield from _repeated_columns(op, [signature for signature, _ in repeats])
        return
    for signature, earlier in repeats:
        related = [(earlier.location, "first registered here")]
        message = f"({signature}) is registered twice"
        yield Problem(signature.location, message, "drop one", related, severity)


def _repeated_columns(op: Subject, repeats: list[Signature]) -> Iterator[Problem]:
    """An OpDef's columns have no line of their own, so there is one finding for all of them."""
    for location, group in groupby(repeats, lambda signature: signature.location):
        first, *others = group
        columns = [each for each in op.spec.signatures if each.socs == first.socs]
        numbers = [n for n, each in enumerate(columns, 1) if each.types == first.types]
        more = f", and {counted(len(others), 'more column')} repeated too" if others else ""
        message = f"({first}) is registered in columns {listing(numbers)}{more}"
        advice = "correct the one that was meant to differ, or drop it"
        yield Problem(location, message, advice, severity=Severity.WARNING)
