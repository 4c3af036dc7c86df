"""Finding the line of the operator that an instruction comes from."""

from __future__ import annotations

from collections import defaultdict
from sys import _getframe
from types import CodeType
from typing import Any

from opkit.device.core import AiCore
from opkit.device.memory import Site

_LATEST = defaultdict[int, tuple[CodeType | None, Site | None]](lambda: (None, None))
"""The latest call from each offset in bytecode, with its site unless it was within `lang`."""


def here(core: AiCore) -> AiCore:
    """Tell a core which line of the operator's own is running. Each call into `lang` does, once."""
    frame: Any = _getframe(2)
    while True:
        code, site = _LATEST[frame.f_lasti]
        if code is not frame.f_code:  # worth avoiding, since `f_lineno` is a search
            is_own = frame.f_globals.get("__package__") != __package__
            site = (frame.f_code.co_filename, frame.f_lineno) if is_own else None
            _LATEST[frame.f_lasti] = frame.f_code, site
        if site:
            core.site = site
            return core
        frame = frame.f_back
