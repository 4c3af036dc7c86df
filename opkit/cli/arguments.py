"""Tensors and attributes as the command line gives them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from opkit.device.arithmetic import Array
from opkit.runtime.arrays import file_stem, load_npy
from opkit.runtime.protocol import Slot, by_label, mapped
from opkit.spec.attributes import Attribute
from opkit.spec.dtypes import DTYPES, from_numpy
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.spec.operator import OpSpec, Port, Presence
from opkit.spec.words import dimensions, suggest
from opkit.system.files import replacing
from opkit.testing.values.drawing import hollow

D = TypeVar("D", Port, Attribute)
_BOOLS = {"true": True, "false": False, "1": True, "0": False}
_PARSERS: dict[str, Any] = {
    "int": int,
    "float": float,
    "str": str,
    "bool": lambda t: _BOOLS[t.lower()],
}


def pairs(option: str, given: list[str] | None) -> Iterator[tuple[str, str]]:
    for item in given or ():
        name, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {item!r}")
        yield name.strip(), value.strip()


def _by_name(
    spec: OpSpec,
    option: str,
    given: list[str] | None,
    noun: str,
    declared: Sequence[D],
    parse: Callable[[D, str], Any],
) -> dict[str, Any]:
    """Each name is given once, but a dynamic input or output once for each of its tensors."""
    known, values = {each.name: each for each in declared}, dict[str, Any]()
    for name, text in pairs(option, given):
        if (owner := known.get(name)) is None:
            raise InputError(f"{spec.name} has no {noun} `{name}`; {suggest(name, known)}")
        if isinstance(owner, Port) and owner.presence is Presence.DYNAMIC:
            values.setdefault(name, []).append(parse(owner, text))
        elif name in values:
            raise InputError(f"{option} {name} is given twice")
        else:
            values[name] = parse(owner, text)
    return values


def inputs(spec: OpSpec, given: list[str] | None, shapes: bool = False) -> dict[str, Any]:
    """Load each --input. With `shapes`, `f16:2,3` stands for a tensor, and gives a hollow array."""

    def array(port: Port, text: str) -> Array:
        if not shapes or text.lower().endswith(".npy"):
            return load_npy(Path(text).expanduser())
        dtype, colon, extents = text.partition(":")
        if not colon:
            raise InputError(
                f"--input takes {port.name}=DTYPE:SHAPE, as in f16:64,512, and not {text!r}"
            )
        return hollow(port.name, parse_shape(extents), DTYPES.parse(dtype))

    return _by_name(spec, "--input", given, "input", spec.inputs, array)


def outputs(spec: OpSpec, given: list[str] | None) -> dict[str, Any]:
    return _by_name(spec, "--shape", given, "output", spec.outputs, lambda _, t: parse_shape(t))


def attributes(spec: OpSpec, given: list[str] | None) -> dict[str, Any]:
    return _by_name(spec, "--attr", given, "attribute", spec.attributes, _parse)


def as_case(tensors: Mapping[str, Slot[Array]]) -> dict[str, Any]:
    """Inputs as a case takes them: a hollow array becomes a shape to draw."""
    return {
        name: mapped(lambda array: array if array.flags.owndata else array.shape, slot)
        for name, slot in tensors.items()
    }


def parse_shape(text: str) -> tuple[int, ...]:
    """`2,3`, `2x3` or `(2, 3)`. Nothing at all is a scalar."""
    extents = (
        re.split(r"\s*[,x×]\s*", inner) if (inner := text.strip("()[] ").removesuffix(",")) else []
    )
    if not all(extent.isdecimal() and len(extent) < 20 for extent in extents):
        raise InputError(f"{text!r} is not a shape; write it as 64,512")
    return tuple(map(int, extents))


def _parse(attribute: Attribute, text: str) -> Any:
    try:
        if attribute.item_type is None:
            return _PARSERS[attribute.type](text)
        items = text.strip("[]() ").removesuffix(",")
        return [_PARSERS[attribute.item_type](item.strip()) for item in items.split(",") if items]
    except (ValueError, KeyError):
        raise InputError(
            f"attribute {attribute.name} has type {attribute.type}, but got {text!r}"
        ) from None


def left_over(ports: Sequence[Port], folder: Path, written: Collection[Path]) -> list[Path]:
    """Files that are named like an output, but that this launch did not write."""
    names = {port.name for port in ports}
    alike = (path for path in folder.glob("*.npy") if re.sub(r"\.\d+$", "", path.stem) in names)
    return sorted(path for path in alike if path not in written)


def save(
    outputs: Mapping[str, Slot[Array]], folder: Path, given: list[str] | None
) -> dict[Path, str]:
    """Write `y.npy`, or `ys.0.npy` for a list, and describe each. No input is overwritten."""
    arrays = {
        folder / f"{file_stem(label)}.npy": array for label, array in by_label(outputs).items()
    }
    for name, file in pairs("--input", given):
        for path in arrays:
            if path.exists() and path.samefile(Path(file).expanduser()):
                raise InputError(f"{shown(path)} is the input {name}; choose another --out")
    for path in arrays:
        if path.with_suffix(".bin").exists() and (folder / "manifest.json").exists():
            raise InputError(f"{shown(path)} belongs to a saved case; choose another --out")
    for path, array in arrays.items():
        with replacing(path) as stream:
            np.save(stream, array)
    return {path: f"{from_numpy(a.dtype)} {dimensions(a.shape)}" for path, a in arrays.items()}
