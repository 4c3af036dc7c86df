"""A translation unit: a file with all that it includes, preprocessed for one target.

Some macros get their value only in the build, such as a tensor's dtype. An `#if` on one of these
is left undecided: the code of all its arms is kept, each under a `Guard`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann.cpp.brackets import call_at, calls, words
from opkit.readers.cann.cpp.expressions import Expression, evaluate, expression
from opkit.readers.cann.cpp.includes import Includes, may_be_installed
from opkit.readers.cann.cpp.macros import ExpansionError, Macro, expand
from opkit.readers.cann.cpp.source import Directive, Source, Text
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Location

_MAX_NESTING = 100
_MAX_WRAPPERS = 1000
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_INCLUDED = re.compile(r'"([^"]+)"|<([^>]+\.h\w*)>')
_VALUE = re.compile(r"[\w:]+")
_ARMS = frozenset({"if", "ifdef", "ifndef", "elif", "else"})


class Platform(NamedTuple):
    """What the compiler and the build define."""

    macros: Mapping[str, Macro]
    undecided: re.Pattern[str]
    """The names that they may define too."""
    aliases: Mapping[str, str] = {}
    """Spellings in conditions that stand for others."""


HOST = Platform({}, re.compile(r"(?!)"))
"""Host code is compiled with none of the kernel compiler's macros."""


class Guard(NamedTuple):
    """An arm of an undecided `#if`."""

    first: int
    last: int
    """Lines."""
    chain: int
    """The first line of the earliest undecided arm of its `#if`."""
    test: Expression
    """What its own directive tests."""
    written: str


class Use(NamedTuple):
    """A call, with its macros expanded."""

    arguments: list[str]
    location: Location


@dataclass
class _Chain:
    """An `#if` that is still open."""

    is_settled: bool
    """Whether no later arm can be compiled."""
    is_dead: bool = False
    """Whether it lies in code that is not compiled."""
    first_undecided: int = 0
    arm: Directive | None = None
    is_active: bool = False
    guard: Guard | None = None


