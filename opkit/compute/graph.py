"""A formula's instructions for one signature, and which of its values there is one of for a row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum

from opkit.compute.tensors import Tensor
from opkit.compute.terms import MASK, REDUCTIONS, Term, Unschedulable, converted, walk
from opkit.spec.dtypes import DType

MAX_TERMS = 2000
_ONE_ROUNDING = ("add", "sub", "mul", "div", "sqrt", "abs", "max", "min")
_WITH_SMALL_NUMBER = ("adds", "muls", "maxs", "mins")


class Level(Enum):
    ELEMENT = "element"
    ROW = "row"


class Graph:
    """Raises Unschedulable."""

    def __init__(self, outputs: Mapping[str, tuple[Tensor, DType]]) -> None:
        stored = {name: _stored(*output) for name, output in outputs.items()}
        self.outputs = dict(zip(stored, _shared(list(stored.values())), strict=True))
        self.terms = list(walk(*self.outputs.values()))
        if len(self.terms) > MAX_TERMS:
            raise Unschedulable(f"the formula has more than {MAX_TERMS:,} operations")
        self.inputs = {term.option: term for term in self.terms if term.op == "input"}
        self.reductions = [term for term in self.terms if term.op in REDUCTIONS]
        self.direct: dict[Term, frozenset[str]] = {}
        """The inputs that a term depends on with no reduction in between."""
        self.stage: dict[Term, int] = {}
        """How many reductions must be done, one after another, before a term is known."""
        self._kept: dict[Term, frozenset[bool]] = {}
        for term in self.terms:
            self._inherit(term)
        self.per_element = self._per_element()
        """The inputs that are not just combined with the results of reductions."""
        self.dropped = self._dropped()
        """The inputs and outputs that lack the reduced axis."""

    def _inherit(self, term: Term) -> None:
        reduces = term.op in REDUCTIONS
        self.stage[term] = max((self.stage[each] for each in term.sources), default=0) + reduces
        sources = () if reduces else term.sources
        own = frozenset([term.option] if term.op == "input" else [])
        self.direct[term] = own.union(*(self.direct[each] for each in sources))
        kept = frozenset([bool(term.option)] if reduces else [])
        self._kept[term] = kept.union(*(self._kept[each] for each in sources))

    def _per_element(self) -> frozenset[str]:
        found: set[str] = set()
        for term in self.reductions:
            if not self.direct[term.sources[0]]:
                advice = "only the last axis of the inputs can be reduced"
                raise Unschedulable(
                    "this reduces what is already one value a row", advice, term.place
                )
            found |= self.direct[term.sources[0]]
        for _ in self.outputs:
            for name, term in self.outputs.items():
                if not (self.direct[term] or self._kept[term]):
                    raise Unschedulable(f"{name} depends on no input", "", term.place)
                if not self._kept[term] or found & self.direct[term]:
                    found |= self.direct[term]
        return frozenset(found)

    def _dropped(self) -> frozenset[str]:
        dropped = {
            each
            for name, term in self.outputs.items()
            if False in self._kept[term]
            for each in (name, *self.direct[term])
        }
        for term in self.terms:
            lacks = False in self._kept[term] or (self._kept[term] and dropped & self.direct[term])
            if lacks and (True in self._kept[term] or self.level(term) is Level.ELEMENT):
                message = "this mixes a result that has lost its last axis with one that has it"
                raise Unschedulable(message, "reduce with keepdims=True", term.place)
        return frozenset(dropped)

    def level(self, term: Term) -> Level | None:
        """None for a constant."""
        if self.direct[term] & self.per_element:
            return Level.ELEMENT
        return Level.ROW if self.direct[term] or self._kept[term] else None

    def inputs_of(self, term: Term) -> frozenset[str]:
        return frozenset(each.option for each in walk(term) if each.op == "input")


def _stored(tensor: Tensor, dtype: DType) -> Term:
    """The term for an output's bytes."""
    term = converted(tensor.term, dtype)
    term = _narrowed(converted(term, DType.u8) if dtype is MASK else term)
    for each in walk(term):
        if each.op != "input":
            each.place = each.place or tensor.term.place
    return term


def _narrowed(term: Term) -> Term:
    """One operation on f16 inputs rounds once, so it gives the same result without widening."""
    if term.op != "cast" or term.dtype is not DType.f16:
        return term
    wide = term.sources[0]
    number = wide.operands[-1] if wide.op in _WITH_SMALL_NUMBER else None
    is_small = isinstance(number, float) and abs(number) <= 256 and (number * 8).is_integer()
    narrow = [source.sources[0] for source in wide.sources if source.op == "cast"]
    if (wide.op not in _ONE_ROUNDING and not is_small) or len(narrow) < len(wide.sources):
        return term
    if any(each.op != "input" or each.dtype is not DType.f16 for each in narrow):
        return term
    return Term(wide.op, DType.f16, *narrow, *wide.operands[len(narrow) :])


def _shared(terms: list[Term]) -> Iterable[Term]:
    """The same terms, with what is computed twice computed once."""
    known: dict[object, Term] = {}
    same: dict[Term, Term] = {}
    for term in walk(*terms):
        operands = [same[each] if isinstance(each, Term) else each for each in term.operands]
        # 0.0 and -0.0 are equal, but are not the same operand.
        key = (
            term.op,
            term.dtype,
            term.option,
            *(o if isinstance(o, Term) else repr(o) for o in operands),
        )
        if key not in known:
            known[key] = Term(term.op, term.dtype, *operands, option=term.option)
            known[key].place = term.place
        same[term] = known[key]
    return (same[term] for term in terms)
