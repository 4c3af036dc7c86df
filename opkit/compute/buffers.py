"""Giving a kernel's values as few buffers as their lifetimes allow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opkit.compute.source import INDENT, literal
from opkit.compute.terms import Place
from opkit.spec.dtypes import DType
from opkit.spec.scheduled import Line


@dataclass(eq=False)
class Value:
    """A tile of values. One with no name needs a buffer."""

    dtype: DType
    name: str = ""
    release: str = ""
    """The statement that gives its memory back."""
    may_be: tuple[Value, ...] = ()
    """The values of which it is one, as decided at run time."""

    def storage(self) -> Iterator[Value]:
        yield self
        for other in self.may_be:
            yield from other.storage()


@dataclass(eq=False)
class Step:
    """A statement, or a loop if it has a body."""

    parts: Sequence[str | Value]
    place: Place | None = None
    in_place: bool = False
    """Whether its result may overwrite a source that has no later use."""
    body: list[Step] | None = None

    def values(self) -> Iterator[Value]:
        for part in self.parts:
            yield from part.storage() if isinstance(part, Value) else ()
        for step in self.body or ():
            yield from step.values()


class Allocation:
    """Names the values of some steps, and writes the steps out."""

    def __init__(self, steps: list[Step]) -> None:
        self.buffers: dict[str, DType] = {}
        self._free: list[str] = []
        self._live: set[Value] = set()
        self._place: Place | None = None
        self.lines = list(self._block(steps, ""))

    def _block(self, steps: list[Step], margin: str) -> Iterator[Line]:
        outer = set(self._live)  # these outlive a loop's body, since its next turn reads them
        last = {value: step for step in steps for value in step.values()}
        for step in steps:
            values = list(dict.fromkeys(step.values()))
            ending = [value for value in values if last[value] is step and value not in outer]
            origin = step.place.location.line if step.place else 0
            if step.place and step.place != self._place:
                self._place = step.place
                yield Line(f"{margin}# {literal(step.place.source):.80}".rstrip("$\\"), origin)
            if step.body is not None:
                ending = [value for value in ending if value in self._live]
                self._place = None
            else:
                new = [value for value in values if value not in self._live]
                early = [value for value in ending if step.in_place and value not in new]
                self._free[:0] = (value.name for value in early if value.name in self.buffers)
                for value in new:
                    value.name = value.name or self._buffer(value.dtype)
                self._live.update(new)
                self._live.difference_update(early)
            text = "".join(part if isinstance(part, str) else part.name for part in step.parts)
            yield Line(margin + text, origin)
            yield from self._block(step.body or [], margin + INDENT)
            for value in ending:
                if value in self._live and value.name in self.buffers:
                    self._free.append(value.name)
                self._live.discard(value)
                if value.release:
                    yield Line(margin + value.release, origin)

    def _buffer(self, dtype: DType) -> str:
        for name in self._free:
            if self.buffers[name] is dtype:
                self._free.remove(name)
                return name
        stem = "$mask" if dtype is DType.bool else "$v"
        name = f"{stem}{sum(other.startswith(stem) for other in self.buffers)}"
        self.buffers[name] = dtype
        return name
