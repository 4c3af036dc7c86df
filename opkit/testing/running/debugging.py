"""`--pdb`: running a failed case again, and stopping in the kernel at its finding."""

from __future__ import annotations

import pdb
import sys
from traceback import walk_stack, walk_tb
from types import TracebackType

from opkit.device.footprints import first_shared, run
from opkit.device.journal import Observer, located
from opkit.device.memory import Region
from opkit.device.traffic import Access
from opkit.spec.findings import Finding


class Debugger(Observer):
    """A mismatch or a race is known only after the launch, so it stops at the access to blame."""

    def __init__(self, finding: Finding) -> None:
        self._finding = finding
        self.stopped = False

    def found(self, finding: Finding) -> None:
        if (finding.rule, finding.location) == (self._finding.rule, self._finding.location):
            self._stop_in_kernel()

    def accessed(self, region: Region, access: Access) -> None:
        finding = self._finding
        if finding.rule not in ("mismatch", "core-race", "uninitialised-read", "output-unwritten"):
            return
        if finding.byte_range and (access.core, located(access.site)) == (
            finding.core,
            finding.location,
        ):
            start, stop = finding.byte_range
            start -= finding.rule == "output-unwritten"  # the write that ends just short of the gap
            if first_shared(access.footprint, access.start, run(stop - start), start):
                self._stop_in_kernel()

    def raised(self, error: Exception) -> None:
        traceback, file = (
            getattr(error.__cause__, "__traceback__", None),
            str(self._finding.location.file),
        )
        # End the traceback at the operator's own frame, and not somewhere inside opkit.
        frames = list(walk_tb(traceback))
        while frames and frames[-1][0].f_code.co_filename != file:
            frames.pop()
        trimmed = None
        for frame, line in reversed(frames):
            trimmed = TracebackType(trimmed, frame, frame.f_lasti, line)
        if trimmed and not self.stopped:
            self.stopped = True
            pdb.post_mortem(trimmed)

    def _stop_in_kernel(self) -> None:
        place = str(self._finding.location.file), self._finding.location.line
        for frame, line in walk_stack(sys._getframe()):
            if (frame.f_code.co_filename, line) == place and not self.stopped:
                self.stopped = True
                debugger = pdb.Pdb()
                debugger.reset()
                debugger.interaction(frame, None)
