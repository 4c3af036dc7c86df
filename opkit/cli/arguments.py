"""Tensors and attributes as the command line gives them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from opkit.device.arithmetic import Array
from opkit.runtime.protocol import Slot, by_label
from opkit.spec.attributes import Attribute
from opkit.spec.dtypes import from_numpy
from opkit.spec.errors import InputError
from opkit.spec.files import replacing
from opkit.spec.findings import shown
from opkit.spec.operator import OpSpec, Presence
from opkit.spec.words import dimensions, suggest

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


def inputs(spec: OpSpec, given: list[str] | None) -> dict[str, Any]:
    """Load each --input. A dynamic input is given once for each of its tensors."""
    ports = {port.name: port for port in spec.inputs}
    arrays: dict[str, Any] = {}
    for name, file in pairs("--input", given):
        if name not in ports:
            raise InputError(f"{spec.name} has no input `{name}`; {suggest(name, ports)}")
        if ports[name].presence is Presence.DYNAMIC:
            arrays.setdefault(name, []).append(_load(name, file))
        elif name in arrays:
            raise InputError(f"--input {name} is given twice")
        else:
            arrays[name] = _load(name, file)
    return arrays


def _load(name: str, file: str) -> Array:
    try:
        # Mapping checks the header against the file's size before any memory is taken.
        return np.array(np.lib.format.open_memmap(Path(file).expanduser(), mode="r"))
    except OSError as error:
        raise InputError(f"cannot read {file} for {name}: {error.strerror}") from None
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(
            f"{file} (for {name}) is not a whole .npy file of numbers: {error}"
        ) from None


def attributes(spec: OpSpec, given: list[str] | None) -> dict[str, Any]:
    declared = {attribute.name: attribute for attribute in spec.attributes}
    values: dict[str, Any] = {}
    for name, text in pairs("--attr", given):
        if name not in declared:
            raise InputError(f"{spec.name} has no attribute `{name}`; {suggest(name, declared)}")
        if name in values:
            raise InputError(f"--attr {name} is given twice")
        values[name] = _parse(declared[name], text)
    return values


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


def save(
    outputs: Mapping[str, Slot[Array]], folder: Path, given: list[str] | None
) -> dict[Path, str]:
    """Write `y.npy`, or `ys.0.npy` for a list, and describe each. No input file is overwritten."""
    arrays = {
        folder / f"{label.replace('[', '.').removesuffix(']')}.npy": array
        for label, array in by_label(outputs).items()
    }
    for name, file in pairs("--input", given):
        for path in arrays:
            if path.exists() and path.samefile(Path(file).expanduser()):
                raise InputError(f"{shown(path)} is the input {name}; choose another --out")
    for path, array in arrays.items():
        with replacing(path) as stream:
            np.save(stream, array)
    return {path: f"{from_numpy(a.dtype)} {dimensions(a.shape)}" for path, a in arrays.items()}
