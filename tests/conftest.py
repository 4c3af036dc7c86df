import gc
import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from opkit.cli import app
from opkit.readers.discovery import library
from opkit.scaffold import create
from opkit.system import pool
from tests.add3_kernel import KERNEL, TILING, VARIANT
from tests.editing import edit, write

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """What collection made lasts for the session, so the collector need not go through it again."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.fixture(autouse=True)
def _private_surroundings(tmp_path, tmp_path_factory, monkeypatch):
    """Each test has an empty working folder, a cache of its own and an 80-column terminal."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "OPKIT_CACHE_DIR", str(tmp_path_factory.getbasetemp() / f"{tmp_path.name}-cache")
    )
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(pool, "useful_workers", lambda: 1)  # other tests have the other cores
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Runs `opkit ARGS...` in this process. An exception that escapes fails the test."""

    def run(*args):
        result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
        return Done(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def new(tmp_path):
    """Writes a package under ./ops, and gives its folder. By default it has a kernel to edit."""

    def scaffold(name="my_op", template=None):
        template = template or (None if name in library() else "elementwise")
        return create(name, tmp_path / "ops", template).folder

    return scaffold


@pytest.fixture
def add3(new):
    """The folder of a copy of add3 that has its own tiling and kernel, and does not broadcast."""
    folder = new("add3")
    (folder / "compute.py").unlink()
    edit(folder / "test_add3.py", "do not broadcast", "x2 has")
    manifest = (folder / "op.toml").read_text().replace('"bf16", ', "") + VARIANT
    return write(folder, {"op.toml": manifest, "tiling.py": TILING, "kernel.py": KERNEL})


@pytest.fixture
def snapshot():
    """Compares text with a checked-in file, whose path starts from the repository's root."""

    def compare(name, text):
        file = ROOT / name
        if os.environ.get("UPDATE_SNAPSHOTS"):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        assert text == file.read_text(encoding="utf-8"), "if the change is right, run `make docs`"

    return compare
