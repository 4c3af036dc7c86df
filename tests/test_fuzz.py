"""Seeded mutations of valid inputs: each gives a result or a message, and never a crash or a hang.

`FUZZ_ROUNDS=50 pytest tests/test_fuzz.py` tries fifty times as many.
"""

import json
import os
import random
import re
import shutil
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from opkit.cli import arguments
from opkit.readers.cann.cpp.expressions import evaluate, expression
from opkit.readers.discovery import library
from opkit.readers.faults import OWN_FAULT
from opkit.spec.errors import InputError
from opkit.testing.keywords import Keywords
from opkit.testing.vendor.cells import parse_cell
from tests import cann_operator, mindspore_operator
from tests.editing import write

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
_HANG_SECONDS = 20
_TOKEN = re.compile(r"""\s+|"[^"\n]*"|'[^'\n]*'|\d[\w.]*|\w+|.""")
_VALUES = (
    *("0", "1", "-1", "2", "0.5", "1e400", "-1e400", "65537", "9223372036854775808", "9" * 400),
    *("[]", "{}", "()", "[[]]", "[1, 2]", "[0.5]", '["x"]', "true", "True", "null", "None", "nan"),
    *("NaN", '""', '" "', '"x"', '"中 é"', '"a\\nb"', '"\\u0000"', '"\\ud800"', '"../x"', '"$x{"'),
)
_MARKS = (*"()[]{}<>,.:;=*-#\"'\\\n\0é²", "**", "<<", "##", "/*", "(" * 300, "[" * 3000)


def mutated(text, rng):
    """Most changes keep the syntax, so that they reach what lies behind the parser."""
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        tokens = text.splitlines(True) if rng.random() < 0.15 else _TOKEN.findall(text)
        if not (solid := [n for n, token in enumerate(tokens) if token.strip()]):
            break
        values = [n for n in solid if re.match(r"""[\d"'].|\d""", tokens[n])] or solid
        words = [n for n in solid if re.match(r"\w", tokens[n])] or solid
        match rng.randrange(10):
            case 0 | 1 | 2:
                tokens[rng.choice(values)] = rng.choice(_VALUES)
            case 3:
                tokens[rng.choice(words)] = rng.choice(_VALUES)
            case 4 | 5 | 6:
                alike = rng.choice((values, words, words))
                tokens[rng.choice(alike)] = tokens[rng.choice(alike)]
            case 7:
                del tokens[(at := rng.choice(solid)) : at + rng.choice((1, 1, 2, 4))]
            case 8:
                at = rng.choice(solid)
                tokens[at:at] = tokens[at : at + rng.randint(1, 6)] * rng.choice((1, 1, 300))
            case 9:
                tokens.insert(rng.choice(solid), rng.choice(_MARKS))
        text = "".join(tokens)
    return text


