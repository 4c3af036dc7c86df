"""`opkit compare`: outputs that were dumped elsewhere, against expected ones."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opkit.runtime.arrays import file_stem, load_npy
from opkit.spec.dtypes import DType, from_numpy
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.testing.compare import Comparison, compare, standard_for
from opkit.testing.saved import MANIFEST, Saved, Tensor, find_saved, read_array, read_saved


class Settings(NamedTuple):
    vendor: bool = False
    exact: bool = False
    dtype: DType | None = None
    shape: tuple[int, ...] | None = None


def compare_dumps(
    expected: Path, actual: Path, settings: Settings
) -> Iterator[tuple[Path, Comparison]]:
    """Each file that was compared, and how it fared. Either path may be a folder or a file."""
    for path in (expected, actual):
        if not path.exists():
            raise InputError(f"{shown(path)} does not exist")
    if expected.is_dir():
        cases = list(find_saved(expected))
        if actual.is_file() and sum(len(saved.outputs) for saved in cases) > 1:
            raise InputError(
                f"{shown(expected)} has several outputs, so name a folder to compare with"
            )
        for saved in cases:
            for label in saved.outputs:
                folder = actual / saved.folder.relative_to(expected)
                yield _against(
                    saved, label, actual if actual.is_file() else _dump(folder, label), settings
                )
        return
    file = _dump(actual, expected.stem) if actual.is_dir() else actual
    if expected.with_name(MANIFEST).is_file():
        saved = read_saved(expected.parent)
        for label in (label for label in saved.outputs if file_stem(label) == expected.stem):
            yield _against(saved, label, file, settings)
            return
    tensor = _described(expected, file, settings)
    standard = standard_for(tensor.dtype, settings.exact, None, settings.vendor)
    arrays = (read_array(each, tensor) for each in (file, expected))
    yield file, compare(expected.stem, next(arrays), next(arrays), tensor.dtype, standard)


def _dump(folder: Path, label: str) -> Path:
    files = [folder / f"{file_stem(label)}{suffix}" for suffix in (".bin", ".npy")]
    found = [file for file in files if file.is_file()]
    if not found:
        raise InputError(f"there is no {shown(files[0])} or {files[1].name}")
    # A copy of the saved folder has both, and a harness overwrites only one of them.
    if found[1:] and load_npy(found[1]).tobytes() != found[0].read_bytes():
        raise InputError(f"{shown(found[0])} and {found[1].name} differ; remove the stale one")
    return found[0]


def _against(saved: Saved, label: str, file: Path, settings: Settings) -> tuple[Path, Comparison]:
    tensor, expected = saved.outputs[label], saved.expected()
    exact = tensor.exact or settings.exact
    standard = standard_for(tensor.dtype, exact, tensor.tolerance, settings.vendor)
    actual, scale = read_array(file, tensor), expected.scales.get(label)
    return file, compare(label, actual, expected.values[label], tensor.dtype, standard, scale)


def _described(expected: Path, actual: Path, settings: Settings) -> Tensor:
    """The tensor that two bare files hold."""
    for file in (expected, actual):
        if file.suffix.lower() == ".npy":
            array = load_npy(file)
            if (dtype := from_numpy(array.dtype)) is None:
                raise InputError(
                    f"{shown(file)} has NumPy dtype {array.dtype}, which is no tensor's"
                )
            return Tensor(
                settings.dtype or dtype, array.shape if settings.shape is None else settings.shape
            )
    if settings.dtype is None:
        raise InputError("raw files do not say what they hold; give --dtype, and perhaps --shape")
    flat = (expected.stat().st_size // settings.dtype.size,)
    return Tensor(settings.dtype, flat if settings.shape is None else settings.shape)
