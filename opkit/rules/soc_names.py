"""The part of soc-mismatch that compares the SoC names in a CANN operator's files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from opkit.rules.registry import Problem
from opkit.spec.findings import Location, Severity
from opkit.spec.operator import OpSpec, Reference
from opkit.spec.words import listing

if TYPE_CHECKING:
    from opkit.readers.cann.registration.model import Registration

_RENAMES = {"ascend910_95": "ascend950", "mc62cm12a": "mc62"}
_OTHER_NAME = _RENAMES | {new: old for old, new in _RENAMES.items()}
_VENDOR_SOCS = frozenset(
    "ascend031 ascend035 ascend310 ascend310b ascend310p ascend350 ascend610 ascend610lite "
    "ascend910 ascend910b ascend910_55 ascend910_93 kirin9030 kirinx90".split()
).union(_OTHER_NAME)
"""For a project that has no list of its own, and to tell a slip from a chip that it leaves out."""


def misnamed_socs(spec: OpSpec, registration: Registration) -> Iterator[Problem]:
    known = registration.known_socs.keys() or _VENDOR_SOCS
    listed = [(at, "the repository's SoCs") for at in registration.known_socs.values()][-1:]
    declared = [(spec.location, f"the OpDef has {listing(spec.socs)}")]

    meant_elsewhere = set()
    for soc, target in registration.targets.items():
        if soc not in known:
            meant = _meant(soc, known)
            is_lost = meant is not None and meant not in spec.socs
            meant_elsewhere.add(meant)
            yield Problem(
                target.location,
                f"the OpDef has a config for {soc}, which is not a SoC that can be built",
                f"did you mean {meant}?" if is_lost else "drop it, or add the SoC to the build",
                listed,
                Severity.ERROR if is_lost else Severity.WARNING,
            )

    folders = {section.soc: section.type.location for section in registration.key_sections}
    folders |= {config.soc: Location(config.place.file) for config in registration.binaries}
    for soc, location in folders.items():
        if soc not in spec.socs and soc not in meant_elsewhere:
            meant = _meant(soc, set(spec.socs) - folders.keys())
            yield Problem(
                location,
                f"there is a config folder for {soc}, but the OpDef has no such SoC",
                f"rename it to {meant}"
                if meant
                else "add the SoC to the OpDef, or delete the folder",
                declared,
                Severity.WARNING,
            )

    entries = [
        Reference(soc, e.type.location) for e in registration.build_entries for soc in e.socs
    ]
    for words in (registration.cmake_socs, entries):
        unserved = set(spec.socs) - {word.name for word in words}
        for soc, location in dict.fromkeys(words):
            # Build files often list more SoCs than the OpDef has, so that alone is no fault.
            if soc in spec.socs or soc in meant_elsewhere:
                continue
            if soc not in known or _OTHER_NAME.get(soc) in unserved:
                meant = _meant(soc, unserved)
                fault = (
                    f"but the OpDef has {meant}"
                    if meant
                    else "which is not a SoC that can be built"
                )
                yield Problem(
                    location,
                    f"the build settings name {soc}, {fault}",
                    f"write {meant}, or they do not apply to it" if meant else "drop it",
                    declared if meant else listed,
                    Severity.WARNING,
                )


def _meant(soc: str, candidates: Iterable[str]) -> str | None:
    """The name that a SoC has now, or that a slip was meant to be."""
    from difflib import get_close_matches

    names = sorted(candidates)
    if soc in _VENDOR_SOCS:
        return _OTHER_NAME[soc] if _OTHER_NAME.get(soc) in names else None
    close = get_close_matches(
        soc.lower()[:100], [*names, *filter(None, map(_OTHER_NAME.get, names))], 1, 0.8
    )
    return next((name if name in names else _OTHER_NAME[name] for name in close), None)
