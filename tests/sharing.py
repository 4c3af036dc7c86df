"""What is made once for a whole session, whichever of its workers asks first."""

import os
from contextlib import contextmanager, suppress

import pytest

from tests.editing import write


def _for_all_workers(basetemp):
    return basetemp.parent if "PYTEST_XDIST_WORKER" in os.environ else basetemp


def share_the_cache(tmp_path_factory, monkeypatch):
    """What was compiled for one test serves the whole session."""
    _use_cache(tmp_path_factory.getbasetemp(), monkeypatch)


@contextmanager
def shared_cache(folder):
    """The same, for a wider fixture than a test's. `folder` is one that pytest made."""
    with pytest.MonkeyPatch.context() as patch:
        _use_cache(folder.parent, patch)
        yield


def _use_cache(basetemp, monkeypatch):
    monkeypatch.setenv("OPKIT_CACHE_DIR", str(_for_all_workers(basetemp) / "shared cache"))


def written_once(tmp_path_factory, name, files):
    """The cache goes by a source's path, so sources that many tests compile have only one."""
    root = _for_all_workers(tmp_path_factory.getbasetemp()) / f"{name} sources"
    if not root.exists():
        draft = write(tmp_path_factory.mktemp("draft"), files)
        with suppress(OSError):  # another worker was first
            draft.rename(root)
    return root
