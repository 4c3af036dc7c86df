"""The decorators that say what a definition is for."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda function: function


T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Mark a function that a variant in op.toml can name. It runs once on every core."""
    vars(function)["marker"] = "kernel"
    return function


def strategy(function: F) -> F:
    """Mark a way to tile. Strategies are tried in the order written, until one gives a Plan."""
    vars(function)["marker"] = "strategy"
    return function


@dataclass_transform(frozen_default=True)
def struct(cls: type[T]) -> type[T]:
    """Mark a record with C layout. `int` is int64 and `float` is float32.

    `Annotated[int, u16]` is a narrower integer, and `Annotated[list[int], 8]` an array.
    """
    caller = sys._getframe(1)
    setattr(cls, "_defined_at", (caller.f_code.co_filename, caller.f_lineno))  # noqa: B010
    return dataclass(frozen=True)(cls)
