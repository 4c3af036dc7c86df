"""The main job from a built wheel, away from the checkout."""

import os
import site
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.conftest import ROOT


def test_the_wheel_holds_everything_that_the_main_job_needs(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        assert {name.partition("/")[0].partition("-")[0] for name in wheel.namelist()} == {"opkit"}
        wheel.extractall("installed")
    Path("empty").mkdir()
    # -S leaves out the hook of the editable install, and the dependencies come back by path.
    path = os.pathsep.join([str(tmp_path / "installed"), *site.getsitepackages()])
    commands = ("new reverse_sequence", "new mine --template movement", "check", "build")
    for command in (*commands, "test --dtype f16 -k by_hand", "test add3 -k scalar"):
        subprocess.run(
            [sys.executable, "-S", "-m", "opkit", *command.split()],
            cwd="empty",
            env=os.environ | {"PYTHONPATH": path},
            check=True,
            capture_output=True,
        )
    assert Path("empty/build/reverse_sequence.dispatch.json").is_file()
