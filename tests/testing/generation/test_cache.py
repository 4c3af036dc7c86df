"""A search is repeated after any edit that could change its cases, and not after any other."""

import os
from pathlib import Path

import pytest

from opkit.readers.discovery import Source, library
from opkit.spec.dtypes import DType
from opkit.system import records
from opkit.testing import suite as suites
from opkit.testing.generation.fingerprint import fingerprint
from opkit.testing.options import Options
from opkit.testing.suite import Suite
from tests.editing import edit, write

OP_TOML = """
format = 1
name = "op"
type = "Op"
socs = ["ascend910b", "ascend950"]
inputs = [{ name = "x" }]
outputs = [{ name = "y" }]
attrs = [{ name = "axes", type = "list[int]", default = [] }, { name = "mode", type = "str" }]
signatures = [{ x = "f16", y = "f16" }]
variants = [{ tiling = "Tiling", kernel = "run" }]
"""
TILING = """
from opkit.lang import Plan, strategy, struct
from .limits import longest

@struct
class Tiling:
    tile: int

def infer(x, axes, mode):
    return x.shape

@strategy
def whole(host, x, axes, mode):
    return Plan(Tiling(min(x.size, longest())), 1)
"""
FILES = {
    "op.toml": OP_TOML,
    "tiling.py": TILING,
    "limits.py": "LIMIT = 64\ndef longest(spare=0):\n    return LIMIT - spare\n",
    "kernel.py": "from opkit.lang import kernel\n@kernel\ndef run(core, x, y, t):\n    pass\n",
    "golden.py": "def golden(x, axes, mode):\n    return x\n",
    "test_op.py": "from opkit.testing import Case\n"
    "CASES = [Case('a', x=(3, 1), axes=(1, 0), mode='a')]\n",
}


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "op", FILES)


@pytest.fixture
def collect(folder, monkeypatch):
    """Gives the cases of a new run, and whether it searched."""
    searches, generate = [], suites.generate
    monkeypatch.setattr(suites, "generate", lambda *args: searches.append(1) or generate(*args))

    def run(**options):
        searches.clear()
        suite = Suite(Source("package", folder), Options(**{"examples": 2, **options}))
        cases = [trial.case for trial in suite.trials()]
        described = [(c.name, repr(c.sample), c.launches) for c in cases if c.sample]
        essential = [[case.name for case in each.essential] for each in suite.found.values()]
        return (described, essential), bool(searches)

    return run


def entries():
    return list(Path(os.environ["OPKIT_CACHE_DIR"], "cases").iterdir())


def test_an_edit_to_the_kernel_or_the_golden_keeps_the_cases(folder, collect):
    cases, searched = collect()
    assert searched
    edit(folder / "kernel.py", "pass", "print(t)")
    edit(folder / "golden.py", "return x", "return -x")
    assert collect() == (cases, False)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("tiling.py", "min(", "max("),
        ("tiling.py", "tile: int", "length: int"),
        ("tiling.py", "return x.shape", "return x.shape[1:]"),
        ("limits.py", "64", "96"),
        ("limits.py", "spare=0", "spare=8"),
        ("op.toml", "default = []", "default = [0]"),
        ("golden.py", "return x", "return x if mode == 'edge' else -x"),
        ("test_op.py", "x=(3, 1)", "x=(3, 3)"),
        ("test_op.py", "CASES", "from . import limits\nlimits.LIMIT = 32\nCASES"),
    ],
)
def test_an_edit_that_the_search_can_see_repeats_it(file, old, new, folder, collect):
    collect()
    edit(folder / file, old, new)
    assert collect()[1]
    assert len(entries()) == 1


@pytest.mark.parametrize("options", [{"seed": 1}, {"examples": 3}, {"soc": "ascend950"}])
def test_other_options_search_anew(options, collect):
    collect()
    assert collect(**options)[1]


def test_another_opkit_searches_anew(collect, monkeypatch):
    collect()
    monkeypatch.setattr(records, "opkit_digest", lambda: "later")
    assert collect()[1]


@pytest.mark.parametrize(
    "limits",
    [
        "import os\ndef longest():\n    return int(os.environ.get('LIMIT', 64))",
        "def longest():\n    import os\n    return int(os.environ.get('LIMIT', 64))",
        "def longest():\n    return [64 for _ in [1] if open][0]",
        "def longest():\n    return 64 if __file__ else 0",
        "def longest():\n    return print(end='') or 64",
        "class Limit:\n    most = 64\ndef longest():\n    return Limit.most",
        "def longest():\n    return 1 // 0",
    ],
    ids=["import", "late import", "open", "dunder", "print", "class", "a fault"],
)
def test_a_tiling_that_may_depend_on_more_is_searched_each_time(limits, folder, collect):
    write(folder, {"limits.py": limits})
    collect()
    assert collect()[1]


def test_a_damaged_or_unwritable_cache_changes_no_case(collect, monkeypatch):
    first = collect()
    (entry,) = entries()
    whole = entry.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole.replace(b"true", b"false"), b"[1, 2]"):
        entry.write_bytes(damaged)
        assert collect() == first
    monkeypatch.setenv("OPKIT_CACHE_DIR", str(entry))
    assert collect() == first


@pytest.mark.parametrize("name", library())
def test_every_library_operator_can_be_cached(name):
    suite = Suite(library()[name], Options(frozenset({DType.f16})))
    assert fingerprint(suite.package.host_functions)
