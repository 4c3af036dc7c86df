"""The rule that says which of a C++ operator's keys and structs the others could not compare."""

from __future__ import annotations

from collections.abc import Iterator

from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.findings import Severity

_MESSAGES = {
    "computed key": "the host computes this key, so it was not compared with the kernel's",
    "shared key": "the operator's own host code sets no key, so the kernel's were not compared",
    "unsized struct": "no size is known for {}, so none was compared",
}


@rule(Severity.NOTE, scope="code")
def tiling_unchecked(op: Subject) -> Iterator[Problem]:
    """A C++ operator has a key or a struct that only a run can compare.

    The host computes a plain key, or leaves it to code that it shares with other operators. Or a
    struct has no known size: it is a template, is the toolkit's, or holds one of the toolkit's
    types, a bit field or a union. Nothing need be wrong, but no other rule would see it.

    ```diff
    # op_host/soft_cap_tiling.cpp
    -        context->SetTilingKey(1 + hasBias);
    +        context->SetTilingKey(2);
    ```
    """
    for location, kind, subject in op.code.gaps:
        advice = "`opkit test` compares it for each case that it runs"
        yield Problem(location, _MESSAGES[kind].format(subject), advice)
