"""What a test run is asked to do."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from opkit.runtime.guard import require_timeout
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.errors import InputError
from opkit.spec.socs import SOCS

EXAMPLES = 10


@dataclass(frozen=True)
class Options:
    dtypes: frozenset[DType] = frozenset()
    soc: str | None = None
    keyword: str = ""
    seed: int = 0
    timeout: float | None = None
    examples: int = EXAMPLES
    """Generated cases for each strategy, besides the fixed ones. With 0, none is generated."""
    asks_for_examples: bool = False
    """Whether to generate cases even for a CANN operator that has a table."""
    vendor_standard: bool = False
    golden: tuple[Path, str] | None = None
    """A file in the vendor's conventions, and perhaps the name of a function in it."""
    no_golden: bool = False
    table: Path | None = None
    replay: Path | None = None
    save: Path | None = None
    shard: tuple[int, int] = (1, 1)
    jobs: int | None = 1
    """How many processes. With None, as many as the work is worth."""

    def __post_init__(self) -> None:
        if min(self.seed, self.examples) < 0:
            raise InputError("the seed and the number of examples cannot be negative")
        require_timeout(self.timeout)
        if self.asks_for_examples and (self.table or self.replay):
            raise InputError("--cases and --replay generate nothing, so --examples has no use")
        if self.replay and (self.table or self.save or self.golden):
            raise InputError("--replay brings its own cases and golden data, so it goes alone")
        if self.no_golden and (self.golden or self.save or self.replay):
            raise InputError("--no-golden cannot go with --golden, --save or --replay")


def parse_dtypes(given: Iterable[str]) -> frozenset[DType]:
    """Each item may be a list with commas."""
    return frozenset(DTYPES.parse(name) for names in given for name in names.split(","))


def parse_soc(given: str | None) -> str | None:
    return None if given is None else SOCS.parse(given).name


def parse_shard(given: str) -> tuple[int, int]:
    index, _, count = given.strip().partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise InputError(f"--shard takes I/N, with I from 1 to N, and not {given!r}")
    return int(index), int(count)


def parse_golden(given: str | None) -> tuple[Path, str] | None:
    if given is None:
        return None
    file, colon, function = given.rpartition(":")
    if not (colon and function.isidentifier()):
        file, function = given, ""
    if not Path(file).is_file():
        raise InputError(f"{file} is not a file")
    return Path(file).resolve(), function
