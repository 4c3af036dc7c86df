"""Collecting an operator's cases. `opkit test` and the pytest plugin both get them here."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from opkit.portable.modules import parse
from opkit.portable.stubs import require_written
from opkit.readers.discovery import Source
from opkit.readers.package.files import is_vendor_style
from opkit.runtime.calls import choose_soc, require_runnable
from opkit.runtime.package import Package
from opkit.runtime.protocol import Operator
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError, UnsupportedError
from opkit.spec.findings import Finding, Location, Related
from opkit.spec.operator import Signature
from opkit.spec.scheduled import FORMULA
from opkit.spec.words import listing
from opkit.testing.cases import Case
from opkit.testing.generation import forms
from opkit.testing.generation.cache import SearchCache
from opkit.testing.generation.choice import PREFIX, Generated, generate, vocabulary
from opkit.testing.generation.samples import Sample
from opkit.testing.generation.search import Search
from opkit.testing.keywords import Keywords
from opkit.testing.options import Options
from opkit.testing.values.golden import Golden, Reference

if TYPE_CHECKING:
    from opkit.testing.vendor.tables import Row


class Trial(NamedTuple):
    """A case with one signature. It can be sent to another process."""

    source: Source
    case: Case
    label: str
    """Names the signature, as in `f16-i32`. Empty if the operator has none for the case."""

    @property
    def id(self) -> str:
        return f"{self.case.name}-{self.label}" if self.label else self.case.name


class SearchTask(NamedTuple):
    """One search for cases. It too can be sent to another process."""

    source: Source
    label: str
    brief: bool
    """Whether to leave out the cases around limits, and most examples."""


def case_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("test_*.py") if file.is_file())


def golden_of(package: Package) -> Reference:
    """Its golden.py, in whichever convention that follows."""
    names = [n for n, value in vars(package.golden).items() if not isinstance(value, ModuleSpec)]
    if is_vendor_style(names, package.spec.name):
        from opkit.testing.vendor.plugins import VendorGolden

        return VendorGolden(package, package.folder / "golden.py")
    return Golden(package)


class Suite:
    """An operator's cases, and what they need to run. Raises KernelError if it is broken.

    This one is for a package, and `CannSuite` for Ascend C.
    """

    is_ascendc = False

    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        self.operator = self._load()
        self.spec = spec = self.operator.spec
        supported = options.soc is None or options.soc in spec.socs
        self.soc = choose_soc(spec, options.soc if supported else None)
        ours = [each for each in spec.signatures if supported and self.soc.name in each.socs]
        self.label_tensors, self.signatures = _labelled(ours)
        self.files: dict[str, Path] = {}
        """The test file that lists each named case."""
        self.found: dict[SearchTask, Generated] = {}
        self.shrunk: set[tuple[str, Location]] = set()
        """The faults for which a generated case has been shrunk."""

    def _load(self) -> Operator:
        require_written(self.source.path)
        return Package(self.source, self.options.timeout)

    @property
    def package(self) -> Package:
        assert isinstance(self.operator, Package)
        return self.operator

    def without_saving(self) -> Suite:
        """For running a case again, or a smaller one, which must not replace what was saved."""
        other = copy(self)
        other.options = replace(self.options, save=None)
        return other

    @cached_property
    def reference(self) -> Reference:
        if self.options.golden:
            from opkit.testing.vendor.plugins import VendorGolden

            return VendorGolden(self.package, *self.options.golden)
        return golden_of(self.package)

    @cached_property
    def named(self) -> list[Case]:
        """The CASES of its test files."""
        cases: dict[str, Case] = {}
        for file in case_files(self.package.folder):
            listed = _listed(file, vars(self.package.module(file.name)))
            for case in listed:
                if (first := cases.setdefault(case.name, case)) is not case:
                    related = (Related(first.location, "the other is here"),)
                    message = f"two cases are named {case.name}"
                    raise KernelError(Finding("invalid-case", case.location, message, related))
                if reason := self._why_invalid(case):
                    raise KernelError(Finding("invalid-case", case.location, reason))
                self.files[case.name] = file
        return list(cases.values())

    def _why_invalid(self, case: Case) -> str | None:
        if case.name.startswith(PREFIX):
            return f"names that start with {PREFIX} are for generated cases"
        if case.expected and (case.refusal is not None or not case.launches):
            return "the case is not launched, so what it `gives` would never be compared"
        if absent := case.dtypes.difference(self.spec.dtypes):
            return f"the case is for {listing(sorted(map(str, absent)))}, which no signature has"
        return None if any(map(case.fits, self.spec.signatures)) else "no signature fits the case"

    def _is_wanted(self, dtype: DType) -> bool:
        return not self.options.dtypes or dtype in self.options.dtypes

    def trials(self) -> list[Trial]:
        """The named cases and the generated ones. Raises UnsupportedError if there can be none."""
        trials = [*self._for_each_signature(self.named), *self._generated()]
        if not (trials or self.named or self.options.keyword) and any(
            self._is_wanted(s.dtype) for s in self.signatures.values()
        ):
            name = self.spec.name
            raise UnsupportedError(
                f"{name} has no named or generated cases; list some as CASES in test_{name}.py"
            )
        return trials

    def _for_each_signature(self, cases: Sequence[Case]) -> Iterator[Trial]:
        for case in cases:
            for label, signature in self.signatures.items():
                if case.fits(signature) and self._is_wanted(signature.dtype):
                    yield Trial(self.source, case, label)

    def from_rows(self, rows: Sequence[Row]) -> list[Trial]:
        from opkit.testing.vendor.rows import cases_for

        return self.from_typed(list(cases_for(self.spec, self.soc, rows)))

    def from_typed(self, cases: Sequence[Case]) -> list[Trial]:
        """Cases that state their types run once, with the first signature that has them."""
        trials = []
        for case in cases if self.signatures else ():
            label = next((label for label, each in self.signatures.items() if case.fits(each)), "")
            if label:
                dtypes = [self.signatures[label].dtype]
            else:
                stated = case.types.get(self.spec.ports[0].name, ())
                dtypes = [each for each in stated if isinstance(each, DType)]
                reason = f"{self.spec.name} has no signature with {_types_of(case)}"
                case = case.changed(unsupported=case.unsupported or reason)
            if all(map(self._is_wanted, dtypes)):
                trials.append(Trial(self.source, case, label))
        return trials

    @cached_property
    def _tasks(self) -> dict[str, SearchTask | UnsupportedError]:
        """By label, the search that gives a signature its cases, or why it can have none.

        Signatures that differ only in the dtypes of later inputs share a search. One that has an
        earlier one's stored layouts on other tensors, as in a conversion back, gets a brief one.
        """
        options, tasks = self.options, dict[str, SearchTask | UnsupportedError]()
        kinds, families = dict[object, SearchTask](), set[object]()
        words = f"{self.spec.name} {' '.join(self.signatures)} {vocabulary(self.operator)}"
        # The search is most of the cost of running one named case, so skip it if -k rules it out.
        wanted = options.examples and Keywords(options.keyword).may_match(words)
        for label, signature in self.signatures.items() if wanted else ():
            if not self._is_wanted(signature.dtype):
                continue
            try:
                require_runnable(signature)
            except UnsupportedError as error:
                tasks[label] = error
                continue
            dtypes = signature.dtype, *(signature.types[p.name].dtype for p in self.spec.outputs)
            layouts = tuple(type_.layout for type_ in signature.types.values())
            family = dtypes, frozenset(layout for layout in layouts if not layout.is_plain)
            own = SearchTask(self.source, label, brief=family in families)
            tasks[label] = kinds.setdefault((dtypes, layouts), own)
            families.add(family)
        return tasks

    def searches_left(self) -> list[SearchTask]:
        """The searches that `trials` needs, and whose cases are neither `found` nor cached."""
        tasks = (task for task in self._tasks.values() if isinstance(task, SearchTask))
        return [task for task in dict.fromkeys(tasks) if not self._is_found(task)]

    def _is_found(self, task: SearchTask) -> bool:
        if task not in self.found and self._cache:
            if cached := self._cache.load(self.signatures[task.label], task.brief):
                self.found[task] = cached
        return task in self.found

    def search(self, task: SearchTask) -> Generated:
        if not self._is_found(task):
            self.found[task] = self._generate(self.signatures[task.label], task.brief)
        return self.found[task]

    def _generated(self) -> Iterator[Trial]:
        """A signature that shares another's search gets only the essential cases."""
        for label, task in self._tasks.items():
            if isinstance(task, SearchTask):
                generated = self.search(task)
                cases = generated.cases if task.label == label else generated.essential
            else:
                place = self.signatures[label].location
                cases = [Case(f"{PREFIX}all").changed(location=place, unsupported=str(task))]
            yield from (Trial(self.source, case, label) for case in cases)

    @cached_property
    def _forms(self) -> list[Sample]:
        return list(forms.from_cases(self.spec, [c for c in self.named if not c.unsupported]))

    @cached_property
    def _cache(self) -> SearchCache | None:
        return self._cache_for(self.package.host_functions)

    def _cache_for(self, host: object) -> SearchCache:
        options, known = self.options, [(each.form, each.sizes) for each in self._forms]
        inputs = known, self._words(), options.seed, options.examples, options.timeout
        return SearchCache(self.operator, self.source.path, self.soc, host, inputs)

    def _generate(self, signature: Signature, brief: bool) -> Generated:
        options = self.options
        search = Search(self.operator, self.soc, signature, options.seed, options.timeout)
        generated = generate(search, self._forms, self._words(), options.examples, brief)
        # A timeout or a lack of memory may not happen again.
        if self._cache and not search.faults:
            self._cache.store(signature, brief, generated)
        return generated

    def _words(self) -> list[str]:
        """The strings in the host's code and the golden that could be an attribute's value."""
        package = self.package
        if not any("str" in (each.type, each.item_type) for each in package.spec.attributes):
            return []
        host = FORMULA if package.spec.schedule else "tiling.py"
        files = (package.folder / name for name in (host, "golden.py"))
        nodes = (node for file in files for node in ast.walk(parse(file)))
        constants = (node.value for node in nodes if isinstance(node, ast.Constant))
        return sorted(
            {text for text in constants if isinstance(text, str) and not text.split()[3:]}
        )


