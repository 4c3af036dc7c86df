"""Rules on a CANN operator's SoCs: their names in each file, and the dtypes that they lack."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from opkit.rules.registry import Problem, Subject, also
from opkit.spec.findings import Location, Severity
from opkit.spec.operator import Reference
from opkit.spec.socs import RENAMES, SOCS, VENDOR_SOCS
from opkit.spec.words import listing

_OTHER_NAME = RENAMES | {new: old for old, new in RENAMES.items()}


@also("soc-mismatch")
def misnamed_socs(op: Subject) -> Iterator[Problem]:
    spec, registration = op.spec, op.registration
    lists = registration.soc_lists
    known = {soc.name for socs in lists for soc in socs} or VENDOR_SOCS
    listed = [(socs[0].location, "the repository's SoCs") for socs in lists[:1]]
    declared = [(spec.location, f"the OpDef has {listing(spec.socs)}")]

    slips = {soc: _meant(soc, known) for soc in spec.socs if soc not in known}
    for soc, meant in slips.items():
        is_lost = meant is not None and meant not in spec.socs
        yield Problem(
            registration.targets[soc].location,
            f"the OpDef has a config for {soc}, which is not a SoC that can be built",
            f"did you mean {meant}?" if is_lost else "drop it, or add the SoC to the build",
            listed,
            Severity.ERROR if is_lost else Severity.WARNING,
        )
    accounted = {*spec.socs, *slips.values()}

    folders = {section.soc: section.type.location for section in registration.key_sections}
    folders |= {config.soc: Location(config.place.file) for config in registration.binaries}
    for soc, location in folders.items():
        if soc not in accounted:
            meant = _meant(soc, set(spec.socs) - folders.keys())
            message = f"there is a config folder for {soc}, but the OpDef has no such SoC"
            advice = f"rename it to {meant}" if meant else "add the SoC, or delete the folder"
            yield Problem(location, message, advice, declared, Severity.WARNING)

    # Build files often list more SoCs than the OpDef has, so that alone is no fault.
    entries = [Reference(s, e.type.location) for e in registration.build_entries for s in e.socs]
    for words in (registration.cmake_socs, entries, *lists):
        unserved = set(spec.socs) - {word.name for word in words}
        for soc, location in (word for word in words if word.name not in accounted):
            if meant := _meant(soc, unserved):
                message = f"the build settings name {soc}, but the OpDef has {meant}"
                advice = f"write {meant}, or they do not apply to it"
                yield Problem(location, message, advice, declared, Severity.WARNING)
            elif soc not in known:
                message = f"the build settings name {soc}, which is not a SoC that can be built"
                yield Problem(location, message, "drop it", listed, Severity.WARNING)


def _meant(soc: str, candidates: Iterable[str]) -> str | None:
    """The name that a SoC has now, or that a slip was meant to be."""
    from difflib import get_close_matches

    names = sorted(candidates)
    if soc in VENDOR_SOCS:
        return _OTHER_NAME[soc] if _OTHER_NAME.get(soc) in names else None
    spellings = {_OTHER_NAME.get(name, name): name for name in names} | {n: n for n in names}
    close = get_close_matches(soc.lower()[:100], spellings, n=1, cutoff=0.8)
    return spellings[close[0]] if close else None


@also("unsupported-dtype", Severity.NOTE, "build")
def shared_columns(op: Subject) -> Iterator[Problem]:
    for soc in filter(None, map(SOCS.get, op.spec.socs)):
        lacking = {
            type_.dtype: signature.location
            for signature in op.spec.signatures
            if soc.name in signature.socs
            for type_ in signature.types.values()
            if type_.dtype in soc.lacks
        }
        if lacking:
            message = f"{soc} has no {listing(lacking, 'or')}, which its columns include"
            advice = "give it an OpAICoreConfig with lists of its own"
            yield Problem(min(lacking.values()), message, advice)
