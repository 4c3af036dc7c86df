"""How a creator is declared.

A creator is a function of a `Builder` and a node's inputs, in which an absent one is None. It gives
the node's outputs, or raises `Declined`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from opkit.graph.program import Value

Create = Callable[..., Value | Sequence[Value | None]]
F = TypeVar("F", bound=Create)


class Lowering(NamedTuple):
    create: Create
    shape_inputs: tuple[int, ...] = ()
    """The positions of the inputs that give a shape or axes, and so are read while planning."""


CREATORS: dict[str, Lowering] = {}
"""opkit's own, by the type of node."""


def creator(*types: str, shape_inputs: tuple[int, ...] = ()) -> Callable[[F], F]:
    def declare(create: F) -> F:
        for type_ in types:
            if CREATORS.setdefault(type_, Lowering(create, shape_inputs)).create is not create:
                raise ValueError(f"{type_} has two creators")
        return create

    return declare