def open_suite(source: Source, options: Options) -> Suite:
    if source.kind == "cann":
        from opkit.testing.cann import CannSuite

        return CannSuite(source, options)
    return Suite(source, options)


def _types_of(case: Case) -> str:
    """As in `x=f16:ND and y=f32:ND`."""
    spelt = ((name, sorted(map(str, types), reverse=True)) for name, types in case.types.items())
    return listing(f"{name}={':'.join(words)}" for name, words in spelt)


def _listed(file: Path, names: Mapping[str, object]) -> Sequence[Case]:
    listed = names.get("CASES", [])
    if not isinstance(listed, list | tuple) or not all(isinstance(c, Case) for c in listed):
        raise KernelError(Finding("invalid-case", Location(file), "CASES must be a list of Case"))
    for name, value in () if "CASES" in names else names.items():
        if isinstance(value, list | tuple) and value and isinstance(value[0], Case):
            message = f"cases run only from a list named CASES, and this one is named {name}"
            raise KernelError(Finding("invalid-case", value[0].location, message))
    return listed


def _labelled(signatures: Sequence[Signature]) -> tuple[list[str], dict[str, Signature]]:
    """As few tensors as tell the signatures apart, and the signatures by those tensors' types."""
    telling: list[str] = []

    def labels(names: list[str]) -> dict[str, Signature]:
        return {"-".join(str(each.types[name]) for name in names): each for each in signatures}

    for name in signatures[0].types if signatures else ():
        if not telling or len(labels([*telling, name])) > len(labels(telling)):
            telling.append(name)
    return telling, labels(telling)
