"""Writing the kernel for one graph and one way to tile it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from opkit.compute.buffers import Allocation, Step, Value
from opkit.compute.graph import Graph, Level
from opkit.compute.source import indented
from opkit.compute.terms import MASK, REDUCTIONS, Term, Unschedulable, expression, spelled, walk
from opkit.device.table import functions
from opkit.spec.dtypes import DType
from opkit.spec.scheduled import Line
from opkit.spec.socs import ASCEND910B, BLOCK, REPEAT

Mode = Literal["flat", "broadcast", "rows", "long"]
Domain = Level | str
"""What a value has a lane for: a tile's elements, its rows, or the named input's part of it."""
FUNCTION_WORK = 8192
_FUNCTIONS = {row.name for row in functions.ROWS}
_EVENTS, _MAX_BUFFERS = 8, 64
_LOOPS = {
    "flat": "for $start, $n in $core.tiles($t.$total, $t.$per_core, $t.$tile):",
    "broadcast": "for $item in $core.share($t.$cut.count):",
    "rows": "for $item in $core.share($t.$cut.count):",
    "long": "for $row in $core.share($product($t.$per_row)):",
}
_IDENTITIES = {"row_sum": 0.0, "row_max": float("-inf"), "row_min": float("inf")}


class Kernel:
    """`lines` is the function's body. `dtypes` are those of the tensors in GM."""

    def __init__(self, graph: Graph, mode: Mode, dtypes: Mapping[str, DType]) -> None:
        self.graph, self.mode, self.dtypes = graph, mode, dtypes
        self.queues = {
            name: 2 if 2 * len(side) <= _EVENTS else 1
            for side in ([n for n in dtypes if n in graph.inputs], list(graph.outputs))
            for name in side
        }
        self._steps: list[Step] = []
        self._known: dict[tuple[Term, Domain], Value] = {}
        self._tables: dict[str, str] = {}
        self._names = Counter[str]()
        self._uses = Counter(source for term in graph.terms for source in term.sources)
        self._uses.update(graph.outputs.values())
        loop = Step([_LOOPS[mode]], body=self._steps)
        if mode == "long":
            self._long_rows()
        else:
            self._locate_tile()
            self._store(graph.outputs)
        allocation = Allocation([loop])
        self._buffers = allocation.buffers
        self._needs_work = any(_is_function(term) for term in graph.terms)
        self.lines = [*self._declarations(), *allocation.lines]
        if sum(self.queues.values()) + len(self._buffers) + len(self._tables) + 2 > _MAX_BUFFERS:
            message = f"the formula keeps more values at once than a core's {_MAX_BUFFERS} buffers"
            raise Unschedulable(message, "split it into two operators")

    @property
    def work_bytes(self) -> int:
        """What it needs for each element of a tile, beside its queues."""
        bits = sum(1 if dtype is MASK else dtype.bits for dtype in self._buffers.values())
        tables = len(self._tables) + 1 if self._tables else 0  # they share one for scratch
        return -(-bits // 8) + tables * DType.i32.size

    @property
    def reserved_bytes(self) -> int:
        selects = any(term.op == "select" for term in self.graph.terms)
        scratch = ASCEND910B.select_scratch if selects else 0
        return scratch + (FUNCTION_WORK if self._needs_work else 0)

    def _declarations(self) -> Iterator[Line]:
        if self.graph.reductions:
            yield Line("$columns = $t.$cut.extents[0]")
        for name, buffers in self.queues.items():
            side = "input" if name in self.graph.inputs else "output"
            dtype = "$u8" if self.dtypes[name] is MASK else f"{name}.dtype"
            single = ", buffers=1" if buffers == 1 else ""
            yield Line(f"${name}_queue = $core.{side}_queue({dtype}, $t.$tile{single})")
        for name, dtype_ in self._buffers.items():
            form = "$u8, $t.$tile // 8" if dtype_ is MASK else f"{self._spelling(dtype_)}, $t.$tile"
            yield Line(f"{name} = $core.buffer({form})")
        if self._needs_work:
            yield Line(f"$work = $core.buffer($u8, {FUNCTION_WORK})")
        if self._tables:
            yield Line("$scratch = $core.buffer($i32, $t.$tile)")
        yield from (Line(f"{name} = {call}") for name, call in self._tables.items())

    def _spelling(self, dtype: DType) -> str:
        """A tensor's dtype where that will do, so that signatures can share the kernel."""
        widens = any(term.op == "cast" for term in self.graph.terms)
        alike = [name for name in self.queues if self.dtypes[name] is dtype]
        return f"{alike[0]}.dtype" if alike and (dtype.size != 4 or not widens) else f"${dtype}"

    def _add(self, term: Term | None, *parts: str | Value, in_place: bool = False) -> None:
        self._steps.append(Step(parts, term.place if term else None, in_place))

    def _call(self, term: Term, name: str, *arguments: str | Value, in_place: bool = False) -> None:
        parts = [part for argument in arguments for part in (", ", argument)]
        self._add(term, f"{name}(", *parts[1:], ")", in_place=in_place)

    def _locate_tile(self) -> None:
        if self.mode != "flat":
            self._add(None, "$start, $n = $part_at($t.$cut, $t.$cut.extents, $item)")
        if self.mode == "rows":
            self._add(None, "$row, $height = $part_at($t.$cut, $t.$per_row, $item)")

    def _long_rows(self) -> None:
        """One pass over a row for each stage of reductions, which reads and computes anew."""
        graph, outer = self.graph, self._steps
        self._add(None, "$first = $row * $t.$cut.pieces")
        self._add(None, "$stop = $first + ($t.$cut.pieces if $columns > 0 else 0)")
        per_row = {n: t for n, t in graph.outputs.items() if graph.level(t) is Level.ROW}
        for stage in range(max(graph.stage.values()) + 1):
            reductions = [term for term in graph.reductions if graph.stage[term] == stage + 1]
            outputs = {
                name: term
                for name, term in graph.outputs.items()
                if name not in per_row and graph.stage[term] == stage
            }
            if not (wanted := [*(term.sources[0] for term in reductions), *outputs.values()]):
                continue
            for term in walk(*wanted, through_reductions=False):
                if self._home(term) is Level.ROW:
                    self._value(term, Level.ROW)
            for term in reductions:
                total = self._known[term, Level.ROW] = Value(term.dtype)
                self._call(term, "$vec.fill", total, spelled(_IDENTITIES[term.op]), "1")
            before, self._steps = dict(self._known), []
            outer.append(Step(["for $item in range($first, $stop):"], body=self._steps))
            self._locate_tile()
            for term in reductions:
                total, piece = self._known[term, Level.ROW], Value(term.dtype)
                values = self._value(term.sources[0], Level.ELEMENT)
                self._call(term, f"$vec.{term.op}", piece, values, Value(term.dtype), "1", "$n")
                self._call(term, f"$vec.{REDUCTIONS[term.op]}", total, total, piece, "1")
            self._store(outputs)
            self._known, self._steps = before, outer
        self._store(per_row)

    def _store(self, outputs: Mapping[str, Term]) -> None:
        for name, term in outputs.items():
            level = self.graph.level(term)
            assert level is not None
            tile, n = Value(term.dtype, f"${name}_tile"), self._count(level)
            if self._is_passing(term, level):
                self._compute(term, level, tile)
            else:
                values = self._value(term, level)
                self._call(term, "$dma.copy", tile, values, f"$align_up({n}, {BLOCK})")
            first = next(at for at, step in enumerate(self._steps) if tile in step.parts)
            self._steps.insert(first, Step([tile, f" = ${name}_queue.alloc()"], term.place))
            start = "$row" if level is Level.ROW else "$start"
            self._call(term, f"${name}_queue.store", self._in_gm(name), start, tile, n)

    def _in_gm(self, name: str) -> str:
        return f"{name}.view($u8)" if self.dtypes[name] is MASK else name

    def _count(self, domain: Domain) -> str:
        if isinstance(domain, str):
            return f"${domain}_count"
        return "$n" if domain is Level.ELEMENT else "1" if self.mode == "long" else "$height"

    def _home(self, term: Term) -> Domain | None:
        """Where a term is computed, if it matters. Only 16- and 32-bit lanes can be gathered."""
        level = None if term.dtype is MASK else self.graph.level(term)
        if term.op == "cast" and term.sources[0].dtype.size not in (2, 4):
            return self._home(term.sources[0])
        if term.op != "input" or self.mode == "flat" or len(self.graph.inputs) == 1:
            return level
        return level if self.mode == "long" and level is Level.ROW else term.option

    def _is_passing(self, term: Term, domain: Domain) -> bool:
        """Whether it is yet to be computed, for one use alone, so that it can go anywhere."""
        is_fresh = term.op != "input" and (term, domain) not in self._known
        return is_fresh and self._uses[term] == 1 and self._home(term) == domain

    def _value(self, term: Term, domain: Domain) -> Value:
        if (term, domain) not in self._known:
            if (home := self._home(term) or domain) != domain:
                value = self._stretched(term, home, domain)
            elif term.op == "input":
                value = self._load(term, domain)
            else:
                self._compute(term, domain, value := Value(term.dtype))
            self._known[term, domain] = value
        return self._known[term, domain]

    def _load(self, term: Term, domain: Domain) -> Value:
        name, start = term.option, "$start"
        if domain is not Level.ELEMENT:
            item = "$first" if domain is Level.ROW else "$item"
            start, domain = f"${name}_start", name
            self._add(None, f"{start}, ${name}_count = $part_at($t.$cut, $t.{name}, {item})")
        tile = Value(term.dtype, f"${name}_tile", f"${name}_queue.free(${name}_tile)")
        arguments = f"{self._in_gm(name)}, {start}, {self._count(domain)}"
        self._add(None, tile, f" = ${name}_queue.load({arguments})")
        return tile

    def _stretched(self, term: Term, home: Domain, domain: Domain) -> Value:
        if term.dtype.size not in (2, 4):
            message = f"ascend910b cannot broadcast {term.dtype}"
            raise Unschedulable(message, "compute with it, or cast it to i32", term.place)
        if domain is Level.ELEMENT and self.graph.level(term) is Level.ROW:
            return self._spread(term)
        whole = "$t.$per_row" if domain is Level.ROW else "$t.$cut.extents"
        size = f"{home}.dtype.size" if term.op == "input" else term.dtype.size
        table = f"${home}_table"
        self._tables[table] = (
            f"$stretch_table($core, $t.$cut, {whole}, $t.{home}, {size}, $scratch)"
        )
        part = self._value(term, home)
        return self._gathered(f"${home}_lanes", part, table, self._count(home), self._count(domain))

    def _spread(self, term: Term) -> Value:
        """A row's value, in each of its lanes."""
        per_row = self._value(term, Level.ROW)
        if self.mode == "long":
            self._add(None, "$vec.fill(", value := Value(term.dtype), ", ", per_row, ".get(0), $n)")
            return value
        self._tables["$spread"] = (
            "$stretch_table($core, $t.$cut, $t.$cut.extents, $t.$per_row, 4, $scratch)"
        )
        return self._gathered("$each", per_row, "$spread", "$height", "$n")

    def _gathered(self, name: str, part: Value, table: str, length: str, n: str) -> Value:
        self._names[name] += 1
        spare, number = Value(part.dtype), self._names[name]
        value = Value(part.dtype, name if number == 1 else f"{name}{number}", may_be=(spare, part))
        self._add(None, value, " = $stretch(", spare, ", ", part, f", {table}, {length}, {n})")
        return value

    def _compute(self, term: Term, domain: Domain, dst: Value) -> None:
        op, n = term.op, self._count(domain)
        if op in REDUCTIONS:
            self._tables["$padding"] = "$padding_table($core, $columns, $t.$tile, $scratch)"
            values = self._value(term.sources[0], Level.ELEMENT)
            lanes = "$height * $align_up($columns, $ROW_LANES)"
            padded = self._gathered("$padded", values, "$padding", "$n", lanes)
            self._steps[-1].place = term.place
            self._call(term, f"$vec.{op}", dst, padded, Value(term.dtype), n, "$columns")
            return
        if parts := self._widening_sum(term, domain):
            self._compute(parts[0], domain, dst)
            sign = "-1.0" if op == "sub" else "1.0"
            self._call(term, "$vec.axpy", dst, self._value(parts[1], domain), sign, n)
            return
        operands: list[str | Value] = [
            self._value(each, domain) if isinstance(each, Term) else expression(each, "$t.")
            for each in term.operands
        ]
        if term.option:
            operands.append(f'"{term.option}"')
        if op == "compare":
            n = f"$align_up({n}, {REPEAT // 4})"
        if _is_function(term):
            self._call(term, f"$vec.{op}", dst, *operands, "$work", n)
        elif op.startswith("bit_"):
            self._as_bits(term, "$u16", [dst, *operands], f"$ceil_div({n}, 16)")
        elif op == "select" and term.dtype.is_integer:  # ascend910b selects only floats
            self._as_bits(term, "$f32", [dst, *operands], n)
        else:
            self._call(term, f"$vec.{op}", dst, *operands, n, in_place=True)

    def _widening_sum(self, term: Term, domain: Domain) -> tuple[Term, Term] | None:
        """An f32 and an f16 to add to it. Axpy widens as it adds, and saves a cast and a buffer."""
        if term.op not in ("add", "sub") or term.dtype is not DType.f32:
            return None
        if all(self._is_passing(source, domain) for source in term.sources):
            orders = [term.sources] if term.op == "sub" else [term.sources, term.sources[::-1]]
            for total, other in orders:
                if other.op == "cast" and other.sources[0].dtype is DType.f16:
                    return total, other.sources[0]
        return None

    def _as_bits(self, term: Term, dtype: str, values: list[str | Value], n: str) -> None:
        parts: list[str | Value] = []
        for value in values:
            viewed = isinstance(value, Value) and value.dtype is term.dtype
            parts += value, f".view({dtype}), " if viewed else ", "
        self._add(term, f"$vec.{term.op}(", *parts, f"{n})", in_place=True)


def _is_function(term: Term) -> bool:
    return term.op in _FUNCTIONS


def function(name: str, parameters: Iterable[str], body: Iterable[Line]) -> list[Line]:
    head = f"def {name}($core: $Core, {', '.join(parameters)}) -> None:"
    return [Line("@$kernel"), Line(head), *indented(body)]
