"""The rules and paths that a repository wants checked, from opkit.toml or pyproject.toml."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from os.path import lexists
from pathlib import Path
from typing import NamedTuple

from opkit.readers.toml import Value
from opkit.readers.tree import read_bytes
from opkit.spec.errors import InputError, KernelError
from opkit.spec.names import Names

Patterns = Callable[[str], bool]
_FIELDS = ("select", "ignore", "include", "exclude", "per-path-ignores")
_OUR_TABLE = re.compile(rb"""^[ \t\[]*(?:tool[ \t."']+)?opkit\b""", re.MULTILINE)


class Settings(NamedTuple):
    folder: Path = Path()
    """Where patterns start from."""
    select: frozenset[str] | None = None
    ignore: frozenset[str] = frozenset()
    include: Patterns | None = None
    exclude: Patterns | None = None
    per_path: tuple[tuple[Patterns, frozenset[str]], ...] = ()

    def excludes(self, path: Path) -> bool:
        return self.exclude is not None and self._matches(self.exclude, path)

    def leaves_out(self, operator: Path) -> bool:
        included = self.include is None or self._matches(self.include, operator)
        return self.excludes(operator) or not included

    def ignores_at(self, rule: str, path: Path) -> bool:
        return any(rule in rules and self._matches(where, path) for where, rules in self.per_path)

    def _matches(self, patterns: Patterns, path: Path) -> bool:
        if path == self.folder or not path.is_relative_to(self.folder):
            return False
        return patterns(path.relative_to(self.folder).as_posix() + "/" * path.is_dir())


class SettingsFiles:
    """An operator follows the nearest file at or above it, wherever opkit is run from."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, Settings] = {}

    def for_path(self, path: Path) -> Settings:
        """Raises InputError if the file is wrong."""
        if path not in self._by_folder:
            own = _load(path)
            if own is None and (path.parent == path or lexists(path / ".git")):
                own = Settings()
            self._by_folder[path] = own or self.for_path(path.parent)
        return self._by_folder[path]


@cache
def rule_names() -> Names[str]:
    from opkit.rules.catalogue import RULES

    return Names("rule", {name: [name.replace("-", "_")] for name in RULES})


def rules_in(options: Iterable[str]) -> frozenset[str]:
    """The rules that some options name, each perhaps several with commas between."""
    words = (word for text in options for word in re.findall(r"[^\s,]+", text))
    return frozenset(rule_names().parse(word) for word in words)


def _load(folder: Path) -> Settings | None:
    own, shared = folder / "opkit.toml", folder / "pyproject.toml"
    try:
        if own.is_file():
            document = Value.load(own)
            return _parse(folder, document["tool"]["opkit"] if "tool" in document else document)
        # Another tool's mistake in a pyproject.toml that says nothing to opkit is not ours.
        if shared.is_file() and _OUR_TABLE.search(read_bytes(shared).removeprefix(b"\xef\xbb\xbf")):
            tools = Value.load(shared).get("tool", {})
            return _parse(folder, tools["opkit"]) if "opkit" in tools else None
    except OSError:
        return None  # a folder above that cannot be entered
    except KernelError as error:
        first = error.findings[0]
        reason = "; ".join(filter(None, (first.message, first.help)))
        raise InputError(f"bad settings: {reason}", first.location) from None
    return None


def _parse(folder: Path, table: Value) -> Settings:
    table.allow(_FIELDS, "setting")
    given = {name: value for name, value in table.fields() if value.raw != []}
    per_path = table.get("per-path-ignores", {}).fields()
    return Settings(
        folder,
        _rules(table["select"]) if "select" in table else None,
        _rules(given["ignore"]) if "ignore" in given else frozenset(),
        _patterns(table["include"]) if "include" in table else None,
        _patterns(given["exclude"]) if "exclude" in given else None,
        tuple((_patterns(rules, key), _rules(rules)) for key, rules in per_path if rules.raw != []),
    )


def _rules(value: Value) -> frozenset[str]:
    return frozenset(item.named(rule_names()) for item in value.one_or_more())


def _patterns(value: Value, key: str | None = None) -> Patterns:
    """The patterns that a value lists, or the one that is its key, in the manner of .gitignore."""
    from pathspec import GitIgnoreSpec

    lines = [item.of(str) for item in value.one_or_more()] if key is None else [key]
    for line in lines:
        if re.search(r"\\[\w*]|\\$|^[A-Za-z]:", line) or line.startswith("../"):
            value.fail(f"`{line}` can match nothing", "start from this file's folder, and use /")
    try:
        return GitIgnoreSpec.from_lines(
            re.sub(r"^(!?)\./", r"\1/", line) for line in lines
        ).match_file
    except (ValueError, re.error) as error:
        value.fail(f"{value.label} has a bad pattern: {error}")
