"""Rules on keys: whether the host, the registration and the kernels agree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from opkit.dispatch import Entry
from opkit.rules.registry import Problem, Subject, rule
from opkit.rules.shared.plans import certainty, choices, some_keys
from opkit.spec.findings import Location, Severity
from opkit.spec.keys import PLAIN_AXIS, describe
from opkit.spec.words import listing

K = TypeVar("K")
V = TypeVar("V")


def _grouped(pairs: Iterable[tuple[K, V]]) -> Iterable[tuple[K, list[V]]]:
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups.items()


@rule(scope="build")
def tiling_key_unhandled(op: Subject) -> Iterator[Problem]:
    """A selected key has no kernel, or a signature has no key.

    On a device the kernel is not found, or the output is silently never written. In a C++
    operator this is an error where the host is seen to set the key. A key that is only selected,
    declared or given a struct is a warning, since the host may never use it, and a note if the
    selection is in a header that other operators share.

    ```diff
    # op.toml
    -key = [{ axis = "width", from = "size of x" }]
     [[signatures]]
    # op.toml
     [[variants]]
    -when = { width = 2 }
    ```
    """
    orphans = ((e.selected_at[0], e) for e in op.table.entries.values() if not e.variants)
    for place, entries in _grouped(orphans):
        if op.is_package:
            advice = "add a variant for it, or leave it out of `select`"
            yield Problem(place, f"no variant handles {some_keys(entries)}", advice)
        else:
            yield _without_branch(op, place, entries)
    if op.spec.keys.is_plain:
        yield from _undeclared(op)
    for signature in op.spec.signatures if op.table.entries else ():
        if not op.table.entries_for(signature):
            needed = describe(op.spec.fixed_axes(signature))
            message = f"{signature.dtype} needs a key with {needed}, but none is selected"
            related = [(op.spec.keys.selections[0].location, "keys are selected here")]
            yield Problem(signature.location, message, "add the value to the key", related)


def _without_branch(op: Subject, place: Location, entries: list[Entry]) -> Problem:
    keys = {entry.key for entry in entries}
    setters = [
        plan
        for plan in op.code.plans
        if plan.axes
        for _, chosen in choices(op, plan)
        if chosen and all(entry.key in keys for entry in chosen)
    ]
    entry = op.code.kernels.get(op.code.kernel_source.entry.name if op.code.kernel_source else "")
    related = [(entry.location, "the entry is here")] if entry else []
    related += ((plan.location, "the host sets it here") for plan in setters[:1])
    if any(plan.is_certain for plan in setters):
        severity = Severity.ERROR
    elif setters or place.file.is_relative_to(op.reading.path):
        severity = Severity.WARNING
    else:
        severity = Severity.NOTE
    return Problem(
        place,
        f"the kernel has no branch for {some_keys(entries)}, and so computes nothing",
        "add a branch to the entry, or drop the key",
        related,
        severity,
    )


def _undeclared(op: Subject) -> Iterator[Problem]:
    """Plain keys that the host uses and the kernel never names."""
    related = [(op.spec.keys.axes[0].location, "the kernel's keys start here")]
    for plan in op.code.plans:
        for axes, entries in choices(op, plan):
            if axes and not entries:
                message = (
                    f"the host sets key {axes[PLAIN_AXIS]}, but the kernel has no branch for it"
                )
                advice = f"add a branch on TILING_KEY_IS({axes[PLAIN_AXIS]}), or set another key"
                yield Problem(plan.location, message, advice, related, certainty(plan))
    stray = op.code.kernel_source.stray_keys if op.code.kernel_source else {}
    for place, keys in _grouped((place, key) for key, place in stray.items()):
        message = (
            f"a struct is registered for key {listing(keys)}, but the kernel has no branch for it"
        )
        advice = "add the branch, or drop the registration"
        yield Problem(place, message, advice, related, Severity.WARNING)


@rule(scope="build")
def tiling_key_ambiguous(op: Subject) -> Iterator[Problem]:
    """Two variants handle one key, or two selections hold it.

    The vendor's build refuses selections that overlap.

    ```diff
    # op.toml
     kernel = "compute"
    -[[variants]]
    -tiling = "Tiling"
    -kernel = "compute"
    ```
    """
    entries = op.table.entries.values()
    claimed = ((tuple(v.when.location for v in e.variants), e) for e in entries if e.variants[1:])
    selected = ((entry.selected_at, entry) for entry in entries if entry.selected_at[1:])
    for what, pairs in (("variants handle", claimed), ("selections hold", selected)):
        for places, group in _grouped(pairs):
            related = [(place, "and so does this one") for place in places[:-1]]
            message = f"{len(places)} {what} {some_keys(group)}"
            yield Problem(places[-1], message, "narrow one of them", related)


@rule(scope="build")
def tiling_key_unselected(op: Subject) -> Iterator[Problem]:
    """The host returns a key that is not among the selected ones.

    Only selected keys are compiled, and the vendor's release encoder does not check. A variant
    that handles no selected key is a warning.

    ```diff
    # tiling.py
    -from opkit.lang import Key
     from opkit.lang import Host, Plan, Shape, Tensor, split, strategy, struct, tile_length
    # tiling.py
    -    return Plan(tiling, cores, Key(mode="fast"))
    +    return Plan(tiling, cores)
    ```
    """
    space = op.spec.keys
    fix = "give it a variant" if op.is_package else "give it a branch"
    for plan in () if space.is_plain or not (op.is_package or op.table.entries) else op.code.plans:
        if op.is_package and plan.axes is not None and (reason := space.why_not_chosen(plan.axes)):
            related = [(axis.location, "the key is declared here") for axis in space.axes[:1]]
            yield Problem(plan.location, reason, "make Key(...) and op.toml agree", related)
            continue
        for axes, entries in choices(op, plan):
            if not entries:
                yield Problem(
                    plan.location,
                    f"the host returns {describe(axes)}, which no selected key has",
                    f"return a selected key, or select this one and {fix}",
                    [(each.location, "keys are selected here") for each in space.selections[:1]],
                    certainty(plan),
                )
    used = {id(variant) for entry in op.table.entries.values() for variant in entry.variants}
    for variant in op.spec.variants if op.is_package else ():
        if id(variant) not in used:
            message, advice = "this variant handles no selected key", "select its keys, or drop it"
            yield Problem(variant.when.location, message, advice, severity=Severity.WARNING)
