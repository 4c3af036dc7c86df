"""Rules on the creators in op.toml's [onnx] table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opkit.readers.discovery import Source, library
from opkit.readers.package import MANIFEST
from opkit.rules.registry import Problem, Subject, explain, rule
from opkit.spec.creators import Creator
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from opkit.spec.findings import Finding, Location, Related
from opkit.spec.operator import OpSpec
from opkit.spec.words import listing, suggest

DUPLICATE_CREATOR = "duplicate-creator"

explain(
    DUPLICATE_CREATOR,
    "check",
    """Two creators take the same ONNX nodes.

    They have one node type, one `when` and one `since`, and share a rank and a dtype, so only the
    order of the files could choose between them. They may be in one package or in two. A creator
    that takes over from one of opkit's own is fine.

    ```diff
    # op.toml
    -onnx.creators = [{ node = "Square" }, { node = "Square" }]
     format = 1
    ```
    """,
)


def operators_for(folder: Path, spec: OpSpec) -> dict[str, Source]:
    """What a package's creators can name: itself, the packages beside it, and the library."""
    beside = (file.parent for file in sorted(folder.parent.glob(f"*/{MANIFEST}")))
    sources = {path.name: Source("package", path) for path in beside}
    return library() | sources | {spec.name: Source("package", folder)}


def _targets(folder: Path, spec: OpSpec) -> Iterator[tuple[Creator, OpSpec]]:
    """Each creator with its operator, if that exists and can be read."""
    for creator in spec.creators:
        if creator.operator == spec.name:
            yield creator, spec
        elif source := operators_for(folder, spec).get(creator.operator):
            if target := source.read(code=False).spec:
                yield creator, target


@rule()
def creator_without_operator(op: Subject) -> Iterator[Problem]:
    """A creator names an operator that does not exist.

    It can name its own package, a package in a folder beside that, or an operator of the library.

    ```diff
    # op.toml
    -onnx.creators = [{ node = "Square", operator = "my_opp" }]
     format = 1
    ```
    """
    for creator in (each for each in op.spec.creators if each.operator != op.spec.name):
        if creator.operator not in (known := operators_for(op.reading.path, op.spec)):
            message = (
                f"the creator for {creator.kind} names {creator.operator}, which is no operator"
            )
            yield Problem(creator.operator_location, message, suggest(creator.operator, known))


@rule()
def creator_attribute(op: Subject) -> Iterator[Problem]:
    """A creator sets an attribute that its operator lacks, or gives one a value of another type.

    The keys of `attrs` and `values` are the operator's names. Those of `when` are the node's.

    ```diff
    # op.toml
    -onnx.creators = [{ node = "Square", attrs = { gain = "alpha" } }]
     format = 1
    ```
    """
    for creator, target in _targets(op.reading.path, op.spec):
        declared = {attribute.name: attribute for attribute in target.attributes}
        for name in (*creator.attributes, *creator.values):
            if name not in declared:
                message = f"{target.name} has no attribute `{name}`"
                yield Problem(creator.location, message, suggest(name, declared))
            elif name in creator.values:
                try:
                    declared[name].convert(creator.values[name])
                except InputError as error:
                    yield Problem(creator.location, str(error))


class Offer(NamedTuple):
    """The nodes that a creator takes."""

    kind: str
    conditions: str
    ranks: frozenset[int]
    dtypes: tuple[DType, ...]
    location: Location


def offers_of(folder: Path, spec: OpSpec) -> Iterator[Offer]:
    for creator, target in _targets(folder, spec):
        conditions = repr((creator.since, sorted(creator.when.items())))
        ranks = frozenset(creator.ranks)
        yield Offer(creator.kind, conditions, ranks, target.dtypes, creator.location)


def find_rivals(packages: Iterable[Sequence[Offer]]) -> Iterator[list[Finding]]:
    """For each package, its creators that clash with an earlier one."""
    earlier: dict[tuple[str, str], list[Offer]] = {}
    for offers in packages:
        found = []
        for offer in offers:
            alike = earlier.setdefault((offer.kind, offer.conditions), [])
            found += [clash for other in alike if (clash := _clash(offer, other))][:1]
            alike.append(offer)
        yield found


def _clash(offer: Offer, other: Offer) -> Finding | None:
    dtypes = [dtype for dtype in offer.dtypes if dtype in other.dtypes]
    if not (dtypes and offer.ranks & other.ranks):
        return None
    message = f"two creators take {offer.kind} in {listing(dtypes)}"
    advice = "drop one, or tell them apart with `when`, `ranks` or `since`"
    related = (Related(other.location, "the other is here"),)
    return Finding(DUPLICATE_CREATOR, offer.location, message, related, advice)
