"""Calls and module-level constants: Python's own, those of opkit.lang, and the operator's."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from opkit.device.pipes import Pipe
from opkit.emit.cpp import arithmetic, containers, structs, text
from opkit.emit.cpp.containers import content, convert
from opkit.emit.cpp.expressions import Expressions
from opkit.emit.cpp.names import pascal
from opkit.emit.cpp.passes import Fact
from opkit.emit.cpp.unit import Arguments, leftmost
from opkit.emit.cpp.values import HANDLES, INT, NUMBERS, CType, Effect, Value, made_from
from opkit.portable.constants import VARIES
from opkit.portable.flow import stored_names
from opkit.portable.inference import DEBUG_CALLS
from opkit.portable.modules import Import, Module, Symbol, nodes_in
from opkit.portable.types import Parameter, bind, members, parameters
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout

_ENUMS: dict[str, Any] = {"DType": DType, "Layout": Layout, "Pipe": Pipe}
_SPECIAL = re.compile(r"[-+]?(inf|infinity|nan)", re.IGNORECASE)
_TYPES = ("dtype", "Pipe")


class Calls(Expressions):
    def is_local(self, name: str) -> bool:
        raise NotImplementedError

    def top_level_of(self, module: Module) -> Calls:
        """A scope for the constants and the defaults of a module."""
        raise NotImplementedError

    def result_of(self, function: Symbol, arguments: Arguments) -> CType:
        """The dtypes in what a function gives for some arguments."""
        raise NotImplementedError

    def target(self, node: ast.expr) -> object:
        """What a name, or a dotted one, stands for at module level."""
        first = leftmost(node)
        if not isinstance(first, ast.Name) or self.is_local(first.id):
            return None
        return self.unit.program.resolve(self.module, node)

    def named(self, node: ast.Name | ast.Attribute) -> Value | None:
        if isinstance(node, ast.Attribute):
            owner = self.target(node.value)
            if isinstance(owner, Symbol) and owner.is_lang(*_ENUMS):
                return self.library.constant(_ENUMS[owner.name][node.attr])
        match self.target(node):
            case Symbol(node=ast.Assign(value=value) | ast.AnnAssign(value=value)) as symbol if (
                value
            ):
                return self._constant(symbol, value)
        return None

    def _at_top_level(self, module: Module, node: ast.expr, wanted: CType | None = None) -> Value:
        """A constant's value, or a parameter's default."""
        scope = self.top_level_of(module)
        scope.taken = self.taken
        value = scope.value(node, wanted)
        self.emit(*scope.frames[0].nodes)
        return value

    def _constant(self, symbol: Symbol, node: ast.expr) -> Value:
        """A number gets a definition. Anything else is written out where it is used."""
        module = symbol.module
        assignments = (n for n in module.tree.body if isinstance(n, ast.Assign | ast.AnnAssign))
        if sum(symbol.name in stored_names(each) for each in assignments) > 1:
            self.refuse(f"`{symbol.name}`, which its module assigns twice,", "use two names")
        known = self.shared.specialiser.value(module, node, {})
        if module.trusted and type(known) is int and isinstance(node, ast.Attribute):
            value = arithmetic.literal(self, known)  # it is just passed on from within opkit
        else:
            value = self._at_top_level(module, node)
        if value.type.kind not in NUMBERS or value.constant is VARIES:
            return value._replace(is_fresh=False)
        name, comments = self.shared.name(symbol), self.shared.comments_in(module)
        comment = comments.within(symbol.node.lineno, symbol.node.end_lineno)
        line = text.Line(f"constexpr {self.spell(value.type)} {name} = {value};", comment)
        self.unit.definitions[symbol] = "\n".join(text.layout([*comments.about(symbol.node), line]))
        return Value(name, value.type, constant=value.constant, is_static=True)

    def call(self, node: ast.Call) -> Value:
        program, target = self.unit.program, self.target(node.func)
        if isinstance(target, Symbol):
            return self._call_of(target, node)
        if isinstance(node.func, ast.Name) and not self.is_local(node.func.id):
            return self._builtin(node.func.id, node.args)
        if not isinstance(node.func, ast.Attribute):
            self.refuse("calling a function through a variable", "call it by its name")
        attribute, owner = node.func.attr, content(self, self.value(node.func.value))
        cls = self.shared.lang(owner.type.kind)
        method = members(program, cls).get(attribute) if cls else None
        if not (method and self.library.takes(name := f"{owner.type.kind}.{attribute}")):
            self.refuse(f"`.{attribute}` of {owner.type} {self.where}")
        has_calls = sum(isinstance(inner, ast.Call) for inner in nodes_in(node)) > 1
        if has_calls and not owner.is_pure:
            owner = self.in_variable(owner)
        return self._library_call(name, method, node, {"self": owner}, skip=1)

    def _call_of(self, symbol: Symbol, node: ast.Call) -> Value:
        program, module = self.unit.program, symbol.module
        if name := self.unit.library_name(symbol):
            if isinstance(symbol.node, ast.Assign):  # an instruction, as an object
                assert isinstance(symbol.node.value, ast.Call)
                cls = program.resolve(module, symbol.node.value.func)
                assert isinstance(cls, Symbol)
                return self._library_call(name, members(program, cls)["__call__"], node, {}, skip=1)
            return self._library_call(name, symbol, node, {}, skip=0)
        if program.marker(symbol) == "struct":
            return structs.build(self, symbol, self._arguments(symbol, node))
        if not isinstance(symbol.node, ast.FunctionDef) or _drives_the_model(module):
            self.refuse(f"`{ast.unparse(node.func)}` {self.where}")
        return self.invoke(symbol, self._arguments(symbol, node))

    def _arguments(self, callee: Symbol, node: ast.Call, skip: int = 0) -> dict[str, Value]:
        """In the order of the parameters, defaults included."""
        taken = parameters(self.unit.program, callee)
        if taken is None:
            names = [str(keyword.arg) for keyword in node.keywords]
            return dict(zip(names, self.values(each.value for each in node.keywords), strict=True))
        taken = taken[skip:]
        wanted = {p.name: self.shared.declared(callee.module, p.annotation) for p in taken}
        bound = bind(taken, node)
        values = self.in_order([partial(self.value, bound[name], wanted[name]) for name in bound])
        found = dict(zip(bound, values, strict=True))
        for name, _, default, _ in taken:
            if name not in found and default:
                value = self._at_top_level(callee.module, default, wanted[name])
                found[name] = value._replace(is_fresh=False)  # every call gets the same list
        return {name: found[name] for name in wanted}

    def _library_call(
        self, name: str, callee: Symbol, node: ast.Call, arguments: dict[str, Value], skip: int
    ) -> Value:
        arguments |= self._arguments(callee, node, skip)
        taken = (parameters(self.unit.program, callee) or [])[skip:]
        for parameter in taken:
            wanted, value = self.shared.declared(callee.module, parameter.annotation), None
            if wanted.kind == "bool":
                value = self.truth_of(arguments[parameter.name])
            elif wanted.kind == "int":
                value = convert(self, arguments[parameter.name], INT)
            elif wanted.kind != "optional":
                value = content(self, arguments[parameter.name])
            arguments[parameter.name] = value or arguments[parameter.name]
        return self.library.call(self, name, arguments, bind(taken, node) if taken else arguments)

    def _builtin(self, name: str, nodes: list[ast.expr]) -> Value:
        match name, nodes:
            case "float", [ast.Constant(value=str(word))] if _SPECIAL.fullmatch(word):
                return arithmetic.literal(self, float(word))
            case "len", [items]:
                return containers.length(self, content(self, self.in_place(items)))
            case "bool", [value]:
                return self.condition(value)
            case _ if name in DEBUG_CALLS:
                self.refuse(f"`{name}`", "take it out")
            case "range", _:
                self.refuse("`range` outside a `for`", "loop over it where it is written")
        values = list(map(self.number, self.values(nodes)))
        match name, values:
            case "int", [number]:
                return arithmetic.as_int(self, number)
            case "float", [number]:
                return arithmetic.plain_float(self, number)
            case "abs", [number]:
                return arithmetic.absolute(self, number)
            case "min" | "max", [_, _, *_]:
                return arithmetic.extreme(self, name, values)
            case "divmod", [a, b]:
                return containers.divided(self, a, b)
        return self.refuse(f"this call of `{name}`")

    def is_compile_time(self, function: Symbol, parameter: str, declared: CType) -> bool:
        """Whether a parameter is a template's. For an optional one, its presence is."""
        if not self.on_device or self.learnt.has(function, parameter, Fact.VARIES):
            return False
        if declared.kind == "optional":
            return declared.args[0].kind in HANDLES
        if declared.kind in ("int", "bool"):
            signature = (*self.signature(function).values(), self.returns(function))
            return any(each.holds(*HANDLES, "dtype") for each in signature)
        return declared.kind in (*_TYPES, "str", "layout")

    def signature(self, function: Symbol) -> dict[str, CType]:
        taken: list[Parameter] = parameters(self.unit.program, function) or []
        return {p.name: self.shared.declared(function.module, p.annotation) for p in taken}

    def returns(self, function: Symbol) -> CType:
        assert isinstance(function.node, ast.FunctionDef)
        return self.shared.declared(function.module, function.node.returns)

    def is_constexpr(self, function: Symbol) -> bool:
        types = (*self.signature(function).values(), self.returns(function))
        is_plain = all(each.kind in (*NUMBERS, "dtype") for each in types)
        return self.on_device and is_plain and not self.learnt.has(function, Fact.IS_NOT_CONSTEXPR)

    def invoke(self, function: Symbol, arguments: Mapping[str, Value]) -> Value:
        """Call a function that is translated in its turn."""
        key, site = (self.on_device, function), {}
        constants, passed, effect = [], [], Effect.PURE if self.on_device else Effect.READS
        for name, declared in self.signature(function).items():
            value, constant = self._argument(function, name, declared, arguments[name])
            site[name] = self.standing_alone(value)
            self.learnt.write((key, name), value.type)
            if is_edited := self.learnt.has(key, name, Fact.IS_EDITED):
                value = self._editable(name, value, arguments)
            constants += [constant] if constant else []
            if self.learnt.has(key, name, Fact.IS_USED) and (
                not constant or declared.kind == "optional"
            ):
                passed.append(value)
            elif not value.is_pure:
                self.emit(text.Line(f"static_cast<void>({value});"))
            if self.learnt.has(key, name, Fact.IS_ALIASED) and value.type.kind == "array":
                containers.share(self, arguments[name])
            if is_edited:
                self.edit(arguments[name], self.learnt.read((key, name), value.type))
            if is_edited or declared.holds(*HANDLES):
                effect = Effect.WRITES
        if not self.is_trial:
            self.unit.sites.setdefault(function, []).append(site)
        if self.on_device and self.function and not self.is_constexpr(function):
            self.learnt.note(self.function, Fact.IS_NOT_CONSTEXPR)
        template = f"<{', '.join(constants)}>" if constants else ""
        type_ = self.learnt.read((key, "return"), self.returns(function))
        if self.on_device and type_.holds(*HANDLES, "dtype"):
            type_ = self.result_of(function, site)
        if type_.kind == "dtype" and type_.element:
            alias = f"{self.alias(function)}{template}"
            is_named = all(
                self.is_compile_time(function, *p) for p in self.signature(function).items()
            )
            return self.dtype(type_.element._replace(code=alias) if is_named else type_.element)
        codes = [
            *([self.implicit()] if self.learnt.has(key, Fact.TAKES_IMPLICIT) else ()),
            *map(str, passed),
        ]
        code = f"{self.shared.name(function)}{template}({', '.join(codes)})"
        result = made_from(code, type_, *passed, pure=self.is_constexpr(function))
        is_fresh = not self.learnt.has(key, Fact.RETURNS_ALIAS)
        return result._replace(effect=max(effect, result.effect), is_fresh=is_fresh)

    def _editable(self, name: str, value: Value, arguments: Mapping[str, Value]) -> Value:
        """A list for a parameter that takes it by reference, and assigns its items."""
        if not value.variable:
            return self.in_variable(value, name, is_changed=True)
        if sum(each.variable is value.variable for each in arguments.values()) > 1:
            containers.refuse_sharing(self)
        return value

    def alias(self, function: Symbol) -> str:
        """A function that gives a dtype becomes an alias template."""
        if function not in self.shared.names:
            self.shared.names[function] = self.shared.name(
                function._replace(name=pascal(function.name))
            )
        return self.shared.names[function]

    def edit(self, items: Value, type_: CType) -> None:
        """Note that an item of a list is assigned, which makes it such a list."""
        raise NotImplementedError

    def _argument(
        self, function: Symbol, name: str, declared: CType, value: Value
    ) -> tuple[Value, str]:
        """What is passed, and the template's argument if there is one."""
        if not self.is_compile_time(function, name, declared):
            return convert(self, value, declared), ""
        if declared.kind == "optional":
            present = containers.is_present(self, value)
            if present.is_static:
                held = declared.args[0]
                inner = Value("{}", held) if value.type.kind == "none" else content(self, value)
                type_ = CType("optional", (inner.type,), present=present)
                return inner._replace(type=type_), self.for_compiler(present, "an argument")
        elif value.is_static or declared.kind in _TYPES:
            value = convert(self, value, declared)
            return value, self.for_compiler(value, f"a {declared}")
        self.learnt.note(function, name, Fact.VARIES)
        return convert(self, value, declared), ""


def _drives_the_model(module: Module) -> bool:
    """Whether it is a part of opkit.lang that calls the device model, and so is not portable."""
    imports = (entry for entry in module.names.values() if isinstance(entry, Import))
    return module.trusted and any(re.match(r"opkit\.device\b", each.module) for each in imports)
