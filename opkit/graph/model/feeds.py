"""A model's inputs: the arrays that are given, the sizes that they fix, and values for the rest."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np

from opkit.device.arithmetic import Array
from opkit.graph.model.loading import Declared, Model
from opkit.runtime.protocol import Shape
from opkit.spec.dtypes import DType, from_numpy
from opkit.spec.errors import InputError
from opkit.spec.words import dimensions, listing, suggest
from opkit.testing.values import drawing


@dataclass(frozen=True)
class Feeds:
    given: Mapping[str, Array]
    types: Mapping[str, tuple[DType, Shape] | str]
    """Of each input that is given or drawn. Words, if the device model lacks the type."""
    sizes: Mapping[str, int]

    @property
    def drawn(self) -> list[str]:
        return [name for name in self.types if name not in self.given]

    def arrays(self, seed: int, greatest: Mapping[str, int]) -> dict[str, Array]:
        """Drawn integers go from 0 to their `greatest`."""
        wanted = {n: t for n in self.drawn if not isinstance(t := self.types[n], str)}
        size = sum(prod(shape) * dtype.size for dtype, shape in wanted.values())
        if size > drawing.MAX_CASE_BYTES:
            limit = f"the limit is {drawing.MAX_CASE_BYTES:,} B"
            raise InputError(f"the drawn inputs would take {size:,} B, but {limit}")
        arrays = dict(self.given)
        for name, (dtype, shape) in wanted.items():
            rng = drawing.generator(seed, name)
            arrays[name] = (
                drawing.draw_between(rng, shape, dtype, (0, min(greatest[name], dtype.limits[1])))
                if dtype.is_integer
                else drawing.draw(rng, shape, dtype, exact=False)
            )
        return arrays


def bind(model: Model, given: Mapping[str, Array], dims: Mapping[str, int]) -> Feeds:
    """Check the arrays against the model, and give every input a shape."""
    shapes = [type_.shape or () for type_ in model.inputs.values()]
    symbols = list(dict.fromkeys(s for shape in shapes for s in shape if isinstance(s, str)))
    for name in dims:
        if name not in symbols:
            raise InputError(f"the model has no symbolic size `{name}`; {suggest(name, symbols)}")
    fixed = {name: (size, "--dim") for name, size in dims.items()}
    arrays = {}
    for name, array in given.items():
        if name not in model.inputs:
            raise InputError(f"the model has no input `{name}`; {suggest(name, model.inputs)}")
        arrays[name] = _fitted(name, array, model.inputs[name], fixed)
    sizes = {name: size for name, (size, _) in fixed.items()}
    types: dict[str, tuple[DType, Shape] | str] = {}
    unfixed: list[str] = []
    for name, (dtype, shape) in model.inputs.items():
        if name not in arrays and (name in model.constants or name not in model.read):
            continue
        if isinstance(dtype, str):
            types[name] = dtype
        elif name in arrays:
            types[name] = dtype, arrays[name].shape
        elif shape is None:
            raise InputError(f"the model gives {name} no shape; add --input {name}=FILE.npy")
        else:
            unfixed += (s for s in shape if isinstance(s, str) and s not in sizes)
            types[name] = dtype, tuple(sizes.get(s, 0) if isinstance(s, str) else s for s in shape)
    if unfixed := list(dict.fromkeys(unfixed)):
        options = " ".join(f"--dim {shlex.quote(f'{name}=N')}" for name in unfixed)
        raise InputError(f"the model leaves {listing(unfixed)} open; add {options}, or --input")
    return Feeds(arrays, types, sizes)


def _fitted(name: str, array: Array, wanted: Declared, fixed: dict[str, tuple[int, str]]) -> Array:
    """The array in native byte order. Its sizes are added to `fixed`."""
    dtype, shape = wanted
    if isinstance(dtype, str):
        return array
    if (found := from_numpy(array.dtype)) is not dtype:
        raise InputError(
            f"{name} is {found or array.dtype}, but the model takes {dtype}; "
            f"save it as {dtype.numpy_name}"
        )
    if not wanted.admits(array.shape):
        raise InputError(f"{name} is {dimensions(array.shape)}, but the model takes {wanted.sizes}")
    for symbol, size in zip(shape or (), array.shape, strict=False):
        if isinstance(symbol, str):
            other, source = fixed.setdefault(symbol, (size, name))
            if other != size:
                raise InputError(f"{name} makes {symbol} {size}, but {source} makes it {other}")
    native = array if array.dtype.isnative else array.astype(dtype.numpy)
    return np.asarray(native.view(dtype.numpy), order="C")
