"""A caller's arguments to a `Call`: names bound, arrays made plain, and a signature chosen."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from opkit.device.arithmetic import Array
from opkit.runtime.guard import default_limit
from opkit.runtime.protocol import Call, Slot, by_label, each, labelled
from opkit.spec.dtypes import DTYPES, DType, from_numpy
from opkit.spec.errors import InputError, UnsupportedError
from opkit.spec.layouts import LAYOUTS, Layout, require_convertible
from opkit.spec.operator import OpSpec, Presence, Signature
from opkit.spec.socs import ASCEND910B, MAX_RANK, PROFILES, SOCS, Soc
from opkit.spec.words import listing, suggest

_dtype_of = lru_cache(maxsize=64)(from_numpy)  # NumPy works out a dtype's name anew each time
_TYPE_NAMES = DTYPES | LAYOUTS


def choose_soc(spec: OpSpec, name: str | None) -> Soc:
    """The named SoC, or else ascend910b, or else the first that the operator supports."""
    if name is None:
        modelled = (
            soc
            for each in (ASCEND910B.name, *spec.socs)
            if each in spec.socs and (soc := SOCS.get(each))
        )
        if (first := next(modelled, None)) is None:
            registered, known = listing(spec.socs) or "no SoC", listing(PROFILES)
            raise UnsupportedError(
                f"{spec.name} is registered for {registered}, and opkit models only {known}"
            )
        return first
    if (soc := SOCS.parse(name)).name not in spec.socs:
        raise InputError(f"{spec.name} is registered for {listing(spec.socs)}, not for {soc}")
    return soc


def parse_type(wish: str) -> frozenset[DType | Layout]:
    """`f16`, `FRACTAL_NZ`, or both with a colon between."""
    return frozenset(map(_TYPE_NAMES.parse, wish.split(":")))


def candidates(spec: OpSpec, soc: Soc, wishes: Mapping[str, str]) -> list[Signature]:
    """The signatures that have the wished dtypes and layouts, those with plain layouts first."""
    found = [signature for signature in spec.signatures if soc.name in signature.socs]
    met: list[str] = []
    for name, wish in wishes.items():
        if name not in (names := [port.name for port in spec.ports]):
            raise InputError(f"{spec.name} has no tensor `{name}`; {suggest(name, names)}")
        wanted = parse_type(str(wish))
        if not (kept := [signature for signature in found if wanted <= set(signature.types[name])]):
            has = listing(dict.fromkeys(signature.types[name] for signature in found), "or")
            context = f"with {listing(met)}, " if met else ""
            raise InputError(
                f"{spec.name} has no signature with {name}={wish}; {context}{name} can be {has}"
            )
        found = kept
        met.append(f"{name}={wish}")
    return sorted(found, key=lambda s: not all(type_.layout.is_plain for type_ in s.types.values()))


def name_arguments(spec: OpSpec, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    names = spec.parameters
    if len(args) > len(names):
        raise InputError(f"{spec.name} takes ({', '.join(names)}), but got {len(args)} arguments")
    named = dict(zip(names, args, strict=False))
    for name, value in kwargs.items():
        if name not in names:
            raise InputError(
                f"{spec.name} has no input or attribute `{name}`; {suggest(name, names)}"
            )
        if name in named:
            raise InputError(f"{spec.name} got `{name}` twice")
        named[name] = value
    return named


def make_call(
    spec: OpSpec,
    soc: Soc,
    signatures: Sequence[Signature],
    arguments: Mapping[str, Any],
    time_limit: float | None = None,
) -> Call:
    """Fit named arguments to the first of the signatures that takes them."""
    inputs = input_slots(spec, arguments, plain_array)
    attributes = attribute_values(spec, arguments)
    if not signatures:
        raise InputError(f"{spec.name} has no signature for {soc}")
    offered, seen = len(signatures), dict[str, DType | None]()
    for name, slot in inputs.items():
        for array in each(slot):
            dtype = _dtype_of(array.dtype)
            if not (kept := [each for each in signatures if each.types[name].dtype is dtype]):
                accepted = listing(dict.fromkeys(s.types[name].dtype for s in signatures), "or")
                is_narrowed = offered < sum(soc.name in each.socs for each in spec.signatures)
                met = ["the signature asked for"] * is_narrowed
                met += (f"{other}={type_}" for other, type_ in seen.items())
                context = f" with {listing(met)}" if met else ""
                message = f"{name} is {dtype}, but{context} {spec.name} takes {accepted} there"
                if type(arguments[name]) in (int, float):
                    message += f"; NumPy reads a Python number as {dtype}, so give it a dtype"
                raise InputError(message)
            signatures, seen[name] = kept, dtype
    # If no signature's layouts hold these ranks, inferring the shapes says so of the first.
    holding = (s for s in signatures if len(signatures) == 1 or _holds_ranks(s, inputs))
    signature = next(holding, signatures[0])
    require_runnable(signature)
    return Call(soc, signature, inputs, attributes, time_limit or limit_for(inputs))


def limit_for(inputs: Mapping[str, Slot[Array]]) -> float:
    return default_limit(sum([array.size for array in by_label(inputs).values()]))


def attribute_values(spec: OpSpec, arguments: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for attribute in spec.attributes:
        if (given := arguments.get(attribute.name)) is None and attribute.required:
            raise InputError(
                f"{spec.name} needs the attribute `{attribute.name}` ({attribute.type})"
            )
        values[attribute.name] = attribute.default if given is None else attribute.convert(given)
    return values


def _holds_ranks(signature: Signature, inputs: Mapping[str, Slot[Array]]) -> bool:
    return all(
        array.ndim in signature.types[name].layout.ranks
        for name, slot in inputs.items()
        for array in each(slot)
    )


def require_runnable(signature: Signature) -> None:
    for name, (dtype, layout) in signature.types.items():
        if not dtype.numpy_name:
            raise UnsupportedError(f"{name} is {dtype}, which the device model does not have")
        require_convertible(name, layout)


def input_slots(
    spec: OpSpec, arguments: Mapping[str, Any], to_array: Callable[[str, Any], Array]
) -> dict[str, Slot[Array]]:
    """Every input, in order. `to_array` gets each tensor's label, and what was given for it."""
    slots: dict[str, Slot[Array]] = {}
    for port in spec.inputs:
        if (given := arguments.get(name := port.name)) is None:
            if port.presence is not Presence.OPTIONAL:
                raise InputError(f"{spec.name} needs the input `{name}`")
            slots[name] = None
        elif port.presence is not Presence.DYNAMIC:
            slots[name] = to_array(name, given)
        elif isinstance(given, list | tuple):
            slots[name] = labelled(to_array, name, list(given))
        else:
            raise InputError(f"{name} is a dynamic input, so it takes a list of arrays")
    return slots


def plain_array(name: str, given: Any) -> Array:
    """A read-only array in native byte order, which shares memory with the caller's if it can."""
    try:
        array = np.asarray(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array: {error}") from None
    if (dtype := _dtype_of(array.dtype)) is None:
        raise InputError(f"{name} has NumPy dtype {array.dtype}, which no operator can take")
    require_rank(name, array.ndim)
    native = array if array.dtype.isnative else array.astype(dtype.numpy)
    plain = native.view(dtype.numpy)
    plain.flags.writeable = False
    return plain


def require_rank(name: str, rank: int) -> None:
    if rank > MAX_RANK:
        raise InputError(f"{name} has rank {rank}, but the most is {MAX_RANK}")
