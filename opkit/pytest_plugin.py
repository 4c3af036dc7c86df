"""Lets plain pytest collect the cases of `opkit test`, under the same ids.

pytest loads this in every project, so the rest of opkit is imported only beside an op.toml.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from opkit.runtime.package import Package
    from opkit.testing.suite import Options, Trial


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opkit", "NPU operator cases")
    group.addoption("--opkit-dtype", action="append", default=[], help="as `opkit test --dtype`")
    group.addoption("--opkit-soc", help="as `opkit test --soc`")
    group.addoption("--opkit-seed", type=int, default=0, help="as `opkit test --seed`")
    group.addoption("--opkit-timeout", type=float, help="as `opkit test --timeout`")


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    if module_path.name.startswith("test_") and module_path.with_name("op.toml").is_file():
        return CaseFile.from_parent(parent, path=module_path)
    return None


class CaseFile(pytest.Module):
    """An operator's test file. Ordinary test functions in it are collected too."""

    @cached_property
    def _options(self) -> Options:
        from opkit.testing.suite import Options

        given = self.config.option
        return Options.parse(
            given.opkit_dtype, given.opkit_soc, "", given.opkit_seed, given.opkit_timeout
        )

    @cached_property
    def _package(self) -> Package:
        from opkit.readers.discovery import Source
        from opkit.runtime.package import Package

        return Package(Source("package", self.path.parent.resolve()), self._options.timeout)

    def _getobj(self) -> ModuleType:
        return self._package.module(self.path.name)

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        from opkit.spec.errors import OpkitError
        from opkit.testing.suite import read_cases, trials

        try:
            cases = read_cases(self._package, [self.path])
        except OpkitError as error:
            raise self.CollectError(str(error)) from None
        for trial in trials(self._package, cases, self._options):
            yield CaseItem.from_parent(self, name=trial.id, trial=trial, options=self._options)
        yield from super().collect()


class CaseItem(pytest.Item):
    def __init__(self, *, trial: Trial, options: Options, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.trial, self.options = trial, options

    def runtest(self) -> None:
        from opkit.testing.judge import judge

        result = judge(self.trial, self.options)
        if result.fails():
            from opkit.report.tests import describe_failure

            pytest.fail(describe_failure(result), pytrace=False)
        for finding in result.findings:
            file, line = finding.location
            warnings.warn_explicit(
                f"{finding.rule}: {finding.message}", RuntimeWarning, str(file), line
            )

    def reportinfo(self) -> tuple[Path, int, str]:
        return (
            self.path,
            self.trial.case.location.line - 1,
            f"{self.trial.package.spec.name}::{self.name}",
        )