@contextmanager
def trying(text, seed):
    def hang(*_):
        pytest.fail("it hangs")

    before = signal.signal(signal.SIGVTALRM, hang)
    signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_SECONDS)
    try:
        yield
    except BaseException:
        print(f"seed {seed}:\n{text}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def fuzz(text, accepts, count):
    assert accepts(text)
    for seed in range(count * ROUNDS):
        with trying(changed := mutated(text, random.Random(seed)), seed):
            accepts(changed)


def parsed_by(parse):
    def accepts(text):
        with suppress(InputError):
            parse(text)
            return True
        return False

    return accepts


@pytest.fixture
def fuzz_file(cli):
    """Runs commands on each mutation of a file, up to the first that refuses it."""

    def run(file, count, *commands):
        def succeeds(command, folder):
            done = cli(*command.replace("OUT", folder).split())
            assert OWN_FAULT not in " ".join(done.out.split()), done.out
            assert done.code == 0 or (done.out + done.err).strip()
            return done.code == 0

        def accepts(text):
            Path(file).write_text(text, encoding="utf-8")
            folder = f".out{next(numbers)}"
            return all(succeeds(command, folder) for command in commands)

        numbers = iter(range(count * ROUNDS + 1))
        fuzz(Path(file).read_text(encoding="utf-8"), accepts, count)

    return run


CHECK = "check --strict --no-cache"
START = "new started --dir OUT --from "
TABLES = """
[mindspore]
fusion_type = "ELEMWISE"
compute_cost = 10
real_input_index = [0]
unknown_shape_formats = [["NCHW", "NCHW"]]
inputs.x = { reshape_type = "NC", index = 0, omit = ["shape"] }
attrs.approximate = { value = "none,tanh", default_value = "none" }

[[onnx.creators]]
domain = "com.example"
node = "Smooth"
since = 2
ranks = [1, 2]
when = { kind = 1 }
values = { approximate = "tanh" }
"""


def test_a_manifest(new, fuzz_file):
    fuzz_file(new("reverse_sequence") / "op.toml", 30, "list", "build --out OUT")


def test_the_mindspore_and_onnx_tables(new, fuzz_file):
    file = new("gelu") / "op.toml"
    file.write_text(file.read_text() + TABLES)
    fuzz_file(file, 30, "build --target mindspore --out OUT", CHECK)


FORMULA = """\
from math import pi, sqrt

from opkit.compute import Tensor, cast, clip, exp, max, mean, require, where
from opkit.lang import f16

POWERS = (1, 2)
STEP = sqrt(2 / pi) + (1 << 3) % 5


def shifted(x, by=0.5):
    return x - max(x, keepdims=True) * by


def compute(x: Tensor, approximate: str) -> Tensor:
    require(approximate != "bad", f"approximate is '{approximate}'")
    total = 0.0
    for power in POWERS:
        total = total + x**power
    for n in range(2):
        total = clip(total, -n, STEP)
    if approximate == "tanh" and x.dtype == f16:
        return cast(exp(shifted(total, by=2)), x.dtype)
    return where((x > 0) & ~(x > 9), total, mean(x, keepdims=True))
"""


def test_a_formula(new, fuzz_file):
    folder = write(new("gelu"), {"compute.py": FORMULA})
    fuzz_file(folder / "compute.py", 30, CHECK)


@pytest.mark.parametrize("file", ["tiling.py", "kernel.py"])
def test_portable_code(new, fuzz_file, file):
    fuzz_file(new(template="reduce") / file, 15, CHECK)


MSOPGEN = {
    "op": "Blend",
    "input_desc": [{"name": "x", "param_type": "dynamic", "format": ["ND"], "type": ["fp16"]}],
    "output_desc": [{"name": "y", "type": "F16_Default"}],
    "attr": [
        {"name": name, "param_type": "optional", "type": type_, "default_value": default}
        for name, type_, default in (
            ("axis", "int", 1),
            ("gain", "float", "0.5"),
            ("word", "string", "a"),
            ("pads", "list_list_int", "[[1, 2]]"),
            ("to", "list_type", ["DT_INT32"]),
        )
    ],
}


def test_an_msopgen_file(fuzz_file):
    Path("spec.json").write_text(json.dumps([MSOPGEN], indent=1))
    fuzz_file("spec.json", 40, f"{START}spec.json", "list OUT")


def test_a_mindspore_file(fuzz_file):
    write(Path(), {mindspore_operator.FILE: mindspore_operator.TEXT})
    fuzz_file(mindspore_operator.FILE, 30, CHECK, START + mindspore_operator.FILE)


MACROS = """\
#define PASTE(a, b) a##b
#define FIELD(type, ...) type __VA_ARGS__;
#if defined(__CCE_AICORE__) && (__CCE_AICORE__ >= 220 || 4 / 2 == 1 << 1)
constexpr int WIDTH = 2 * (3 + 1) % 5;
#elif !defined(PASTE)
#include "soft_cap_tiling_data.h"
#else
constexpr int WIDTH = sizeof(int) > 2 ? 3 : -1;
#endif
enum class Mode : int { A = 1, B };
struct Extra { FIELD(int32_t, PASTE(a, 1)[WIDTH]) };
"""


@pytest.mark.parametrize("name", cann_operator.FILES)
def test_a_cann_operator(fuzz_file, name):
    files = {
        path: text + MACROS * path.endswith("_data.h") for path, text in cann_operator.FILES.items()
    }
    write(Path(), files)
    start = [START + cann_operator.FOLDER, "list OUT"] * name.endswith("_def.cpp")
    fuzz_file(name, 8, CHECK, *start)


def test_a_case_table(fuzz_file):
    """With | between them, cells need no quotes, which would make each one token."""
    Path("cases.csv").write_text(
        "testcase_name|input_shapes|input_dtypes|input_formats|input_ori_shapes|output_shapes|"
        "output_formats|attributes|input_data_ranges|is_enabled|soc_series\n"
        "a|((2, 1, 2, 2, 16), (3,), None)|('float16',)|('NC1HWC0', 'ND', 'ND')|"
        "((2, 3, 2, 2), (3,), None)|((2, 1, 2, 2, 16),)|NC1HWC0||((-1, 1), (0, 2, 1))|True|\n"
        "b|((2, 3), (3,), (3,))|float32|ND||||{'bias': [1, 2, 3]}||1|'-Ascend310P'\n"
    )
    fuzz_file("cases.csv", 25, "test scale --cases cases.csv")


def test_saved_data(cli, fuzz_file):
    cli("test", "add3", "--save", "data", "-k", "by_hand", "--dtype", "f16")
    (manifest,) = Path("data").rglob("manifest.json")
    shutil.copytree("data", "dump")
    fuzz_file(manifest, 25, "compare data dump", "test add3 --replay data")


def test_a_baseline(cli, fuzz_file):
    write(Path(), {"op.py": mindspore_operator.TEXT.replace(".input(1", ".input(2")})
    cli("check", "--baseline", "known.json", "--update-baseline")
    fuzz_file("known.json", 25, f"{CHECK} --baseline known.json")


def test_a_table_cell():
    def parse(text):
        try:
            parse_cell(text)
        except ValueError as error:
            raise InputError(str(error)) from None

    text = "{'a': [(1, -2 ** 3), (4 // 2, 1.5 * 2)], 'b': (np.inf, float('nan'), None)}"
    fuzz(text, parsed_by(parse), 500)


def test_a_cpp_expression():
    text = "(A + 0x10u) * 2 / (3 - 1) % 7 << 1 > 2 && !B ? static_cast<int>(~4) : (size_t)-010"
    fuzz(text, lambda text: evaluate(expression(text), {"A": 1, "B": 0}.get) is not None, 500)


def test_keywords():
    fuzz("odd and not (gen.1 or f16)", parsed_by(lambda text: Keywords(text).may_match("a")), 500)


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (lambda spec, given: arguments.inputs(spec, given, shapes=True), "x=f16:( 4, 8 )"),
        (arguments.inputs, "x=x.npy"),
        (arguments.outputs, "y=4, 8"),
        (arguments.attributes, "perm=[1, 0]"),
    ],
)
def test_arguments(parse, text):
    np.save("x.npy", np.ones(2))
    spec = library()["transpose"].read(code=False).spec
    fuzz(text, parsed_by(lambda text: parse(spec, [text])), 200)
