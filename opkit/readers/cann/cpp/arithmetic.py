"""C++'s number literals and operators. Widths and signedness are not modelled."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any

_INTEGER = re.compile(r"([-+]?)(0x[\da-f]{1,32}|0b[01]{1,64}|(0[0-7]{1,32})|0|[1-9]\d{0,31})[ulz]*")


def integer(literal: str) -> int | None:
    """None if it is no integer literal."""
    if not (match := _INTEGER.fullmatch(literal.replace("'", "").lower())):
        return None
    sign, digits, octal = match.groups()
    return int(sign + digits, 8 if octal else 0)


def _divide(left: Any, right: Any) -> Any:
    if isinstance(left + right, float):
        return left / right
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _shift(bits: int) -> int:
    if not 0 <= bits < 64:
        raise OverflowError
    return bits


UNARY: dict[str, Callable[[Any], Any]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - _divide(left, right) * right,
    "<<": lambda left, right: left << _shift(right),
    ">>": lambda left, right: left >> _shift(right),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
"""Each raises ArithmeticError where C++ leaves the result undefined."""
