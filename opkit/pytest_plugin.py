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
    from opkit.testing.suite import Suite, Trial

_MANIFEST = "op.toml"
_CODE = ("kernel.py", "compute.py")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opkit", "NPU operator cases")
    group.addoption("--opkit-dtype", action="append", default=[], help="as `opkit test --dtype`")
    group.addoption("--opkit-soc", help="as `opkit test --soc`")
    group.addoption("--opkit-seed", type=int, default=0, help="as `opkit test --seed`")
    group.addoption("--opkit-examples", type=int, help="as `opkit test --examples`")
    group.addoption("--opkit-timeout", type=float, help="as `opkit test --timeout`")


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    if module_path.name.startswith("test_") and module_path.with_name(_MANIFEST).is_file():
        return CaseFile.from_parent(parent, path=module_path)
    return None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    """An operator without a test file still has its generated cases."""
    if file_path.name == _MANIFEST and any(file_path.with_name(n).is_file() for n in _CODE):
        if not any(file_path.parent.glob("test_*.py")):
            return OperatorFile.from_parent(parent, path=file_path)
    return None


class OperatorFile(pytest.File):
    @cached_property
    def suite(self) -> Suite:
        from opkit.readers.discovery import Source
        from opkit.testing.options import EXAMPLES, Options, parse_dtypes, parse_soc
        from opkit.testing.suite import Suite

        given = self.config.option
        options = Options(
            dtypes=parse_dtypes(given.opkit_dtype),
            soc=parse_soc(given.opkit_soc),
            seed=given.opkit_seed,
            timeout=given.opkit_timeout,
            examples=EXAMPLES if given.opkit_examples is None else given.opkit_examples,
        )
        return Suite(Source("package", self.path.parent.resolve()), options)

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        from opkit.spec.errors import OpkitError

        try:
            trials = self.suite.trials()
        except OpkitError as error:
            raise self.CollectError(str(error)) from None
        # Generated cases go with the first test file.
        first = min(self.path.parent.glob("test_*.py"), default=self.path)
        for trial in trials:
            if self.suite.files.get(trial.case.name, first).name == self.path.name:
                yield CaseItem.from_parent(self, name=trial.id, suite=self.suite, trial=trial)


class CaseFile(OperatorFile, pytest.Module):
    """An operator's test file. Ordinary test functions in it are collected too."""

    def _getobj(self) -> ModuleType:
        return self.suite.package.module(self.path.name)

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        yield from OperatorFile.collect(self)
        yield from pytest.Module.collect(self)


class CaseItem(pytest.Item):
    def __init__(self, *, suite: Suite, trial: Trial, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.suite, self.trial = suite, trial

    def runtest(self) -> None:
        from opkit.testing.results import Status
        from opkit.testing.running.judge import judge

        result = judge(self.suite, self.trial)
        if result.fails():
            from opkit.report.launches.problems import describe_failure
            from opkit.testing.running.shrinking import shrink_once

            shrink_once(self.suite, self.trial, result)
            pytest.fail(describe_failure(result), pytrace=False)
        if result.status is Status.SKIPPED:
            pytest.skip(result.reason)
        for finding in result.findings:
            file, line = finding.location
            warnings.warn_explicit(
                f"{finding.rule}: {finding.message}", RuntimeWarning, str(file), line
            )

    def reportinfo(self) -> tuple[Path, int, str]:
        file, line = self.trial.case.location
        return file, line - 1, f"{self.suite.spec.name}::{self.name}"
