"""A package's golden and named cases, in the formats of the vendor's test kit, TTK."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from inspect import getfullargspec
from pathlib import Path
from typing import Any

from opkit.device.arithmetic import Array
from opkit.emit.literals import plain_value
from opkit.emit.rendering import refuse, render
from opkit.emit.standalone import gather
from opkit.readers.discovery import Source
from opkit.runtime.protocol import Call, Shape, Slot, mapped
from opkit.runtime.storing import to_stored
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import Finding
from opkit.spec.layouts import Layout, storage_of
from opkit.spec.operator import OpSpec, Port, Signature
from opkit.spec.socs import SOCS
from opkit.testing import data
from opkit.testing.cases import Case
from opkit.testing.inputs import call_for
from opkit.testing.options import Options
from opkit.testing.reference import Golden
from opkit.testing.suite import Suite

_ASSETS = "tests/assets"
_STORED = (Layout.NC1HWC0, Layout.FRACTAL_NZ)
"""Those that the template can convert to."""
_OUTPUT_TYPES = {
    "DType": "opkit.spec.dtypes",
    "Layout": "opkit.spec.layouts",
    "Output": "opkit.lang",
}
_COLUMNS = (
    *("testcase_name", "op_name"),
    *(
        f"{side}_{column}"
        for side in ("input", "output")
        for column in ("shapes", "dtypes", "formats", "ori_shapes", "ori_formats")
    ),
    *("attributes", "input_data_ranges", "soc_series"),
)


def files_for_tests(spec: OpSpec, folder: Path) -> dict[str, str]:
    """Imports the package, for its cases and for the shapes of their outputs."""
    for signature in spec.signatures:
        for name, (_, layout) in signature.types.items():
            if not layout.is_plain and layout not in _STORED:
                message = f"the exported golden cannot convert to {layout}, which {name} has here"
                refuse(signature.location, message, "drop this signature")
    suite = Suite(Source("package", folder), Options())
    table = f"tests/st/ttk_kernel_{spec.name}_st.csv"
    return {**_plugins(suite, folder), table: _table(suite)}


def _plugins(suite: Suite, folder: Path) -> dict[str, str]:
    spec, defined = suite.spec, vars(suite.package.golden)
    if not isinstance(suite.reference, Golden):  # it follows TTK's conventions already
        files = (file for name in ("golden.py", "input.py") if (file := folder / name).is_file())
        return {f"{_ASSETS}/{f.name}": "\n\n\n".join(gather(f, None)) + "\n" for f in files}

    def plugin(template: str, *wanted: str) -> str:
        asked = {
            name: getfullargspec(defined[name]).kwonlyargs for name in wanted if name in defined
        }
        layouts = {type_.layout for each in spec.signatures for type_ in each.types.values()}
        names = {
            "spec": spec,
            "asked": asked,
            "takes_outputs": any(asked.values()),
            "stored": [layout.name for layout in _STORED if layout in layouts],
            "tolerances": {dtype.spellings[0]: t for dtype, t in spec.tolerances.items()},
            "plain_value": plain_value,
        }
        adapter = render(template, **names, imports="", definitions="")
        reserved = re.findall(r"(?m)^(?:def )?(\w+)(?: =|\()", adapter)
        own = _OUTPUT_TYPES if names["takes_outputs"] else {}
        found = gather(folder / "golden.py", asked, own, reserved)
        return render(template, **names, **found._asdict())

    return {
        f"{_ASSETS}/golden.py": plugin("golden.py", "golden", "error_scale"),
        f"{_ASSETS}/input.py": plugin("input.py", "draw"),
    }


def _table(suite: Suite) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(_rows(suite))
    return text.getvalue()


def _rows(suite: Suite) -> Iterator[dict[str, str]]:
    """TTK has no way to expect a refusal, or to stop after tiling."""
    spec, names = suite.spec, set[str]()
    for case in (case for case in suite.named if case.launches and case.refusal is None):
        for signature in filter(case.fits, spec.signatures):
            types = signature.types.values()
            if not all(type_.dtype.numpy_name for type_ in types):
                continue
            name = re.sub(r"(?a)\W", "_", f"{spec.name} {case.name} {' '.join(map(str, types))}")
            while name in names:
                name += "_"
            names.add(name)
            try:
                cells = _cells(suite, case, signature)
            except InputError as error:
                message = f"the case {case.name} is refused: {error}"
                raise KernelError(Finding("invalid-case", case.location, message)) from None
            texts = {column: repr(value) for column, value in cells.items()}
            yield {"testcase_name": name, "op_name": spec.name, **texts}


def _cells(suite: Suite, case: Case, signature: Signature) -> dict[str, Any]:
    spec, soc = suite.spec, SOCS.parse(signature.socs[0])
    call, _ = call_for(spec, soc, signature, case.tiling_only(), 0, None)
    shapes = [mapped(lambda array: array.shape, slot) for slot in call.inputs.values()]
    attributes = {name: plain_value(value) for name, value in call.attributes.items()}
    cells = {
        **_tensors("input", spec.inputs, shapes, signature),
        **_tensors("output", spec.outputs, suite.package.infer(call), signature),
        "attributes": attributes | dict(_values(case, call)),
        "input_data_ranges": tuple(_range(spec, case, call.dtype(name)) for name in call.inputs),
    }
    if signature.socs != spec.socs:
        cells["soc_series"] = tuple(
            f"Ascend{s.removeprefix('ascend').upper()}" for s in signature.socs
        )
    return cells


def _tensors(
    side: str, ports: Sequence[Port], shapes: Sequence[Slot[Shape]], signature: Signature
) -> dict[str, Any]:
    def cell(slot: Slot[Shape]) -> Any:
        return tuple(slot) if isinstance(slot, list) else slot

    def stored(port: Port, slot: Slot[Shape]) -> Slot[Shape]:
        type_ = signature.types[port.name]
        return mapped(lambda shape: storage_of(port.name, shape, *type_).stored_shape, slot)

    types = [signature.types[port.name] for port in ports]
    originals = {Layout.NC1HWC0: Layout.NCHW, Layout.FRACTAL_NZ: Layout.ND}
    cells = {
        "shapes": map(cell, map(stored, ports, shapes)),
        "dtypes": (dtype.numpy_name for dtype, _ in types),
        "formats": (layout.name for _, layout in types),
    }
    if not all(layout.is_plain for _, layout in types):
        cells["ori_shapes"] = map(cell, shapes)
        cells["ori_formats"] = (originals.get(layout, layout).name for _, layout in types)
    return {f"{side}_{column}": tuple(values) for column, values in cells.items()}


def _values(case: Case, call: Call) -> Iterator[tuple[str, Any]]:
    """The inputs that a case writes out. A cell cannot hold those of a list, or complex ones."""
    for name, slot in call.inputs.items():
        dtype, layout = call.signature.types[name]
        if slot is None or isinstance(slot, list) or isinstance(case.arguments[name], tuple):
            continue
        array: Array = to_stored(slot, storage_of(name, slot.shape, dtype, layout))
        if dtype.kind == "complex" and array.imag.any():
            continue
        yield (
            name,
            (array.real.astype(float) if dtype.kind in ("float", "complex") else array).tolist(),
        )


def _range(spec: OpSpec, case: Case, dtype: DType) -> tuple[float, ...]:
    """The least and the greatest value to draw, then values that must appear."""
    if dtype.kind not in ("float", "complex"):
        least, greatest = dtype.limits
        bounds: tuple[float, ...] = (max(least, -100), min(greatest, 100))
        bounds = dtype.limits if spec.exact else bounds
    else:
        bounds = (120, 120, 112, 127, -112, -127) if case.large and dtype.is_float else (-2, 2)
    return (*bounds, *data.special_values(dtype)) if case.special else bounds
