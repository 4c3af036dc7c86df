"""Collecting an operator's cases. `opkit test` and the pytest plugin both get them here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opkit.runtime.calls import choose_soc
from opkit.runtime.package import Package
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import Finding, Location, Related
from opkit.spec.operator import Signature
from opkit.spec.socs import SOCS, Soc
from opkit.spec.words import listing
from opkit.testing.cases import Case


@dataclass(frozen=True)
class Options:
    dtypes: frozenset[DType] = frozenset()
    soc: str | None = None
    keyword: str = ""
    seed: int = 0
    timeout: float | None = None

    @classmethod
    def parse(
        cls, dtypes: Sequence[str], soc: str | None, keyword: str, seed: int, timeout: float | None
    ) -> Options:
        """From the command line, where each of `dtypes` may be a list with commas."""
        if seed < 0 or not (timeout is None or timeout > 0):
            raise InputError("the seed cannot be negative, and the timeout must be more than 0")
        names = (name for given in dtypes for name in given.split(","))
        chip = None if soc is None else SOCS.parse(soc).name
        return cls(frozenset(map(DTYPES.parse, names)), chip, keyword, seed, timeout)


class Trial(NamedTuple):
    """A case with one signature."""

    package: Package
    case: Case
    soc: Soc
    signature: Signature
    id: str


def case_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("test_*.py") if file.is_file())


def read_cases(package: Package, files: Sequence[Path]) -> list[Case]:
    """The CASES of some test files. Raises KernelError if they are broken."""
    cases: dict[str, Case] = {}
    for file in files:
        listed = getattr(package.module(file.name), "CASES", [])
        if not isinstance(listed, list | tuple) or not all(isinstance(c, Case) for c in listed):
            raise KernelError(
                Finding("invalid-case", Location(file), "CASES must be a list of Case")
            )
        for case in listed:
            if (first := cases.setdefault(case.name, case)) is not case:
                related = (Related(first.location, "the other is here"),)
                message = f"two cases are named {case.name}"
                raise KernelError(Finding("invalid-case", case.location, message, related))
            if absent := case.dtypes.difference(package.spec.dtypes):
                message = (
                    f"the case is for {listing(sorted(map(str, absent)))}, which no signature has"
                )
                raise KernelError(Finding("invalid-case", case.location, message))
    return list(cases.values())


def trials(package: Package, cases: Sequence[Case], options: Options) -> Iterator[Trial]:
    spec = package.spec
    if options.soc and options.soc not in spec.socs:
        return
    soc = choose_soc(spec, options.soc)
    labels = _labels([signature for signature in spec.signatures if soc.name in signature.socs])
    for case in cases:
        for label, signature in labels.items():
            if all(signature.dtype in dtypes for dtypes in (case.dtypes, options.dtypes) if dtypes):
                yield Trial(package, case, soc, signature, f"{case.name}-{label}")


def _labels(signatures: Sequence[Signature]) -> dict[str, Signature]:
    """Name each signature by the types of as few tensors as tell them all apart: `f16-i32`."""
    rows = [[str(type_) for type_ in signature.types.values()] for signature in signatures]
    labels = [row[0] for row in rows]
    for column in list(zip(*rows, strict=True))[1:]:
        longer = [f"{label}-{type_}" for label, type_ in zip(labels, column, strict=True)]
        if len(set(longer)) > len(set(labels)):
            labels = longer
    return dict(zip(labels, signatures, strict=True))
