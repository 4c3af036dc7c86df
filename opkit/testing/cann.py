"""The cases and the golden of a CANN operator: those in its folder, or else generated ones."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from opkit.readers.cann.code.toolchain import serves
from opkit.runtime.cann.operator import CannOperator
from opkit.runtime.execution import is_skipped, output_shapes
from opkit.runtime.protocol import by_label
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.operator import Signature
from opkit.testing.cases import Case
from opkit.testing.generation.cache import SearchCache
from opkit.testing.generation.cann_search import CannSearch
from opkit.testing.generation.choice import PREFIX, Generated, generate
from opkit.testing.generation.samples import Sample
from opkit.testing.suite import Suite, Trial
from opkit.testing.values.golden import Absent, Reference
from opkit.testing.values.inputs import call_for, redrawn
from opkit.testing.vendor.plugins import VendorGolden
from opkit.testing.vendor.tables import NotKernelCasesError, Row, read_table

GOLDEN = "tests/assets/golden.py"
_WORD = re.compile(r'"([A-Za-z_]\w{0,23})"')


class CannSuite(Suite):
    operator: CannOperator
    is_ascendc = True

    def _load(self) -> CannOperator:
        soc = self.options.soc
        if soc and (spec := self.source.read(code=False).spec) and soc not in spec.socs:
            soc = None  # its cases will be skipped
        return CannOperator(self.source, soc, self.options.timeout)

    @cached_property
    def reference(self) -> Reference:
        file, function = self.options.golden or (self.source.path / GOLDEN, "")
        if self.options.no_golden or not file.is_file():
            return Absent(
                self.spec,
                f"{self.spec.name} has no {GOLDEN}; name a golden with --golden FILE[:FUNCTION], "
                "or run the checks alone with --no-golden",
            )
        try:
            return VendorGolden(self.operator, file, function, is_ascendc=True)
        except UnsupportedError as error:
            return Absent(self.spec, str(error))

    def _is_foreign(self, table: Path) -> bool:
        """Whether it lies in a folder for another architecture, such as arch35."""
        return table.parent.name.startswith("arch") and not serves(table.parent.name, self.soc.arch)

    def from_rows(self, rows: Sequence[Row]) -> list[Trial]:
        # A row that names just the SoCs of its own folder is as good here as one that names none.
        rows = [
            replace(row, socs=[soc for soc in row.socs if soc.startswith("-")])
            if self._is_foreign(row.location.file)
            else row
            for row in rows
        ]
        return list(map(self._adapted, super().from_rows(rows)))

    def _adapted(self, trial: Trial) -> Trial:
        case, table = trial.case, trial.case.location.file
        if self._is_foreign(table) or table.is_relative_to(self.source.path):
            # Shipped tables have attributes that the OpDef lacks, which TTK lets pass.
            known = {k: v for k, v in case.arguments.items() if k in self.spec.parameters}
            case = case.changed(arguments=known)
        if case.skipped or not self._is_foreign(table):
            return trial._replace(case=case)
        # Its output shapes too are for that SoC, so they count only where none can be inferred.
        for candidate in (case.changed(output_shapes={}), case):
            if not (reason := case.unsupported or self._why_unfit(trial.label, candidate)):
                return trial._replace(case=candidate)
        reason = f"the row is for {table.parent.name}, and does not fit {self.soc}: {reason}"
        return trial._replace(case=case.changed(skipped=reason))

    def _why_unfit(self, label: str, case: Case) -> str:
        signature, timeout = self.signatures[label], self.options.timeout
        reads_values = any(port.value_dependent for port in self.spec.inputs)
        try:
            case = case if reads_values else case.tiling_only()
            call, _ = call_for(self.spec, self.soc, signature, case, self.options.seed, timeout)
            if not is_skipped(self.operator, output_shapes(self.operator, call)):
                with redirect_stdout(io.StringIO()):
                    self.operator.tile(call)
        except (InputError, UnsupportedError) as error:
            return str(error)
        except KernelError:
            pass  # a fault of the host's, which the case will show
        return ""

    @cached_property
    def _own_trials(self) -> list[Trial]:
        """From the tables for this SoC, or if there are none, from those for others."""
        tables = sorted((self.source.path / "tests").rglob("*.csv"))
        rows = _rows(table for table in tables if not self._is_foreign(table))
        return self.from_rows(rows or _rows(filter(self._is_foreign, tables)))

    @cached_property
    def named(self) -> list[Case]:
        return [trial.case for trial in self._own_trials if not trial.case.skipped]

    def trials(self) -> list[Trial]:
        """Cases are generated if no row of a table fits, or if examples are asked for."""
        wanted = not self.named or self.options.asks_for_examples
        trials = [*self._own_trials, *(self._generated() if wanted else ())]
        if not (trials or self.options.keyword or self.options.dtypes or not self.signatures):
            raise UnsupportedError(f"{self.spec.name} has no cases; give a table with --cases")
        return trials

    @property
    def _cache(self) -> SearchCache | None:
        """A golden has a say in the search, and may import anything, so then nothing is kept."""
        if not isinstance(self.reference, Absent):
            return None
        return self._cache_for(self.operator.digest)

    def _generate(self, signature: Signature, brief: bool) -> Generated:
        options, reference, host = self.options, self.reference, self.operator.host
        before = host.library, host.timeouts
        search = CannSearch(
            self.operator,
            self.soc,
            signature,
            options.seed,
            options.timeout,
            lambda sample: self._suits(reference, signature, sample),
        )
        try:
            with redirect_stdout(io.StringIO()):  # what a host prints for thousands of probes
                generated = generate(search, self._forms, self._words(), options.examples, brief)
            reason = f"the host refuses every shape that was tried, last with: {search.refusal}"
            reason += "; give a table with --cases"
        except UnsupportedError as error:
            generated, reason = Generated([], []), str(error)
        if generated.cases:
            # Another source may have joined the host meanwhile, and a timeout may not happen again.
            if self._cache and not search.faults and before == (host.library, host.timeouts):
                self._cache.store(signature, brief, generated)
            return generated
        case = Case(f"{PREFIX}all").changed(location=signature.location, unsupported=reason)
        return Generated([case], [case])

    def _words(self) -> list[str]:
        if not any("str" in (each.type, each.item_type) for each in self.spec.attributes):
            return []
        sources = self.operator.sources
        files = (f for f in sources.seen if "op_host" in f.parts and "inc" not in f.parts)
        return sorted({word for file in files for word in _WORD.findall(sources.text(file))})

    def _suits(self, reference: Reference, signature: Signature, sample: Sample) -> bool:
        """Whether the golden accepts it, and gives outputs of the shapes that are inferred."""
        if isinstance(reference, Absent):
            return True
        case = sample.case("probe", self.spec.location)
        try:
            call, drawn = call_for(self.spec, self.soc, signature, case, 0, self.options.timeout)
            call = redrawn(self.operator, reference, call, drawn, case.name, 0)
            expected = reference.expect(call, case.name).values
            inferred = by_label(output_shapes(self.operator, call))
        except UnsupportedError:
            return True
        except (KernelError, InputError):
            return False
        return all(array.shape == inferred.get(label) for label, array in expected.items())


def _rows(tables: Iterable[Path]) -> list[Row]:
    rows = []
    for table in tables:
        try:
            rows += read_table(table)
        except NotKernelCasesError:
            continue
        except InputError as error:
            raise UnsupportedError(
                f"{error}; mend it, or name another table with --cases"
            ) from None
    return rows
