"""Golden data on disk: a folder for each case, with every tensor as .npy and as raw .bin.

A .npy file is the logical array, and a .bin file the bytes that lie in GM.
"""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from opkit.device.arithmetic import Array
from opkit.runtime.arrays import file_stem, load_npy
from opkit.runtime.protocol import Call, Shape, by_label, port_of
from opkit.runtime.storing import to_logical, to_stored
from opkit.spec.dtypes import DTYPES, DType, from_numpy
from opkit.spec.errors import InputError
from opkit.spec.findings import Location, shown
from opkit.spec.layouts import LAYOUTS, Layout, Storage, storage_of
from opkit.spec.operator import OpSpec
from opkit.spec.words import dimensions
from opkit.system.files import read_data, require_format
from opkit.testing.cases import Case
from opkit.testing.values.golden import Expected

FORMAT = 1
MANIFEST = "manifest.json"


class Tensor(NamedTuple):
    dtype: DType
    shape: Shape
    exact: bool = False
    tolerance: float | None = None
    has_error_scale: bool = False
    layout: Layout = Layout.ND
    c0: int | None = None

    def storage(self, name: str) -> Storage:
        return storage_of(name, self.shape, self.dtype, self.layout, self.c0)


@dataclass(frozen=True)
class Saved:
    folder: Path
    op: str
    case: Case
    """Without its inputs, which are read only when it runs."""
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]

    def array(self, label: str) -> Array:
        tensor = {**self.inputs, **self.outputs}[label]
        return read_array(self.folder / f"{file_stem(label)}.npy", tensor)

    def with_inputs(self) -> Case:
        arguments = dict(self.case.arguments)
        for label in self.inputs:
            array = self.array(label)
            name = port_of(label)
            arguments[name] = array if label == name else [*arguments.get(name, ()), array]
        shapes = {label: tensor.shape for label, tensor in self.outputs.items()}
        return self.case.changed(output_shapes=shapes, arguments=arguments)

    def expected(self) -> Expected:
        scales = {
            label: read_array(self._scale_file(label), Tensor(DType.f64, tensor.shape))
            for label, tensor in self.outputs.items()
            if tensor.has_error_scale
        }
        values = {label: self.array(label) for label in self.outputs}
        return Expected(values, scales, Location(self.folder / MANIFEST))

    def _scale_file(self, label: str) -> Path:
        return self.folder / f"{file_stem(label)}.error_scale.npy"


def save(
    root: Path, spec: OpSpec, name: str, case: str, call: Call, expected: Expected, seed: int
) -> None:
    """Write one case, whole or not at all. It replaces only a folder that holds a saved case."""
    folder = root / spec.name / quote(name, safe="+=,").replace(".", "%2E", name[0] == ".")
    inputs = by_label(call.inputs)

    def described(label: str, array: Array) -> dict[str, Any]:
        dtype, layout = call.signature.types[port_of(label)]
        stored = {"stored_shape": call.storage(label, array.shape).stored_shape}
        entry = {"dtype": dtype.name, "layout": layout.name, "shape": array.shape}
        return entry if layout.is_plain else entry | stored

    manifest = {
        "format": FORMAT,
        "op": spec.name,
        "case": case,
        "soc": call.soc.name,
        "cores": call.cores,
        "seed": seed,
        "signature": {name: f"{t.dtype}:{t.layout}" for name, t in call.signature.types.items()},
        "attributes": {
            **call.attributes,
            **{n: [] for n, s in call.inputs.items() if isinstance(s, list)},
        },
        "inputs": {label: described(label, array) for label, array in inputs.items()},
        "outputs": {
            label: described(label, array)
            | {
                "exact": spec.exact,
                "tolerance": spec.tolerances.get(call.dtype(label)),
                "error_scale": label in expected.scales,
            }
            for label, array in expected.values.items()
        },
    }
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            for label, array in {**inputs, **expected.values}.items():
                np.save(draft / f"{file_stem(label)}.npy", array)
                stored = to_stored(array, call.storage(label, array.shape))
                (draft / f"{file_stem(label)}.bin").write_bytes(stored.tobytes())
            for label, scale in expected.scales.items():
                np.save(draft / f"{file_stem(label)}.error_scale.npy", scale.astype(np.float64))
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
            if folder.exists():
                _require_ours(folder)
                shutil.move(folder, Path(scratch, "old"))
            draft.rename(folder)
    except OSError as error:
        raise InputError(f"cannot write {shown(folder)}: {error.strerror}") from None


