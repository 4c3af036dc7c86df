"""A package's claim on a type of ONNX node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opkit.spec.findings import Location


def own_domain(domain: str) -> str:
    """ONNX's own domain has two spellings."""
    return "" if domain == "ai.onnx" else domain


def qualified(domain: str, node: str) -> str:
    return f"{domain}.{node}" if domain else node


@dataclass(frozen=True)
class Creator:
    """Turns a node into one launch. Its tensors go to the operator's in their order."""

    domain: str
    node: str
    location: Location
    operator: str
    operator_location: Location
    since: int
    """The first opset."""
    ranks: tuple[int, ...]
    """Of the first input."""
    when: Mapping[str, Any]
    """What some of the node's attributes must be."""
    attributes: Mapping[str, str]
    """The node's name for an attribute of the operator, where it has another."""
    values: Mapping[str, Any]
    """Attributes of the operator that do not come from the node."""
    elementwise: bool
    """Whether the operator works in any order of axes."""

    @property
    def kind(self) -> str:
        return qualified(self.domain, self.node)
