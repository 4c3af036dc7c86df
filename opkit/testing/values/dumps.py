"""`opkit compare`: outputs that were dumped elsewhere, against expected ones."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opkit.device.arithmetic import Array
from opkit.runtime.arrays import file_stem, load_npy
from opkit.runtime.storing import stray_padding, to_logical
from opkit.spec.dtypes import DType, from_numpy
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.spec.layouts import Layout
from opkit.testing.values.compare import Comparison, Standard, compare, standard_for
from opkit.testing.values.saved import (
    MANIFEST,
    Saved,
    Tensor,
    find_saved,
    read_array,
    read_saved,
    read_stored,
)


class Settings(NamedTuple):
    vendor: bool = False
    exact: bool = False
    dtype: DType | None = None
    shape: tuple[int, ...] | None = None
    layout: Layout = Layout.ND


def compare_dumps(
    expected: Path, actual: Path, settings: Settings
) -> Iterator[tuple[Path, Comparison]]:
    """Each file that was compared, and how it fared. Either path may be a folder or a file."""
    for path in (expected, actual):
        if not path.exists():
            raise InputError(f"{shown(path)} does not exist")
    if expected.is_dir():
        cases = list(find_saved(expected))
        if not any(saved.outputs for saved in cases):
            raise InputError(f"{shown(expected)} lists no output to compare")
        if actual.is_file() and sum(len(saved.outputs) for saved in cases) > 1:
            raise InputError(
                f"{shown(expected)} has several outputs, so name a folder to compare with"
            )
        for saved in cases:
            for label in saved.outputs:
                folder = actual / saved.folder.relative_to(expected)
                yield from _against(saved, label, actual if actual.is_file() else folder, settings)
        return
    if expected.with_name(MANIFEST).is_file():
        saved = read_saved(expected.parent)
        labels = {file_stem(label): label for label in saved.outputs}
        if expected.stem in labels:
            yield from _against(saved, labels[expected.stem], actual, settings)
            return
    file = _files(actual, expected.stem)[0]
    _require_apart(expected, file)
    tensor = _described(expected, file, settings)
    standard = standard_for(tensor.dtype, settings.exact, None, settings.vendor)
    yield from _compared(actual, expected.stem, tensor, read_array(expected, tensor), standard)


def _files(path: Path, label: str) -> list[Path]:
    """The file, or those of a folder that hold a tensor."""
    if path.is_file():
        return [path]
    files = [path / f"{file_stem(label)}{suffix}" for suffix in (".bin", ".npy")]
    found = [file for file in files if file.is_file()]
    if not found:
        raise InputError(f"there is no {shown(files[0])} or {files[1].name}")
    return found


def _require_apart(expected: Path, actual: Path) -> None:
    if expected.samefile(actual):
        raise InputError(f"{shown(actual)} is the expected output itself; name the dump second")


def _against(
    saved: Saved, label: str, actual: Path, settings: Settings
) -> Iterator[tuple[Path, Comparison]]:
    for file in _files(actual, label):
        for own in _files(saved.folder, label):
            _require_apart(own, file)
    tensor, expected = saved.outputs[label], saved.expected()
    exact = tensor.exact or settings.exact
    standard = standard_for(tensor.dtype, exact, tensor.tolerance, settings.vendor)
    values, scale = expected.values[label], expected.scales.get(label)
    return _compared(actual, label, tensor, values, standard, scale)


def _compared(
    actual: Path,
    label: str,
    tensor: Tensor,
    expected: Array,
    standard: Standard | None,
    scale: Array | None = None,
) -> Iterator[tuple[Path, Comparison]]:
    """The logical values, and then the padding if it is not zero."""
    file, *others = _files(actual, label)
    stored, storage, dtype = read_stored(file, tensor), tensor.storage(label), tensor.dtype
    values = to_logical(stored, storage)
    # A copy of the saved folder has both, and a harness overwrites only one of them.
    if others and read_array(others[0], tensor).tobytes() != values.tobytes():
        raise InputError(f"{shown(file)} and {others[0].name} differ; remove the stale one")
    yield file, compare(label, values, expected, dtype, standard, scale)
    if (stray := stray_padding(stored, storage)).size:
        padding, zeros = np.zeros_like(stored), np.zeros_like(stored)
        padding.flat[stray] = stored.flat[stray]
        exactly = standard_for(dtype, True, None, False)
        yield file, compare(f"{label}.padding", padding, zeros, dtype, exactly)


def _described(expected: Path, actual: Path, settings: Settings) -> Tensor:
    """The tensor that two bare files hold."""
    for file in (expected, actual):
        if file.suffix.lower() == ".npy":
            array = load_npy(file)
            if (dtype := from_numpy(array.dtype)) is None:
                raise InputError(
                    f"{shown(file)} has NumPy dtype {array.dtype}, which is no tensor's"
                )
            shape = array.shape if settings.shape is None else settings.shape
            return Tensor(settings.dtype or dtype, shape, layout=settings.layout)
    if settings.dtype is None:
        raise InputError("raw files do not say what they hold; give --dtype, and perhaps --shape")
    if settings.shape is None and not settings.layout.is_plain:
        raise InputError(f"raw files in {settings.layout} need --shape, the logical one")
    flat = (expected.stat().st_size // settings.dtype.size,)
    return Tensor(
        settings.dtype, flat if settings.shape is None else settings.shape, layout=settings.layout
    )
