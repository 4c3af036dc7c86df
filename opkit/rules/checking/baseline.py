"""The findings that a repository already had, so that only new ones fail."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from os.path import lexists, normpath, realpath, relpath
from pathlib import Path
from typing import Any, NamedTuple

from opkit.rules.checking.scope import Scope
from opkit.rules.duplicates import DUPLICATE_OPERATOR
from opkit.rules.verdict import Checked, Verdict
from opkit.spec.errors import InputError
from opkit.spec.findings import Location, shown
from opkit.system.files import read_data, replacing, require_format

FORMAT = 1
_MARK = "opkit_baseline"
_UNREAD = "unread"
_LINE_NUMBERS = re.compile(r"(?:(?<=\bline )|(?<=\blines )|(?<=\bcolumn )|(?<=[a-z]:))\d+\b")


class Entry(NamedTuple):
    """A finding without its line. Paths start from the baseline's folder."""

    path: str
    op: str
    file: str
    rule: str
    message: str


class Baseline:
    """Raises InputError if the file is not a baseline. So no other file is ever overwritten."""

    def __init__(self, file: Path, scope: Scope, may_be_missing: bool = False) -> None:
        self.file, self._scope = Path(realpath(file)), scope
        self.entries: Counter[Entry] = Counter()
        folder = self.file.parent
        self._relative: Callable[[Path], str] = cache(lambda p: Path(relpath(p, folder)).as_posix())
        if lexists(self.file) and not (may_be_missing and _is_empty(self.file)):
            self.entries = _load(self.file)
        elif not may_be_missing:
            raise InputError(f"{shown(self.file)} does not exist; --update-baseline writes it")

    def apply(self, verdict: Verdict) -> Verdict:
        """Hide the known findings. If one occurs more often than it did, the last are new."""
        left, operators, accepted = self.entries.copy(), [], set()

        def is_known(entry: Entry) -> bool:
            left[entry] -= 1
            return left[entry] >= 0

        for operator in verdict.operators:
            findings, unread = self._entries_of(operator)
            new = [f for f, e in zip(operator.findings, findings, strict=True) if not is_known(e)]
            accepted |= {u for u, e in zip(operator.unread, unread, strict=True) if is_known(e)}
            operators.append(operator._replace(findings=tuple(new)))
        known = len(verdict.findings) - sum(len(operator.findings) for operator in operators)
        return replace(
            verdict,
            operators=operators,
            hidden=verdict.hidden + Counter(baseline=known),
            accepted=frozenset(accepted),
            mended=self._looked_for(+left, verdict).total(),
        )

    def update(self, verdict: Verdict) -> None:
        """Record this run's findings, and keep the entries of which it can say nothing."""
        found: Counter[Entry] = Counter()
        for operator in verdict.operators:
            for entries in self._entries_of(operator):
                found.update(entries)
        self.entries = found | (self.entries - self._looked_for(self.entries, verdict))
        # An entry to a line keeps diffs and merges small.
        lines = (
            "\n  " + json.dumps({**entry._asdict(), "count": count}, ensure_ascii=False)
            for entry, count in sorted(self.entries.items())
        )
        text = f'{{"{_MARK}": {FORMAT}, "findings": [{",".join(lines)}\n]}}\n'
        with replacing(self.file) as file:
            file.write(text.encode(errors="backslashreplace"))

    def _entries_of(self, operator: Checked) -> tuple[list[Entry], list[Entry]]:
        def entry(file: Path, rule: str, message: str) -> Entry:
            where = self._relative(operator.path), operator.name, self._relative(file)
            return Entry(*where, rule, _LINE_NUMBERS.sub("_", message))

        return (
            [entry(f.location.file, f.rule, f.message) for f in operator.findings],
            [entry(file, _UNREAD, reason) for file, reason in operator.unread],
        )

    def _looked_for(self, entries: Counter[Entry], verdict: Verdict) -> Counter[Entry]:
        """The entries that this run would have met if they still held."""
        folder, searched = self.file.parent, self._scope.searched
        met = {(self._relative(each.path), each.name): each for each in verdict.operators}
        understood = {path for (path, _), operator in met.items() if operator.has_spec}
        saw_all = any(folder.is_relative_to(each) for each in searched)

        def was_looked_for(entry: Entry) -> bool:
            if (operator := met.get((entry.path, entry.op))) is None:
                path = Path(normpath(folder / entry.path))
                is_gone = entry.path in understood or not lexists(path)  # renamed, or deleted
                return is_gone and any(path.is_relative_to(each) for each in searched)
            if not operator.has_spec or operator.met_own_fault:
                return False
            if entry.rule == DUPLICATE_OPERATOR and not saw_all:
                return False
            return entry.rule == _UNREAD or self._scope.selects(entry.rule, operator.path)

        return Counter({entry: n for entry, n in entries.items() if was_looked_for(entry)})


def _is_empty(file: Path) -> bool:
    """As `mktemp` leaves it."""
    return file.is_file() and not file.stat().st_size


def _load(file: Path) -> Counter[Entry]:
    name, advice = shown(file), "mend it, or delete it and run with --update-baseline"
    data = read_data(file) if file.is_file() else b"null"
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        place = Location(file, getattr(error, "lineno", 1))
        reason = getattr(error, "msg", error)
        raise InputError(f"{name} is not valid JSON ({reason}); {advice}", place) from None
    if not isinstance(document, dict) or _MARK not in document:
        raise InputError(f"{name} is not a baseline; name a new file, with --update-baseline")
    require_format(file, document[_MARK], FORMAT)
    if not isinstance(items := document.get("findings"), list):
        raise InputError(f"{name} has no list of findings; {advice}")
    entries: Counter[Entry] = Counter()
    for number, item in enumerate(items, 1):
        if field := _bad_field(item):
            raise InputError(f"finding {number} of {name} has no valid `{field}`; {advice}")
        entries[Entry(*(item[field] for field in Entry._fields))] += item["count"]
    return entries


def _bad_field(item: Any) -> str | None:
    types = dict.fromkeys(Entry._fields, str) | {"count": int}
    given = item if isinstance(item, dict) else {}
    return next((name for name, kind in types.items() if type(given.get(name)) is not kind), None)
