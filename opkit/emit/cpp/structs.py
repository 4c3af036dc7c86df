"""Classes marked @struct. Those that cross to the kernel have the bytes that Python packs."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from opkit.emit.cpp import arithmetic, containers, names, text
from opkit.emit.cpp.scope import Scope
from opkit.emit.cpp.text import Line
from opkit.emit.cpp.unit import Shared
from opkit.emit.cpp.values import CType, Known, Origin, Value, called, made_from
from opkit.portable.modules import Symbol
from opkit.portable.types import fields
from opkit.spec.cpp_types import cpp_type
from opkit.spec.dtypes import DType
from opkit.spec.structs import Field, Struct

_FLOAT_FIELD = "reading a float of a tiling struct, which C++ has already rounded to float32,"


@lru_cache(maxsize=64)
def members(shared: Shared, struct: Symbol) -> dict[str, str]:
    """The C++ name of each field. It cannot be that of a type which the struct uses."""
    declared = types(shared, struct)
    held = (part.symbol for each in declared.values() for part in each.parts() if part.symbol)
    return names.all_unique(declared, {*map(shared.name, (*held, struct)), "Array", "Shape"})


@lru_cache(maxsize=64)
def types(shared: Shared, struct: Symbol) -> dict[str, CType]:
    return {
        name: shared.declared(struct.module, n.annotation) for name, n in fields(struct).items()
    }


def _packed(shared: Shared, struct: Symbol, name: str) -> Field | None:
    packed = shared.packed[struct].fields if struct in shared.packed else ()
    return next((field for field in packed if field.name == name), None)


def _gaps(layout: Struct) -> list[int]:
    """The bytes of padding after each field. A struct with no field is one byte of padding."""
    ends = [at + field.size for at, field in zip(layout.offsets, layout.fields, strict=True)]
    starts = [*layout.offsets[1:], layout.size]
    return [start - end for start, end in zip(starts, ends or [0], strict=True)]


def _definition(shared: Shared, struct: Symbol, declarations: list[list[Line]]) -> str:
    comments, body = shared.comments_in(struct.module), []
    assert isinstance(struct.node, ast.ClassDef)
    for node, lines in zip(fields(struct).values(), declarations, strict=False):
        about = comments.about(node, struct.node.body)
        comment = comments.within(node.lineno, node.end_lineno)
        if len(about) == 1 and not comment:
            about, comment = [], about[0].comment
        body += [*about, replace(lines[0], comment=comment), *lines[1:]]
    body = body or [line for lines in declarations for line in lines]
    block = text.Block(f"struct {shared.name(struct)}", [*body])
    return "\n".join(text.layout([*comments.about(struct.node), block])) + ";"


def packed_definition(shared: Shared, struct: Symbol) -> str:
    """Padding is declared, so that it is zero."""
    layout, chosen, declared = shared.packed[struct], members(shared, struct), types(shared, struct)
    taken, declarations = set(chosen.values()), []
    for field, gap in zip(layout.fields or [None], _gaps(layout), strict=True):
        lines = []
        if field:
            inner = [part.symbol for part in declared[field.name].parts() if part.symbol]
            type_ = cpp_type(field.type) if isinstance(field.type, DType) else shared.name(*inner)
            zero = {"float": "0.0f", "bool": "false"}.get(type_, "0")
            suffix = f"[{field.length}] = {{}}" if field.length else "" if inner else f" = {zero}"
            lines.append(Line(f"{type_} {chosen[field.name]}{suffix};"))
        if gap:
            taken.add(name := names.unique("padding", taken))
            lines.append(Line(f"uint8_t {name}[{gap}] = {{}};"))
        declarations.append(lines)
    return _definition(shared, struct, declarations)


def define(scope: Scope, struct: Symbol) -> None:
    if struct in scope.shared.packed or struct in scope.unit.definitions:
        return
    declared, chosen = types(scope.shared, struct), members(scope.shared, struct)
    for part in (part for type_ in declared.values() for part in type_.parts()):
        if part.kind in ("Local", "Global", "Queue", "Core", "dtype") and scope.on_device:
            scope.refuse(f"a struct that holds a {part}", "pass it as a parameter, or in a tuple")
        if part.symbol == struct:
            scope.refuse("a struct that holds itself")
        if part.symbol:
            define(scope, part.symbol)
    lines = [[Line(f"{scope.spell(type_)} {chosen[name]};")] for name, type_ in declared.items()]
    scope.unit.definitions[struct] = _definition(scope.shared, struct, lines)


def field_of(scope: Scope, owner: Value, name: str) -> Value:
    struct = owner.type.symbol
    assert struct is not None
    packed = _packed(scope.shared, struct, name)
    place = struct, name, not packed and scope.on_device
    type_ = scope.learnt.read(place, types(scope.shared, struct)[name])
    code = f"{owner.atom}.{members(scope.shared, struct)[name]}"
    value = made_from(code, type_, owner, pure=False)
    if packed is None:
        return value
    if packed.type is DType.f32 and not scope.on_device:
        scope.refuse(_FLOAT_FIELD, "keep the number in a variable")
    is_narrow = isinstance(packed.type, DType) and packed.type.is_integer
    value = value._replace(is_narrow=is_narrow and packed.type is not DType.i64)
    if packed.length:
        type_ = replace(type_.as_list() if scope.on_device else type_, form="field")
        return value._replace(type=type_, constant=packed.length)
    return arithmetic.as_int(scope, value) if value.is_narrow else value


def build(scope: Scope, struct: Symbol, arguments: Mapping[str, Value]) -> Value:
    shared, declared, items = scope.shared, types(scope.shared, struct), []
    define(scope, struct)
    for name, wanted in declared.items():
        containers.share(scope, arguments[name])
        value = containers.convert(scope, arguments[name], wanted)
        packed = _packed(shared, struct, name)
        scope.learnt.write(
            (struct, name, not packed and scope.on_device), _held(scope, value, packed)
        )
        if packed and packed.length and scope.on_device:
            scope.refuse(
                "building a tiling struct with a list in a kernel", "use a struct of its own"
            )
        items.append(_to_field(scope, value, packed) if packed else value)
    type_, name = CType("struct", symbol=struct), shared.name(struct)
    codes = list(map(str, items))
    if layout := shared.packed.get(struct):
        if any(field.length for field in layout.fields):
            return called(_maker(scope, struct), type_, *items)
        gaps = [*_gaps(layout)[:-1], 0]
        codes = [f"{code}, {{}}" if gap else code for code, gap in zip(codes, gaps, strict=False)]
    return made_from(f"{name}{{{', '.join(codes)}}}", type_, *items)


def _held(scope: Scope, value: Value, field: Field | None) -> CType:
    """What a field is known to hold. A list is padded with 0, and a float packed as float32."""
    if field is None:
        return value.type
    origin = Origin.EXACT if scope.on_device else Origin.DEVICE
    extra = Known(0 if field.length else 1, origin=origin)
    return value.type.mapped(lambda part: replace(part, known=part.known.either(extra)))


def _to_field(scope: Scope, value: Value, field: Field) -> Value:
    if field.length or not isinstance(field.type, DType) or field.type in (DType.i64, DType.bool):
        return value
    if scope.on_device and field.type is not DType.f32:
        scope.refuse(
            "building a tiling struct with a narrow field in a kernel", "use another struct"
        )
    if scope.on_device or (field.type.is_integer and arithmetic.fits(value.constant, field.type)):
        return value
    return called(f"Narrow<{cpp_type(field.type)}>", value.type, value)


def _maker(scope: Scope, struct: Symbol) -> str:
    """A C array cannot be initialised from a list, so a function builds the struct."""
    shared, chosen = scope.shared, members(scope.shared, struct)
    symbol = Symbol(struct.module, f"Make{shared.name(struct)}", struct.node)
    result = names.unique("result", chosen.values())
    parameters, body = [], [Line(f"{shared.name(struct)} {result};")]
    for field, type_ in zip(
        shared.packed[struct].fields, types(shared, struct).values(), strict=True
    ):
        name = chosen[field.name]
        if isinstance(field.type, DType) and not field.length:
            parameters.append(f"{cpp_type(field.type)} {name}")
        else:
            parameters.append(f"const {scope.spell(type_)}& {name}")
        assignment = (
            f"Fill({result}.{name}, {name})" if field.length else f"{result}.{name} = {name}"
        )
        body.append(Line(f"{assignment};"))
    head = f"inline {shared.name(struct)} {shared.name(symbol)}({', '.join(parameters)})"
    scope.unit.definitions[symbol] = text.function([], [head], [*body, Line(f"return {result};")])
    return shared.name(symbol)
