"""`opkit build --show-kernel`."""

from collections.abc import Sequence

from opkit.cli.options import Format, report
from opkit.readers.discovery import find
from opkit.report import schedules
from opkit.spec.errors import InputError, KernelError
from opkit.spec.scheduled import FORMULA


def show_kernels(targets: Sequence[str], form: Format) -> None:
    found = []
    for source in find(targets):
        if source.kind == "package" and (source.path / FORMULA).is_file():
            reading = source.read(code=False)
            if not (reading.spec and reading.spec.schedule):
                raise KernelError(*reading.findings)
            found.append((reading.name, reading.spec.schedule))
    if not found:
        raise InputError("--show-kernel is for operators that have a compute.py, and none has")
    report(form, lambda: schedules.document(found), lambda console: schedules.show(console, found))
