"""What a command is to look at, and which of its findings are to be shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from os.path import isdir, realpath
from pathlib import Path

from opkit.readers.discovery import Source, at, find
from opkit.rules.checking.comments import Comments
from opkit.rules.checking.settings import SettingsFiles, rules_in
from opkit.rules.verdict import Checked, Verdict
from opkit.spec.errors import InputError
from opkit.spec.findings import Finding
from opkit.spec.words import counted, listing


class Scope:
    """Raises InputError for a bad option or setting, or if no operator is left.

    With `changed`, the targets are files from a commit and not a person's choice: those that no
    operator owns, or that the settings leave out, are passed over.
    """

    def __init__(
        self,
        targets: Sequence[str],
        select: Sequence[str] = (),
        ignore: Sequence[str] = (),
        changed: bool = False,
    ) -> None:
        self._select = rules_in(select) if select else None
        self._ignore = rules_in(ignore)
        self._settings, self._comments = SettingsFiles(), Comments()
        self.searched: list[Path] = []
        """The folders that were gone through."""
        wanted: dict[Source, bool] = {}
        for target in targets if changed else targets or ["."]:
            path = Path(realpath(target))
            self.searched += [path] if isdir(path) else []  # noqa: PTH112
            for source in at(path) if changed else find([target]):
                settings = self._settings.for_path(source.path)
                is_inside = path in source.path.parents and not settings.excludes(path)
                named = not changed and not is_inside
                wanted[source] = named or wanted.get(source) or not settings.leaves_out(source.path)
        self.sources = [source for source in wanted if wanted[source]]
        self.excluded = len(wanted) - len(self.sources)
        if not self.sources and not changed:
            found = counted(self.excluded, "operator")
            raise InputError(f"the settings leave out the {found} found; name one to override them")
        files = (self._settings.for_path(source.path) for source in self.sources)
        if select or ignore or any(each.select is not None or each.ignore for each in files):
            self._refuse_no_rule()

    def _refuse_no_rule(self) -> None:
        from opkit.rules.catalogue import RULES

        static = [name for name, rule in RULES.items() if "check" in rule.stage]
        if self._select and self._select.isdisjoint(static):
            raise InputError(f"only a launch reports {listing(sorted(self._select))}")
        paths = [source.path for source in self.sources]
        if paths and not any(self.selects(rule, path) for path in paths for rule in static):
            raise InputError("no rule is left to check; `opkit explain` lists them")

    def selects(self, rule: str, operator: Path) -> bool:
        """--select replaces both lists of the settings, and --ignore adds to them."""
        settings = self._settings.for_path(operator)
        if rule in self._ignore:
            return False
        if self._select is not None:
            return rule in self._select
        return rule not in settings.ignore and (settings.select is None or rule in settings.select)

    def sift(self, operators: Sequence[Checked]) -> Verdict:
        hidden: Counter[str] = Counter()
        kept = []
        for operator in operators:
            reasons = [self._why_hidden(finding, operator.path) for finding in operator.findings]
            hidden.update(filter(None, reasons))
            left = (f for f, reason in zip(operator.findings, reasons, strict=True) if not reason)
            kept.append(operator._replace(findings=tuple(map(self._comments.annotated, left))))
        return Verdict(kept, hidden, excluded=self.excluded)

    def _why_hidden(self, finding: Finding, operator: Path) -> str | None:
        settings, file = self._settings.for_path(operator), finding.location.file
        if not self.selects(finding.rule, operator):
            return "rule"
        if settings.excludes(file) and not settings.excludes(operator):
            return "path"
        if settings.ignores_at(finding.rule, file) or settings.ignores_at(finding.rule, operator):
            return "path"
        return "comment" if self._comments.silence(finding) else None
