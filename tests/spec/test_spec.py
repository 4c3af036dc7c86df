import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opkit import InputError
from opkit.spec.dtypes import DTYPES, DType, from_numpy
from opkit.spec.findings import Location
from opkit.spec.keys import Axis, KeySpace
from opkit.spec.layouts import LAYOUTS, Layout
from opkit.spec.socs import ASCEND910B, SOCS
from opkit.spec.structs import Field, Struct

HERE = Location(Path("op.toml"))


@pytest.mark.parametrize(
    "name", ["f16", "fp16", "half", "float16", "DT_FLOAT16", "F16", "Half", " dt_float16 "]
)
def test_a_dtype_has_many_spellings(name):
    assert DTYPES.parse(name) is DType.f16


def test_short_names_are_not_numpys():
    assert (DTYPES.parse("i8").numpy, DTYPES.parse("f16").numpy) == (np.int8, np.float16)
    assert DTYPES.parse("DT_FLOAT") is DType.f32


def test_layouts_and_socs_have_many_spellings():
    assert {LAYOUTS.parse(name) for name in ("nz", "FORMAT_FRACTAL_NZ", "Fractal_NZ")} == {
        Layout.FRACTAL_NZ
    }
    assert {SOCS.parse(name) for name in ("Ascend910B", "910b", "Ascend910B1")} == {ASCEND910B}


def test_an_unknown_name_gets_the_nearest_short_ones():
    with pytest.raises(InputError, match="unknown dtype 'flaot16'; did you mean f16"):
        DTYPES.parse("flaot16")


def test_two_opaque_bytes_are_bf16():
    assert from_numpy(np.dtype("V2")) is DType.bf16
    assert from_numpy(np.dtype([("a", "u2")])) is None


@pytest.mark.parametrize(("values", "key"), [((9, 4, 0), 32), ((1, 4, 1), 97), ((4, 8, 1), 116)])
def test_a_uint_axis_stores_the_position_of_its_value(values, key):
    """Keys that the vendor's encoder gives for these declarations."""
    space = KeySpace(
        (
            Axis("mode", "uint", (9, 1, 2, 3, 4), 4, HERE),
            Axis("bytes", "uint", (1, 2, 4, 8), 2, HERE),
            Axis("address", "uint", (0, 1), 1, HERE),
        )
    )
    assert space.encode(dict(zip(("mode", "bytes", "address"), values, strict=True))) == key


def test_dtype_layout_and_bool_axes_store_their_codes():
    space = KeySpace(
        (
            Axis("dtype", "dtype", (DType.bf16, DType.f32), 8, HERE),
            Axis("layout", "layout", (Layout.FRACTAL_NZ,), 8, HERE),
            Axis("flag", "bool", (True, False), 1, HERE),
        )
    )
    axes = {"dtype": DType.bf16, "layout": Layout.FRACTAL_NZ, "flag": True}
    assert space.encode(axes) == 27 | 29 << 8 | 1 << 16


def _struct(types):
    return Struct("S", tuple(Field(f"f{i}", *each) for i, each in enumerate(types)), HERE)


def _ctype(type_):
    if isinstance(type_, DType):
        return np.ctypeslib.as_ctypes_type(type_.numpy)
    fields = [(f.name, _ctype(f.type) * (f.length or 1)) for f in type_.fields]
    return type("S", (ctypes.Structure,), {"_fields_": fields})


def _structs(inner):
    return st.lists(st.tuples(inner, st.none() | st.integers(1, 5)), min_size=1, max_size=5).map(
        _struct
    )


scalars = st.sampled_from([DType.bool, DType.u16, DType.f32, DType.i64])


@given(_structs(scalars | _structs(scalars)))
def test_structs_have_the_layout_that_c_gives_them(struct):
    oracle = _ctype(struct)
    assert struct.size == ctypes.sizeof(oracle)
    assert list(struct.offsets) == [getattr(oracle, field.name).offset for field in struct.fields]


SLOW_IMPORTS = (
    *("typer", "rich", "rich.progress", "rich.syntax", "numpy", "numpy.random", "ml_dtypes"),
    *("greenlet", "jinja2", "tree_sitter", "pathspec", "platformdirs", "pytest", "onnx"),
    *("multiprocessing", "concurrent.futures", "logging", "importlib.metadata", "csv", "pdb"),
    *("opkit.spec", "opkit.rules", "opkit.compute", "opkit.portable.checker", "opkit.lang"),
    *("opkit.testing.suite", "opkit.testing.vendor", "opkit.testing.values.saved"),
    *("opkit.ascendc", "opkit.emit", "opkit.graph", "opkit.scaffold", "opkit.readers.cann.reader"),
    *("opkit.readers.mindspore.model", "opkit.readers.mindspore.chains"),
)
CHECKING = "typer rich opkit.spec opkit.rules"
LAUNCHING = "numpy opkit.spec opkit.lang"
TESTING = f"{LAUNCHING} typer rich numpy.random opkit.testing.suite"
ONE_CALL = "x = numpy.ones(9, 'float16'); opkit.load('add3')(x, x, const_bias=1)"


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("--help", "typer"),
        ("check softmax", f"{CHECKING} opkit.portable.checker"),
        ("check add3", f"{CHECKING} opkit.portable.checker opkit.compute"),
        ("test add3 --dtype f16 -k scalar", f"{TESTING} opkit.compute platformdirs"),
        ("tile softmax --input x=f16:3,5", TESTING),
        (None, f"{LAUNCHING} opkit.compute"),
    ],
    ids=["help", "check", "check a formula", "test", "tile", "load"],
)
def test_commands_do_not_import_what_they_do_not_need(command, needed):
    """Of those that are slow to import, or that are large parts of opkit."""
    words = (
        ["-m", "opkit", *command.split()] if command else ["-c", f"import numpy, opkit; {ONE_CALL}"]
    )
    arguments = [sys.executable, "-X", "importtime", *words]
    trace = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert imported.intersection(SLOW_IMPORTS) == set(needed.split())


@pytest.mark.parametrize("name", ["ascend310p", "Ascend310P3", "310b", "ascend910"])
def test_a_real_soc_without_a_model_is_not_called_unknown(name):
    assert SOCS.get(name) is None
    with pytest.raises(InputError, match=f"no model of the SoC {name}; choose from ascend910b"):
        SOCS.parse(name)
