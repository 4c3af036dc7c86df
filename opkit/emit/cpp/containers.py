"""Arrays, tuples and optionals, and turning a value into the type that its place has."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from opkit.emit.cpp import arithmetic
from opkit.emit.cpp.passes import Fact
from opkit.emit.cpp.scope import Scope
from opkit.emit.cpp.text import Line
from opkit.emit.cpp.values import (
    BOOL,
    BY_REFERENCE,
    COUNT,
    INT,
    MEMBERS,
    NO_VALUE_YET,
    NUMBERS,
    CType,
    Precedence,
    Value,
    Variable,
    called,
    made_from,
    truth,
)
from opkit.portable.constants import VARIES

SEQUENCES = ("array", "tuple")


def share(scope: Scope, value: Value) -> None:
    """Note that a list gets a second name, where C++ makes a copy."""
    if value.type.holds(*BY_REFERENCE) and not value.is_fresh:
        scope.refuse(f"a second home for this {value.type}", "pass it to a function as it is")
    if (variable := value.variable) and value.type.kind == "array":
        if variable.parameter:
            scope.learnt.note(scope.key, variable.parameter, Fact.IS_ALIASED)
        if scope.is_returning:
            return
        variable.is_shared = True
        refuse_later_turns(scope, variable)


def refuse_later_turns(scope: Scope, variable: Variable) -> None:
    """A list is shared from here on, so a loop must not come back to a change of it."""
    loops = (f for f in scope.frames if f.is_loop and f.depth > variable.depth)
    if any(frame in variable.edited_in for frame in loops):
        refuse_sharing(scope)


def refuse_sharing(scope: Scope) -> None:
    scope.refuse("changing a list that has another name too", "make a copy with `items[:]`")


def array(
    scope: Scope, items: Sequence[Value], item: CType | None, form: str, is_list: bool = False
) -> Value:
    types = [each.type for each in items]
    item = item or (reduce(lambda a, b: common(scope, a, b), types) if items else INT)
    items = [convert(scope, each, item, exactly=False) for each in items]
    if items:
        item = reduce(lambda a, b: common(scope, a, b), (each.type for each in items))
    if not all(scope.is_same(item, each.type) for each in items):
        scope.refuse("a list of tensors of several dtypes", "give each a name of its own")
    type_ = CType("array", (item if items else replace(item, known=NO_VALUE_YET),), form=form)
    scope.unit.capacity = max(scope.unit.capacity, len(items))
    return _braced(scope, type_.as_list(is_list), items)


def tuple_of(scope: Scope, items: Sequence[Value]) -> Value:
    type_ = CType("tuple", tuple(each.type for each in items))
    unstorable = ("none", "dtype") if scope.on_device else ("none",)
    if type_.holds(*unstorable):
        return Value("", type_, items=tuple(items))  # until it is taken apart, or converted
    lists = [each for each in items if each.type.holds("array")]
    variables = [each.variable for each in lists if each.variable]
    is_fresh = all(each.is_fresh for each in lists) and len(set(variables)) == len(variables)
    return _braced(scope, type_, items)._replace(is_fresh=is_fresh)


def _braced(scope: Scope, type_: CType, items: Sequence[Value]) -> Value:
    code = f"{scope.spell(type_)}{{{', '.join(map(str, items))}}}"
    return made_from(code, type_, *items)._replace(items=tuple(items), is_fresh=True)


def parts(scope: Scope, value: Value, count: int) -> Sequence[Value]:
    """The items of a tuple, or of an array that must have so many."""
    if value.items is not None:
        return value.items
    value = scope.repeatable(value, "parts")
    if value.type.kind == "array":
        if not scope.on_device:
            _require_length(scope, value, count)
        return [item_at(scope, value, arithmetic.literal(scope, n)) for n in range(count)]
    pairs = zip(MEMBERS, value.type.args, strict=False)
    return [Value(f"{value}.{name}", type_, is_fresh=value.is_fresh) for name, type_ in pairs]


def _require_length(scope: Scope, items: Value, count: int) -> None:
    """Python fails on `rows, columns = x.shape` for any other rank."""
    fits = arithmetic.compare(scope, ast.Eq, length(scope, items), arithmetic.literal(scope, count))
    pieces = (scope.library.constant(f"expected {count} items, but got "), length(scope, items))
    arguments = {"condition": fits, "message": Value("", CType("message"), items=pieces)}
    scope.emit(Line(f"{scope.library.call(scope, 'host.require', arguments, arguments)};"))


def as_array(scope: Scope, value: Value) -> Value:
    value = content(scope, value)
    if value.type.kind == "tuple":
        return array(scope, parts(scope, value, 0), None, "Shape")
    if value.type.kind != "array":
        scope.refuse(f"using {value.type} as a list")
    if value.type.form != "field":
        return value
    if not scope.on_device:
        what = "using a whole list of a tiling struct, which C++ has padded,"
        scope.refuse(what, "use the list that the struct was built from")
    scope.unit.capacity = max(scope.unit.capacity, value.constant)
    type_ = replace(value.type, form="")
    return called(f"ArrayOf<{scope.spell(type_.args[0])}>", type_, value)._replace(is_fresh=True)


def length(scope: Scope, value: Value) -> Value:
    if value.type.kind == "tuple":
        return arithmetic.literal(scope, len(value.type.args))
    if value.type.form == "field" and scope.on_device:
        return arithmetic.literal(scope, value.constant)
    value = as_array(scope, value)
    return Value(f"{value.atom}.Size()", COUNT, effect=value.effect)


def item_at(scope: Scope, owner: Value, index: Value) -> Value:
    if owner.type.kind == "tuple" and index.constant is not VARIES:
        return parts(scope, owner, 0)[int(index.constant)]
    if owner.type.form == "field" and scope.on_device and not index.is_count:
        index = called("FromFront", INT, index, arithmetic.literal(scope, owner.constant))
    elif not (owner.type.form == "field" and index.is_count):
        owner = as_array(scope, owner)
    item = made_from(f"{owner.atom}[{index}]", owner.type.args[0], owner, index, pure=False)
    if owner.type.form == "field" and owner.is_narrow:
        item = arithmetic.as_int(scope, item._replace(is_narrow=True))
    return item


def sliced(scope: Scope, owner: Value, lower: Value | None, upper: Value | None) -> Value:
    owner = as_array(scope, owner)
    if owner.type.form == "list":
        scope.refuse("a slice of a list of tensors", "index it")
    bounds = [lower or arithmetic.literal(scope, 0), *filter(None, [upper])]
    code = f"{owner.atom}.{'Slice' if upper else 'From'}({', '.join(map(str, bounds))})"
    return made_from(code, owner.type, owner, *bounds)._replace(is_fresh=True)


def combined(scope: Scope, kind: type[ast.AST], a: Value, b: Value) -> Value:
    """`+` or `*` on arrays."""
    a = as_array(scope, a)
    scope.unit.features.add("JoinsArrays" if kind is ast.Add else "RepeatsArrays")
    if kind is ast.Add:
        b = convert(scope, b, type_ := common(scope, a.type, as_array(scope, b).type))
        result = arithmetic.infix(convert(scope, a, type_), "+", b, Precedence.SUM, type_)
        scope.unit.capacity = max(scope.unit.capacity, sum(len(v.items or ()) for v in (a, b)))
        return result._replace(is_fresh=True)
    if scope.on_device:
        if b.constant is VARIES or a.items is None:
            what = "a list whose length is not a constant"
            scope.refuse(what, "start from `[0] * 8`, and keep a count")
        scope.unit.capacity = max(scope.unit.capacity, len(a.items) * b.constant)
    return arithmetic.infix(a, "*", b, Precedence.PRODUCT, a.type)._replace(is_fresh=True)


def divided(scope: Scope, a: Value, b: Value) -> Value:
    """`divmod`."""
    if {a.type.kind, b.type.kind} - {"int", "bool"}:
        scope.refuse("`divmod` of floats", "convert them with `int` first")
    b = arithmetic.non_zero(scope, b)
    halves = [arithmetic.binary(scope, kind, a, b) for kind in (ast.FloorDiv, ast.Mod)]
    if a.is_repeatable and b.is_repeatable:
        return tuple_of(scope, halves)
    return called("DivMod", CType("tuple", tuple(each.type for each in halves)), a, b)


def is_present(scope: Scope, value: Value) -> Value:
    if value.type.kind != "optional":
        if not value.is_pure:
            scope.in_variable(value)
        return truth(value.type.kind != "none")
    return value.type.present or made_from(f"{value.atom}.has_value()", BOOL, value, pure=False)


def content(scope: Scope, value: Value) -> Value:
    """What an optional holds, or any other value as it is."""
    if value.type.kind != "optional":
        return value
    if value.type.present:
        return value._replace(type=value.type.args[0])
    return made_from(f"{value.atom}.value()", value.type.args[0], value, pure=False)


def common(scope: Scope, a: CType, b: CType) -> CType:
    """The type that holds the values of two. It has the dtypes of the first."""
    if a.kind == b.kind == "none":
        return a
    if {a.kind, b.kind} & {"none", "optional"}:
        held = [t.args[0] if t.kind == "optional" else t for t in (a, b) if t.kind != "none"]
        return CType("optional", (common(scope, held[0], held[-1]),))
    if a.kind in NUMBERS and b.kind in NUMBERS:
        wider = max(a, b, key=lambda each: NUMBERS.index(each.kind))
        return replace(wider, known=a.known.either(b.known))
    if a.kind == b.kind == "tuple" and len(a.args) == len(b.args):
        pairs = zip(a.args, b.args, strict=True)
        return replace(a, args=tuple(common(scope, *pair) for pair in pairs))
    if a.kind in SEQUENCES and b.kind in SEQUENCES:
        item = reduce(lambda ours, theirs: common(scope, ours, theirs), (*a.args, *b.args))
        type_ = CType("array", (item,), form=a.form if a.form == b.form else "")
        return type_.as_list(a.known.is_list or b.known.is_list)
    if (a.kind, a.symbol) != (b.kind, b.symbol):
        scope.refuse(f"mixing {a} and {b}", advice_for(a, b) or "give every branch the same type")
    return replace(a if a.element or not b.element else b, known=a.known.either(b.known))


def convert(scope: Scope, value: Value, wanted: CType, exactly: bool = False) -> Value:
    """Tensors keep their dtypes. Unless `exactly`, a conversion that C++ makes is left to it."""
    if wanted.kind == "optional":
        return _optional(scope, value, wanted.args[0], exactly)
    value = content(scope, value)
    given = value.type
    if wanted.kind == "either":
        fitting = (each for each in wanted.args if each.kind == given.kind)
        numbers = (each for each in wanted.args if each.kind in NUMBERS and given.kind in NUMBERS)
        return convert(scope, value, next(fitting, None) or next(numbers, wanted.args[0]))
    if wanted.kind in NUMBERS and given.kind in NUMBERS:
        return _number(scope, value, wanted)
    if wanted.kind == "array" and given.kind in SEQUENCES:
        if value.items is not None:
            form = given.form or wanted.form
            return array(scope, value.items, wanted.args[0], form, given.known.is_list)
        if given.kind == "tuple":
            return array(scope, parts(scope, value, 0), wanted.args[0], "Shape")
        if _kinds(given) == _kinds(wanted):
            return as_array(scope, value)
    elif wanted.kind == "tuple" and given.kind in SEQUENCES:
        if _kinds(given) == _kinds(wanted) and value.code:
            return value
        if len(items := parts(scope, value, len(wanted.args))) == len(wanted.args):
            pairs = zip(items, wanted.args, strict=True)
            if not (value := tuple_of(scope, [convert(scope, *pair) for pair in pairs])).code:
                scope.refuse("passing on a tuple that holds a dtype", "give the dtype its own name")
            return value
    elif (wanted.kind, wanted.symbol) == (given.kind, given.symbol):
        return value
    return scope.refuse(
        f"using {given} as {wanted}", advice_for(given) or f"give it a value of type {wanted}"
    )


def advice_for(*types: CType) -> str:
    """The way out, if one of some types that cannot be used is a wide element."""
    is_wide = any(each.kind == "element" for each in types)
    return "a kernel computes in int64 and float32: view the tensor as i64, or cast it" * is_wide


def _kinds(type_: CType) -> list[object]:
    return [(part.kind, part.symbol, bool(part.present)) for part in type_.parts()]


def _number(scope: Scope, value: Value, wanted: CType) -> Value:
    kind = value.type.kind
    if NUMBERS.index(kind) > NUMBERS.index(wanted.kind):
        what = "an element that may be a float" if kind == "number" else kind
        scope.refuse(f"using {what} as {wanted}", f"convert it with `{wanted}`")
    if wanted.kind == "float":
        return arithmetic.as_float(scope, value)
    if wanted.kind == "number" and kind != "number":
        return called(f"static_cast<{scope.spell(wanted)}>", wanted, value)
    return arithmetic.as_int(scope, value) if kind != wanted.kind else value


def _optional(scope: Scope, value: Value, held: CType, exactly: bool) -> Value:
    given = value.type
    if given.kind == "none":
        type_ = CType("optional", (held.mapped(lambda part: replace(part, known=NO_VALUE_YET)),))
        code = "{}" if scope.on_device else "std::nullopt"
        return Value(f"{scope.spell(type_)}{{}}" if exactly and scope.on_device else code, type_)
    if given.kind == "optional" and not given.present:
        if _kinds(given.args[0]) != _kinds(held):
            scope.refuse(f"using {given} as {held} | None")
        return value
    if given.kind == "array":
        share(scope, value)
    inner = convert(scope, value, held)
    type_ = CType("optional", (inner.type,))
    if scope.on_device:
        code = f"{scope.spell(type_)}{{{given.present or 'true'}, {inner}}}"
    else:
        code = f"{scope.spell(type_)}({inner})" if exactly else inner.code
    result = made_from(
        code, type_, inner, precedence=Precedence.ATOM if exactly else inner.precedence
    )
    return result._replace(is_fresh=inner.is_fresh)
