"""Local variables: where each is declared, with what type, and whether it can be const."""

from __future__ import annotations

import ast
from dataclasses import replace

from opkit.emit.cpp import containers, names
from opkit.emit.cpp.calls import Calls
from opkit.emit.cpp.containers import convert
from opkit.emit.cpp.live_ranges import LiveRange, find_live_ranges
from opkit.emit.cpp.passes import Fact
from opkit.emit.cpp.scope import Frame
from opkit.emit.cpp.text import Declaration, Line, initialiser
from opkit.emit.cpp.unit import Unit
from opkit.emit.cpp.values import (
    BY_REFERENCE,
    HANDLES,
    NUMBERS,
    CType,
    Value,
    Variable,
    called,
)
from opkit.portable.modules import Module, Symbol

_ZEROS = {"int": " = 0", "bool": " = false", "float": " = 0", "number": " = 0"}
_WRITTEN_OUT = ("str", "Pipe")
"""In a kernel, a constant of these types stands in for its variable."""


class Variables(Calls):
    def __init__(self, unit: Unit, module: Module, function: Symbol | None = None) -> None:
        super().__init__(unit, module, function)
        node = function.node if function else None
        self.ranges = find_live_ranges(node) if isinstance(node, ast.FunctionDef) else {}
        self.homes: dict[int, Frame] = {}
        """The C++ block of each list of statements, by its id."""
        self.variables: dict[LiveRange, Variable] = {}
        self.current: dict[LiveRange, CType] = {}
        """The dtypes that a variable has here. A branch on a constant may change them."""
        self.declared: dict[str, CType] = {}
        """Each name's annotation, or else the type of its first value."""
        self._constants: dict[LiveRange, Value] = {}
        """Variables that get no declaration, since their value is written wherever it is read."""
        self._borrowed: set[Variable] = set()
        """Those that were given a list or a queue which has another name."""
        self._locals = {live.name for live in self.ranges.values()}
        for symbol in filter(self._is_named, self.shared.mentions(function) if function else ()):
            self.taken.add(self.shared.name(symbol))
        self.taken |= {self.shared.name(struct) for struct in self.shared.packed}
        self._globals = set(self.taken)
        self.avoid(set())

    def avoid(self, others: set[str]) -> None:
        """Choose the C++ name of each local."""
        self.spellings = names.all_unique(sorted(self._locals), self._globals, others)
        self.taken |= {*self.spellings.values(), *others}

    def _is_named(self, symbol: Symbol) -> bool:
        """Whether it may get a definition, which a variable of its name would hide."""
        if self.unit.library_name(symbol):
            return False
        if isinstance(symbol.node, ast.FunctionDef):
            return not (self.on_device and self.returns(symbol).kind == "dtype")
        return not isinstance(symbol.node, ast.ClassDef) or bool(self.unit.program.marker(symbol))

    def is_local(self, name: str) -> bool:
        return name in self._locals

    def place(self, live: LiveRange) -> object:
        """What the facts about a variable are kept under."""
        first = live.stores[0]
        return self.key, live.name if isinstance(first, ast.arg) else first

    def named(self, node: ast.Name | ast.Attribute) -> Value | None:
        if (live := self.ranges.get(node)) is None:
            return super().named(node)
        if live in self._constants:
            return self._constants[live]
        if live in self.current and self.current[live].kind == "dtype":
            return self.dtype(self.current[live].element)
        if (variable := self.variables.get(live)) is None:
            self.refuse(
                f"reading `{live.name}` above its first assignment", "give it a value first"
            )
        type_ = self.learnt.read(
            self.place(live), self.narrowed(self.current.get(live, variable.type))
        )
        if variable.value:
            constant, table = variable.value.constant, variable.value.by_dtype
            return Value(variable.name, type_, constant=constant, is_static=True, by_dtype=table)
        if live.name == self.divisor and type_.known.least == 0:
            type_ = type_.at_least(1)
        is_given_up = self.is_returning and not (variable.parameter or variable in self._borrowed)
        value = Value(variable.name, type_, variable=variable, is_fresh=is_given_up)
        # A tensor stays optional: each use of it takes its content anyway.
        is_optional = type_.kind == "optional" and type_.args[0].kind not in (*HANDLES, "Tensor")
        if is_optional and self.shared.is_never_none(self.module, node):
            return containers.content(self, value)
        return (
            self._as_stored(value._replace(type=variable.type), type_)
            if live in self.current
            else value
        )

    def _as_stored(self, value: Value, type_: CType) -> Value:
        """A variable may hold tensors of several dtypes in turn. Each is only an address."""
        if not (value.type.has_dtype and type_.has_dtype) or self.is_same(value.type, type_):
            return value._replace(type=type_)
        if type_.kind not in ("Local", "Global") or not type_.element:
            self.refuse(f"changing the dtype of this {type_}", "use another name")
        self.unit.features |= {"ViewsGlobal"} if type_.kind == "Global" else set()
        return called(f"View<{type_.element.code}>", type_, value)

    def edit(self, items: Value, type_: CType) -> None:
        if items.is_fresh and not items.variable:
            return
        variable = items.variable
        if variable is None or variable.type.kind != "array":
            self.refuse("changing a list that is not a variable", "copy it first, with `items[:]`")
        if variable.is_shared or variable in self._borrowed:
            containers.refuse_sharing(self)
        live = next(live for live, held in reversed(self.variables.items()) if held is variable)
        if variable.parameter:
            if len(live.stores) > 1:
                containers.refuse_sharing(self)
            self.learnt.note(self.key, variable.parameter, Fact.IS_EDITED)
        variable.is_changed = True
        variable.edited_in |= {frame for frame in self.frames if frame.is_loop}
        self.learnt.write(self.place(live), type_)

    def is_declared_here(self, target: ast.expr) -> bool:
        """Whether an assignment can be a declaration that hides no other variable."""
        live = self.ranges.get(target) if isinstance(target, ast.Name) else None
        if live is None or live in self.variables or self._visible(live.name):
            return False
        return self.homes[id(live.home)] is self.frames[-1]

    def _visible(self, name: str) -> Variable | None:
        return next((f.variables[name] for f in reversed(self.frames) if name in f.variables), None)

    def type_for(self, live: LiveRange, given: CType) -> CType:
        """A variable's type holds all that it is assigned, here and further on."""
        declared = self.declared.setdefault(live.name, given)
        if len(live.stores) == 1 and given.kind != "none":
            return given
        if declared.kind == "optional" or given.kind == "none":
            held = containers.common(self, given, declared)
            return CType("optional", held.args) if held.kind == "optional" else held
        if given.kind in NUMBERS:
            self.learnt.note(self.place(live), given.kind)
            kind = [each for each in NUMBERS if self.learnt.has(self.place(live), each)][-1]
            if kind != given.kind and kind != "number":
                return CType(kind)
        return replace(given, present=None)

    def declare(self, live: LiveRange, type_: CType, home: Frame) -> Variable:
        name = self.new_name(live.name) if self._visible(live.name) else self.spellings[live.name]
        type_ = self.shortened(type_) if home is self.frames[-1] else type_
        variable = self.variables[live] = home.variables[live.name] = self.variable(name, type_)
        variable.depth = home.depth
        self.definitions.pop(name, None)
        return variable

    def note_value(self, live: LiveRange, value: Value) -> None:
        self.learnt.write(self.place(live), value.type)
        if value.type.has_dtype:
            self.current[live] = value.type
        if not value.is_fresh and value.type.holds("array"):
            self._borrowed.add(self.variables[live])
            containers.refuse_later_turns(self, self.variables[live])

    def assign(self, target: ast.Name, value: Value) -> None:
        live, kind = self.ranges[target], value.type.kind
        home = self.homes[id(live.home)]
        is_single = len(live.stores) == 1 and home is self.frames[-1]
        if value.type.has_dtype and not is_single:
            value = value._replace(type=self.narrowed(value.type, expand=True))
            if live in self.current and self.frames[-1].depth > home.depth:
                if self.current[live].has_dtype and not self._is_alike(
                    self.current[live], value.type
                ):
                    self.refuse(
                        f"a dtype of `{live.name}` that depends on the run", "use two names"
                    )
        if self.on_device and kind == "dtype":
            self.assign_dtype(live, value, is_single)
        elif is_single and self.on_device and kind in _WRITTEN_OUT and value.is_static:
            self._constants[live] = value
        elif is_single and not value.code:
            self._constants[live] = self._settled(value)
        elif kind in BY_REFERENCE and not value.is_fresh:
            if not is_single:
                containers.share(self, value)
            variable = self.declare(live, value.type, home)
            variable.spelled, variable.parameter = "auto&", ""
            self._borrowed.add(variable)
            self.emit(Declaration([variable], f" = {value}"))
        else:
            containers.share(self, value)
            self._store(live, value, home, is_single)

    def _is_alike(self, first: CType, second: CType) -> bool:
        return self.is_same(*(t.args[0] if t.kind == "optional" else t for t in (first, second)))

    def _settled(self, value: Value) -> Value:
        """None, or a tuple that C++ has no type for, with its items worked out now."""
        items = [each if each.is_static else self.in_variable(each) for each in value.items or ()]
        return value._replace(items=tuple(items)) if items else value

    def assign_dtype(self, live: LiveRange, value: Value, is_single: bool) -> None:
        assert value.type.element is not None
        self.current[live] = value.type
        if is_single and len(value.type.element.choices) > 1:
            name = self.new_name(names.pascal(live.name))
            self.define(name, value)
            if not value.code.isidentifier():
                self.frames[-1].aliases[self.definitions[name]] = name
            self.current[live] = replace(value.type, element=value.type.element._replace(code=name))
            self.emit(Declaration([Variable(name, value.type, "")], f" = {value}"))

    def _store(self, live: LiveRange, value: Value, home: Frame, is_single: bool) -> None:
        type_ = self.type_for(live, value.type)
        is_static = is_single and value.is_static and self.on_device
        variable = self.variables.get(live) or self._reusable(live, type_, home, is_static)
        if variable is None:
            is_late = type_.kind == "optional" and self._lacks_dtype(type_)
            variable = self.declare(live, CType("none") if is_late else type_, home)
            variable.type = type_
            if home is self.frames[-1]:
                value = value if type_ is value.type else convert(self, value, type_)
                self.note_value(live, value)
                if is_static:
                    variable.value = value
                    self.define(variable.name, value)
                self.emit(Declaration([variable], initialiser(variable, value), value.is_pure))
                return
            home.nodes.append(Declaration([variable], _ZEROS.get(type_.kind, "{}")))
        elif self._lacks_dtype(variable.type) and value.type.has_dtype:
            variable.type, variable.spelled = type_, self.spell(type_)
        elif type_.kind == "number" and variable.type.kind in ("bool", "int"):
            variable.type, variable.spelled = type_, self.spell(self.narrowed(type_, expand=True))
        if type_.kind in NUMBERS and NUMBERS.index(type_.kind) > NUMBERS.index(variable.type.kind):
            if variable.parameter:
                self.refuse(
                    f"storing {type_} in the {variable.type} `{live.name}`", "use another name"
                )
            variable.type = type_  # the next pass declares it so
        self.variables[live], variable.is_changed = variable, True
        value = convert(self, value, variable.type)
        self.note_value(live, value)
        self.emit(Line(assignment(variable.name, self._as_stored(value, variable.type))))

    def _lacks_dtype(self, type_: CType) -> bool:
        return any(p.kind in ("Local", "Global", "Queue") and not p.element for p in type_.parts())

    def _reusable(
        self, live: LiveRange, type_: CType, home: Frame, is_static: bool
    ) -> Variable | None:
        """The variable that an earlier use of the name has left, if it has the same type."""
        outer = self.frames[: self.frames.index(home) + 1]
        variable = self._visible(live.name)
        if not variable or variable.value or is_static or self._lacks_dtype(type_):
            return None
        is_own = all(part.kind not in (*BY_REFERENCE, "array") for part in type_.parts())
        is_in_reach = any(frame.variables.get(live.name) is variable for frame in outer)
        is_fit = not (type_.present or variable.type.present) and self.is_same(variable.type, type_)
        return variable if is_own and is_in_reach and is_fit and not variable.is_counter else None


def assignment(place: str, value: Value) -> str:
    """`n += 2` for `n = n + 2`."""
    if value.sides and value.sides[0].code == place:
        return f"{place} {value.sides[1]}= {value.sides[2]};"
    return f"{place} = {value};"
