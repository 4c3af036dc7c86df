import textwrap

import pytest
import tomli

from tests.sharing import share_the_cache

pytest.register_assert_rewrite("tests.round_trips")

MANIFEST = """
format = 1
name = "{name}"
socs = ["ascend910b", "ascend950"]
{rest}
"""


@pytest.fixture
def compiles(tmp_path_factory, monkeypatch):
    share_the_cache(tmp_path_factory, monkeypatch)


@pytest.fixture
def package(tmp_path):
    """Writes a package. Its modules may use all of opkit.lang."""
    from opkit import lang

    def write(manifest, tiling, kernel, name="probe"):
        folder = tmp_path / "ops" / name
        folder.mkdir(parents=True, exist_ok=True)
        imports = (
            f"from typing import Annotated\nfrom opkit.lang import {', '.join(lang.__all__)}\n"
        )
        listed = tomli.loads(textwrap.dedent(manifest))
        parameters = ", ".join(each["name"] for each in listed["inputs"] + listed.get("attrs", []))
        files = {
            "op.toml": MANIFEST.format(name=name, rest=textwrap.dedent(manifest)),
            "tiling.py": imports + textwrap.dedent(tiling),
            "kernel.py": imports + textwrap.dedent(kernel),
            "golden.py": f"def golden({parameters}):\n    return 0\n",
        }
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
        return folder

    return write


@pytest.fixture
def twins(package, tmp_path, compiles):
    """Loads an (op.toml, tiling.py, kernel.py) as a package and as its export."""
    from tests.round_trips import Twins, write_export

    def load(program, name="probe", soc="ascend910b"):
        folder = package(*program, name=name)
        return Twins(folder, write_export(folder, tmp_path / "export" / name), soc)

    return load