def _require_ours(folder: Path) -> None:
    """Refuse to replace a folder that holds anything that a save did not put there."""
    if (folder / MANIFEST).is_file():
        old = read_saved(folder)
        stems = [file_stem(label) for label in (*old.inputs, *old.outputs)]
        names = {
            MANIFEST,
            *(s + end for s in stems for end in (".npy", ".bin", ".error_scale.npy")),
        }
    else:
        names = set()
    for file in folder.iterdir():
        if file.name not in names:
            raise InputError(f"{shown(file)} is not opkit's, and saving would replace its folder")


def find_saved(root: Path) -> Iterator[Saved]:
    files = sorted(root.rglob(MANIFEST))
    whole = [file for file in files if not file.parent.parent.name.startswith(".partial-")]
    if not whole:
        raise InputError(f"{shown(root)} holds no saved case; `opkit test --save DIR` writes them")
    return (read_saved(file.parent) for file in whole)


def read_saved(folder: Path) -> Saved:
    file = folder / MANIFEST
    data = read_data(file)
    with _blaming(file):
        version = (manifest := json.loads(data))["format"]
    require_format(file, version, FORMAT)
    with _blaming(file):
        case = Case(manifest["case"], **manifest["attributes"]).only(**manifest["signature"])
        if manifest["cores"] is not None:
            case = case.on_cores(manifest["cores"])
        inputs, outputs = (
            {label: _tensor(label, entry) for label, entry in manifest[side].items()}
            for side in ("inputs", "outputs")
        )
        c0 = {label: tensor.c0 for label, tensor in (inputs | outputs).items() if tensor.c0}
        case = case.changed(location=Location(file), saved=folder, c0=c0)
        return Saved(folder, str(manifest["op"]), case, inputs, outputs)


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{shown(file)} is not a manifest of opkit's: it has no {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"cannot use {shown(file)}: {error}") from None


def _tensor(label: str, entry: Mapping[str, Any]) -> Tensor:
    if not file_stem(label).replace(".", "_").isidentifier():
        raise ValueError(f"{label!r} cannot name a tensor")
    tolerance, layout = entry.get("tolerance"), LAYOUTS.parse(entry.get("layout", "ND"))
    *_, c0 = [None] if layout.is_plain else map(int, entry["stored_shape"])
    if c0 is not None and c0 < 1:
        raise ValueError(f"{label} cannot have a C0 of {c0}")
    if tolerance is not None and not 0 <= tolerance < 1:
        raise ValueError(f"a tolerance is a relative error from 0 to below 1, not {tolerance}")
    return Tensor(
        DTYPES.parse(entry["dtype"]),
        tuple(map(int, entry["shape"])),
        bool(entry.get("exact")),
        None if tolerance is None else float(tolerance),
        bool(entry.get("error_scale")),
        layout,
        c0,
    )


def read_array(file: Path, tensor: Tensor) -> Array:
    """The logical array in a file that must hold just this tensor."""
    return to_logical(read_stored(file, tensor), tensor.storage(shown(file)))


def read_stored(file: Path, tensor: Tensor) -> Array:
    """The stored array: from a .npy file, which may be logical, or from raw bytes in any other."""
    storage = tensor.storage(shown(file))
    dtype, shape = tensor.dtype, storage.stored_shape
    wanted = f"{dtype} {dimensions(tensor.shape)}"
    if not tensor.layout.is_plain:
        wanted += f" ({dimensions(shape)} in {tensor.layout})"
    if file.suffix.lower() == ".npy":
        array = load_npy(file)
        if (found := from_numpy(array.dtype)) is not dtype or array.shape not in (
            tensor.shape,
            shape,
        ):
            has = f"{found or array.dtype} {dimensions(array.shape)}"
            raise InputError(f"{shown(file)} holds {has}, but should hold {wanted}")
        is_opaque = dtype is DType.bf16
        array = array.view(dtype.numpy) if is_opaque else array.astype(dtype.numpy, copy=False)
        return array if array.shape == shape else to_stored(array, storage)
    try:
        if (size := file.stat().st_size) != (needed := prod(shape) * dtype.size):
            raise InputError(f"{shown(file)} has {size:,} B, but {wanted} takes {needed:,} B")
        return np.fromfile(file, dtype.numpy).reshape(shape)
    except OSError as error:
        raise InputError(f"cannot read {shown(file)}: {error.strerror}") from None