class Unit:
    """Raises ExpansionError, here and in its methods, if macros grow without end."""

    def __init__(self, path: Path, includes: Includes, platform: Platform) -> None:
        self.path = path
        self.texts: list[Text] = []
        """Each file once, and after those that it includes."""
        self.guards: dict[Path, list[Guard]] = {}
        self.packings: dict[Path, list[Directive]] = {}
        self.macros = dict(platform.macros)
        """Every macro that was ever defined, since code is expanded after the whole is read."""
        self.varying: set[str] = set()
        """The macros that undecided arms define in different ways."""
        self.missing: dict[str, Path] = {}
        """Includes that are not in the tree, and the file that has each."""
        self.findings: list[Finding] = []
        self.platform = platform
        self._includes = includes
        self._certain = dict(platform.macros)
        """Those that are defined at this point, whichever arms are compiled."""
        self._doubtful: set[str] = set()
        self._seen: set[Path] = set()
        self._read(path, False, 0)

    @cached_property
    def lost(self) -> dict[str, Path]:
        """The missing includes that are not the toolkit's."""
        return {name: file for name, file in self.missing.items() if not may_be_installed(name)}

    @property
    def is_whole(self) -> bool:
        """Whether all its files were read, apart from the toolkit's."""
        return not self.lost and not self.findings

    def expand(self, code: str) -> str:
        """A macro that stands for one of several values is left as it is."""
        return expand(code, self._expandable)

    @cached_property
    def _expandable(self) -> dict[str, Macro]:
        return {
            name: macro
            for name, macro in self.macros.items()
            if name not in self.varying or not _VALUE.fullmatch(macro.body)
        }

    def invocations(self, name: str) -> Iterator[tuple[str, Location]]:
        """The expanded text of each call of a name, or of a macro that leads to one."""
        names = [name]
        for each in names:
            if len(names) > _MAX_WRAPPERS:
                raise ExpansionError(f"more than {_MAX_WRAPPERS} macros lead to {name}")
            names += (
                m.name for m in self.macros.values() if each in m.body and m.name not in names
            )
        for text in self.texts:
            done, present = 0, [each for each in names if text.mentions(each)]
            for match in words(text.code, rf"(?:{'|'.join(present)})\b") if present else ():
                if match.start() >= done:
                    call = call_at(text.code, *match.span())
                    done = call.end if call else match.end()
                    yield self.expand(text.code[match.start() : done]), text.location(match.start())

    def uses(self, name: str) -> Iterator[Use]:
        for code, (file, line) in self.invocations(name):
            for call in calls(code, name):
                yield Use(call.arguments, Location(file, line + code.count("\n", 0, call.start)))

    def _read(self, path: Path, in_doubt: bool, depth: int) -> None:
        if path in self._seen:
            return
        if depth > _MAX_NESTING:
            raise ExpansionError(f"includes are nested more than {_MAX_NESTING} deep")
        self._seen.add(path)
        try:
            source = self._includes.tree.derived(path, Source)
        except KernelError as error:
            self.findings += error.findings
            return
        chains: list[_Chain] = []
        dropped: list[tuple[int, int]] = []
        for directive in source.directives:
            kind = directive.kind
            is_active = not chains or chains[-1].is_active
            if kind.startswith("if"):
                chains.append(_Chain(is_settled=not is_active, is_dead=not is_active))
                self._open_arm(chains[-1], directive)
            elif chains and (kind in _ARMS or kind == "endif"):
                self._close_arm(chains[-1], directive, source, dropped)
                if kind == "endif":
                    chains.pop()
                else:
                    self._open_arm(chains[-1], directive)
            elif is_active:
                doubt = in_doubt or any(chain.guard for chain in chains)
                self._obey(directive, source, doubt, depth)
        self.texts.append(source.without(tuple(dropped)))

    def _obey(self, directive: Directive, source: Source, in_doubt: bool, depth: int) -> None:
        kind, argument, _, _, macro = directive
        if macro:
            if in_doubt and self.macros.get(macro.name, macro) != macro:
                self.varying.add(macro.name)
            self.macros[macro.name] = macro
            if not in_doubt:
                self._certain[macro.name] = macro
            elif self._certain.get(macro.name) != macro:
                self._certain.pop(macro.name, None)
                self._doubtful.add(macro.name)
        elif kind == "undef":
            self._certain.pop(argument, None)
            (self._doubtful.add if in_doubt else self._doubtful.discard)(argument)
        elif kind == "pragma" and argument.startswith("pack"):
            self.packings.setdefault(source.path, []).append(directive)
        elif kind == "include" and (match := _INCLUDED.match(argument)):
            if found := self._includes.find(match[1] or match[2], source.folder):
                self._read(found, in_doubt, depth + 1)
            else:
                self.missing[match[1] or match[2]] = source.path

    def _open_arm(self, chain: _Chain, directive: Directive) -> None:
        chain.arm, chain.guard, chain.is_active = directive, None, False
        if chain.is_settled:
            return
        test = self._test(directive)
        value = evaluate(test, lambda _: None)
        chain.is_active, chain.is_settled = value != 0, bool(value)
        if chain.is_active and (value is None or chain.first_undecided):
            chain.first_undecided = chain.first_undecided or directive.line
            chain.guard = Guard(directive.line, 0, chain.first_undecided, test, directive.argument)

    def _close_arm(
        self, chain: _Chain, end: Directive, source: Source, dropped: list[tuple[int, int]]
    ) -> None:
        assert chain.arm is not None
        span = (chain.arm.offset, end.offset)
        if chain.guard:
            self.guards.setdefault(source.path, []).append(chain.guard._replace(last=end.line))
            # Arms that each open the same block cannot all be kept.
            if source.code.count("{", *span) != source.code.count("}", *span):
                chain.is_settled = True
        elif not chain.is_active and not chain.is_dead:
            dropped.append(span)

    def _test(self, directive: Directive) -> Expression:
        kind, argument = directive.kind, directive.argument
        if kind == "else":
            return 1
        if kind in ("ifdef", "ifndef"):
            state = self._is_defined(argument)
            return None if state is None else int(state == (kind == "ifdef"))

        def decided(match: re.Match[str]) -> str:
            state = self._is_defined(match[1] or match[2])
            return "__undecided" if state is None else str(int(state))

        argument = _DEFINED.sub(decided, argument)
        for old, new in self.platform.aliases.items():
            argument = argument.replace(old, new)
        return expression(expand(argument, self._certain))

    def _is_defined(self, name: str) -> bool | None:
        if name in self._certain:
            return True
        return None if name in self._doubtful or self.platform.undecided.fullmatch(name) else False
