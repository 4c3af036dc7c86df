"""op.toml's [onnx] table."""

from __future__ import annotations

from typing import Any

from opkit.readers.toml import Value
from opkit.spec.creators import Creator, own_domain
from opkit.spec.socs import MAX_RANK

_FIELDS = ("node", "domain", "operator", "since", "ranks", "when", "attrs", "values", "elementwise")


def read_creators(root: Value, name: str) -> tuple[Creator, ...]:
    """`name` is the package's, which is the operator unless a creator names another."""
    entries = root.get("onnx", {}).allow(("creators",)).get("creators", []).items()
    return tuple(_creator(entry.allow(_FIELDS), name) for entry in entries)


def _creator(entry: Value, name: str) -> Creator:
    if not (node := entry["node"].of(str)).isidentifier():
        advice = 'write it as node = "Gelu" and domain = "com.example"'
        entry["node"].fail(f"{node!r} cannot be a node's type", advice)
    ranks = entry.get("ranks", list(range(MAX_RANK + 1))).one_or_more()
    for rank in ranks:
        if not 0 <= rank.of(int) <= MAX_RANK:
            rank.fail(f"a rank is from 0 to {MAX_RANK}, not {rank.raw}")
    renamed = {ours: theirs.of(str) for ours, theirs in entry.get("attrs", {}).fields()}
    for ours, value in entry.get("values", {}).fields():
        if ours in renamed:
            value.fail(f"`{ours}` is in both `attrs` and `values`")
    operator = entry.get("operator", name)
    return Creator(
        domain=own_domain(entry.get("domain", "").of(str)),
        node=node,
        location=entry["node"].location,
        operator=operator.of(str),
        operator_location=operator.location,
        since=entry.get("since", 1).of(int),
        ranks=tuple(dict.fromkeys(rank.raw for rank in ranks)),
        when=_constants(entry.get("when", {})),
        attributes=renamed,
        values=_constants(entry.get("values", {})),
        elementwise=entry.get("elementwise", False).of(bool),
    )


def _constants(table: Value) -> dict[str, Any]:
    def constant(value: Value) -> Any:
        if not isinstance(value.raw, int | float | str):
            value.fail(f"{value.label} must be a number, text or a list of those")
        return value.raw

    return {
        name: tuple(map(constant, value.items())) if type(value.raw) is list else constant(value)
        for name, value in table.fields()
    }
