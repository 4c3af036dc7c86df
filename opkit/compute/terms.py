"""A formula as vector instructions, with none that either architecture lacks."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from opkit.device.table import CASTS
from opkit.spec.dtypes import DType
from opkit.spec.errors import OpkitError
from opkit.spec.findings import Location

MAX_DEPTH = 200
MAX_SCALAR_OPERATIONS = 100
MASK = DType.bool
"""The dtype of a comparison's result, which has a bit for each lane. In GM a bool is a u8."""
_ATTRIBUTE = re.compile(r"\{(\w+)\}")
REDUCTIONS = {"row_sum": "add", "row_max": "max", "row_min": "min"}
"""With the instruction that joins the results for two pieces of a row."""


class Place(NamedTuple):
    location: Location
    source: str


class Unschedulable(OpkitError):
    """A formula that no kernel can be written for."""

    def __init__(self, message: str, advice: str = "", place: Place | None = None) -> None:
        super().__init__(message)
        self.advice, self.place = advice, place


@dataclass(frozen=True)
class Scalar:
    """A number that is known only at launch, as an expression in which `{name}` is an attribute."""

    text: str
    kind: type
    """bool, int or float."""

    def __post_init__(self) -> None:
        if self.text.count("(") > MAX_SCALAR_OPERATIONS:
            raise Unschedulable(
                f"a number takes more than {MAX_SCALAR_OPERATIONS} operations on attributes",
                "pass it as an attribute of its own",
            )

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        raise Unschedulable(
            "a number's value is not known until launch, so it cannot branch",
            "use where(condition, a, b), or a bool or str attribute",
        )


COLUMNS = Scalar("float($columns)", float)
"""The length of a row."""
Number = Scalar | float


def kind_of(number: Number) -> type:
    return number.kind if isinstance(number, Scalar) else type(number)


def spelled(number: Number) -> str:
    is_special = isinstance(number, float) and not math.isfinite(number)
    return f'float("{number}")' if is_special else str(number)


def expression(number: Number, owner: str = "") -> str:
    """Source text, with `owner` before the name of each attribute."""
    text = _ATTRIBUTE.sub(lambda match: owner + match[1], spelled(number))
    return text[1:-1] if text.startswith("(") else text


class Term:
    """An input, or the result of one instruction."""

    def __init__(self, op: str, dtype: DType, *operands: Term | Number, option: str = "") -> None:
        self.op, self.dtype, self.operands = op, dtype, operands
        self.option = option
        """An input's name, a rounding, a relation, or "keep" for a reduction's axis."""
        self.sources = [each for each in operands if isinstance(each, Term)]
        self.place: Place | None = None
        self.depth: int = 1 + max((each.depth for each in self.sources), default=0)
        if self.depth > MAX_DEPTH:
            raise Unschedulable(f"the formula is more than {MAX_DEPTH} operations deep")


def walk(*terms: Term, through_reductions: bool = True) -> Iterator[Term]:
    """Each term that some depend on, once, sources first."""
    seen: set[Term] = set()

    def visit(term: Term) -> Iterator[Term]:
        if term not in seen:
            seen.add(term)
            for source in term.sources if through_reductions or term.op not in REDUCTIONS else ():
                yield from visit(source)
            yield term

    for term in terms:
        yield from visit(term)


def fitted(number: Number, dtype: DType) -> Number:
    """A number as the scalar operand of an instruction."""
    if isinstance(number, Scalar):
        if number.kind is bool:
            number = Scalar(f"(1 if {number} else 0)", int)
        if dtype.is_float and number.kind is int:
            return Scalar(f"float({number})", float)
        return number
    if dtype.is_float:
        return float(number)
    if not dtype.limits[0] <= number <= dtype.limits[1]:
        raise Unschedulable(f"{number} does not fit in {dtype}", "write it as a float")
    return int(number)


def filled(operand: Term | Number, dtype: DType) -> Term:
    return operand if isinstance(operand, Term) else Term("fill", dtype, fitted(operand, dtype))


def converted(term: Term, target: DType) -> Term:
    """Floats round to nearest. Integers are cut toward zero, and saturate."""
    source = term.dtype
    if source is target:
        return term
    if target is MASK:
        return Term("compare", MASK, converted(term, DType.f32), 0.0, option="!=")
    if source is MASK:
        dtype = DType.f16 if target.size < 4 else DType.f32
        return converted(Term("select", dtype, term, filled(1.0, dtype), 0.0), target)
    for rounding in ("trunc",) if source.is_float and target.is_integer else ("rint", "none"):
        if all(rounding in casts.get((source, target), ()) for casts in CASTS.values()):
            return Term("cast", target, term, option=rounding)
    for dtype in (source, target):
        if not any(dtype in pair for pair in CASTS[min(CASTS)]):
            raise Unschedulable(f"a formula cannot compute with {dtype}", "write a kernel for it")
    if target.size == 1 and source.is_float:
        # Rounding to f16 could carry a fraction up to the next whole number.
        term = Term("cast", DType.f32, converted(term, DType.f32), option="trunc")
    if 1 in (source.size, target.size):
        step = DType.f16
    else:
        step = DType.i32 if source is DType.i64 and target.is_integer else DType.f32
    return converted(converted(term, step), target)


def compared(relation: str, a: Term, b: Term | Number) -> Term:
    if a.dtype.is_float or relation == "==":
        return Term("compare", MASK, a, b, option=relation)
    # ascend910b compares integers only for equality.
    if opposite := {"!=": "==", "<": ">=", ">": "<="}.get(relation):
        return Term("bit_not", MASK, compared(opposite, a, b))
    op = ("min" if relation == "<=" else "max") + ("" if isinstance(b, Term) else "s")
    return compared("==", Term(op, a.dtype, a, b), a)
