"""An operator's generated cases, kept between runs, since the usual edit is to a kernel.

A search runs none of the operator's code but `infer` and the strategies, so its result holds for as
long as their fingerprint does. A cache that cannot be read or written only makes a run slower.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from opkit.runtime.protocol import Operator
from opkit.spec.errors import InputError
from opkit.spec.operator import Signature
from opkit.spec.socs import Soc
from opkit.system import records
from opkit.system.files import cache_folder
from opkit.testing.generation.choice import Generated
from opkit.testing.generation.fingerprint import fingerprint
from opkit.testing.generation.samples import Axes, Part, Sample

_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "list": list,
    "tuple": tuple,
    "Axes": Axes._make,
    "Part": Part._make,
}


class SearchCache:
    """`host` is the operator's `infer` and strategies, or a digest of them if they are C++.

    `inputs` is whatever else its searches depend on.
    """

    def __init__(
        self, operator: Operator, folder: Path, soc: Soc, host: object, inputs: object
    ) -> None:
        self._spec, self._folder, self._soc = operator.spec, folder, soc
        declared = repr(replace(operator.spec, schedule=None)), repr(operator.table.structs)
        self._fingerprint = fingerprint([host, declared, inputs])

    def _record(self, signature: Signature, brief: bool) -> Path:
        """A new result replaces the old, so edits do not fill the cache."""
        search = str(self._folder), self._soc.name, str(signature), brief
        return cache_folder() / "cases" / records.digest(search)

    def load(self, signature: Signature, brief: bool) -> Generated | None:
        saved = records.load(self._record(signature, brief))
        if not saved or saved["fingerprint"] != self._fingerprint:
            return None
        cases = {}
        for name, launches, form, sizes, *rest, indexes in saved["cases"]:
            patterns = {argument: _decoded(pattern) for argument, pattern in form.items()}
            sample = replace(Sample(patterns, tuple(sizes), *rest), indexes=tuple(indexes))
            cases[name] = sample.case(name, self._spec.location, launches)
        return Generated(list(cases.values()), [cases[name] for name in saved["essential"]])

    def store(self, signature: Signature, brief: bool, generated: Generated) -> None:
        if self._fingerprint is None:
            return
        cases = []
        for case in generated.cases:
            sample = case.sample
            assert sample
            form = {argument: _encoded(pattern) for argument, pattern in sample.form.items()}
            rest = sample.cores, sample.special, sample.large, sample.indexes
            cases.append((case.name, case.launches, form, sample.sizes, *rest))
        essential = [case.name for case in generated.essential]
        value = {"fingerprint": self._fingerprint, "cases": cases, "essential": essential}
        with suppress(InputError, TypeError):  # a named case may hold what JSON cannot
            records.save(self._record(signature, brief), value)


def _encoded(pattern: Any) -> Any:
    """JSON has only lists, so each starts with the name of its type."""
    is_sequence = isinstance(pattern, list | tuple)
    return [type(pattern).__name__, *map(_encoded, pattern)] if is_sequence else pattern


def _decoded(pattern: Any) -> Any:
    return _BUILDERS[pattern[0]](map(_decoded, pattern[1:])) if type(pattern) is list else pattern
