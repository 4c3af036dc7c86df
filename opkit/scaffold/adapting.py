"""Another stack's registration, changed as little as it takes to be a package's."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from opkit.readers.package.manifest import MAX_SIGNATURES, type_name
from opkit.spec.attributes import ATTRIBUTE_TYPES, Attribute
from opkit.spec.errors import InputError
from opkit.spec.operator import OpSpec, Port, Signature, TensorType
from opkit.spec.socs import ASCEND910B, ASCEND950, RENAMES, SOCS
from opkit.spec.words import counted, letters_of, listing

_DEFAULT_SOCS = (ASCEND910B.name, ASCEND950.name)
_ZEROS = {"int": 0, "float": 0.0, "bool": False, "str": ""}
_Types = tuple[TensorType, ...]


class Adapted(NamedTuple):
    spec: OpSpec
    notes: tuple[str, ...]
    """Every way in which it differs from its source."""


def zero_of(attribute: Attribute) -> Any:
    return () if attribute.item_type else _ZEROS[attribute.type]


def adapt(source: OpSpec, name: str, socs: Sequence[str]) -> Adapted:
    """`socs` replaces the source's own, if it is given. Raises InputError."""
    if not source.outputs:
        raise InputError(f"{source.type} has no output, and a package needs one", source.location)
    notes: list[str] = []
    names = iter(_names(source, notes))
    inputs, outputs = (
        [replace(port, name=next(names)) for port in ports]
        for ports in (source.inputs, source.outputs)
    )
    attributes = [_attribute(replace(each, name=next(names)), notes) for each in source.attributes]
    rows = _rows(source, socs, notes)
    every_soc = tuple(dict.fromkeys(soc for own in rows.values() for soc in own))
    keys = [port.name for port in (*inputs, *outputs)]
    signatures = tuple(
        Signature(
            dict(zip(keys, types, strict=True)),
            tuple(soc for soc in every_soc if soc in own),
            source.location,
        )
        for types, own in rows.items()
    )
    outputs = [_chosen(port, signatures, len(inputs)) for port in outputs]
    # The source's spelling is kept where the name cannot give it, as conv2d cannot give Conv2D.
    is_namesake = letters_of(source.type) == letters_of(name) and source.type[0].isupper()
    spec = OpSpec(
        name,
        source.type if is_namesake else type_name(name),
        source.location,
        every_soc,
        tuple(inputs),
        tuple(outputs),
        tuple(attributes),
        signatures,
    )
    return Adapted(spec, tuple(notes))


def _legal(name: str) -> str:
    name = re.sub(r"(?a)\W", "_", name.strip())
    name = name if name.isidentifier() else f"n{name}"
    return f"{name}_" if keyword.iskeyword(name) or name in ("socs", "__debug__") else name


def _names(source: OpSpec, notes: list[str]) -> Iterator[str]:
    """A package's tensors and attributes are parameters of the same Python functions."""
    things: list[tuple[Port | Attribute, str, str]] = [
        *((port, "input", "_in") for port in source.inputs),
        *((port, "output", "_out") for port in source.outputs),
        *((attribute, "attribute", "_attr") for attribute in source.attributes),
    ]
    originals, taken = {thing.name for thing, _, _ in things}, set[str]()
    for thing, noun, suffix in things:
        original = thing.name.partition(".")[0] if isinstance(thing, Port) else thing.name
        name = _legal(original)
        while name in taken or (name != original and name in originals):
            name += suffix
        if name != original:
            notes.append(f"the {noun} `{original}` is called `{name}` here")
        taken.add(name)
        yield name


def _attribute(attribute: Attribute, notes: list[str]) -> Attribute:
    name, type_, default = attribute.name, attribute.type, attribute.default
    if type_.startswith("list[list["):
        notes.append(f"`{name}` is a flat {type_[5:-1]} here, and not a list of lists")
        type_, default = type_[5:-1], None if default is None else sum(default, ())
    if ATTRIBUTE_TYPES.get(type_) is None:
        message = f"a package has no attribute type {type_ or 'that is left out'}, which {name} has"
        raise InputError(message, attribute.location)
    attribute = replace(attribute, type=type_, default=None if attribute.required else default)
    if not attribute.required and default is None:
        notes.append(
            f"`{name}` is optional, but no default could be read; check the one given here"
        )
        return replace(attribute, default=zero_of(attribute))
    return attribute


def _rows(source: OpSpec, wished: Sequence[str], notes: list[str]) -> dict[_Types, tuple[str, ...]]:
    """Each combination of types once, with the SoCs that opkit can run it on."""
    models = {soc: model.name for soc in source.socs if (model := SOCS.get(RENAMES.get(soc, soc)))}
    if others := [soc for soc in source.socs if soc not in models]:
        notes.append(f"opkit has no model of {listing(others, 'or')}")
    rows: dict[_Types, tuple[str, ...]] = {}
    seen, repeats, foreign = set[tuple[_Types, tuple[str, ...]]](), 0, set[_Types]()
    narrowed = set[_Types]()
    for signature in source.signatures:
        types = tuple(signature.types.values())
        if len(types) != len(source.ports):
            raise InputError("its SoCs do not all have the same tensors", signature.location)
        repeats += (types, signature.socs) in seen
        seen.add((types, signature.socs))
        own = tuple(models[soc] for soc in signature.socs if soc in models)
        socs = tuple(wished) or (own if models else _DEFAULT_SOCS)
        able = [s for s in socs if SOCS.parse(s).lacks.isdisjoint(dtype for dtype, _ in types)]
        narrowed.update([types] if 0 < len(able) < len(socs) else [])
        if able:
            rows[types] = tuple(dict.fromkeys((*rows.get(types, ()), *able)))
        else:
            foreign.add(types)
    if repeats:
        notes.append(f"left out {counted(repeats, 'repeated signature')}")
    if narrowed:
        notes.append(f"left {counted(len(narrowed), 'signature')} off SoCs that lack the dtypes")
    if lost := foreign.difference(rows):
        reason = "that only other SoCs have; --soc registers all that a SoC has the dtypes for"
        notes.append(f"left out {counted(len(lost), 'signature')} {reason}")
    if not rows:
        raise InputError(f"{source.type} has no signature for those SoCs", source.location)
    if len(rows) > MAX_SIGNATURES:
        message = f"{source.type} has {len(rows):,} signatures, but the limit is {MAX_SIGNATURES:,}"
        raise InputError(message, source.location)
    return rows


def _chosen(port: Port, signatures: Sequence[Signature], inputs: int) -> Port:
    """An output whose type the inputs do not decide is for the caller to choose."""
    by_inputs: dict[object, TensorType] = {}
    for signature in signatures:
        taken, type_ = tuple(signature.types.values())[:inputs], signature.types[port.name]
        if any(by_inputs.setdefault((soc, taken), type_) != type_ for soc in signature.socs):
            return replace(port, chosen=True)
    return port
