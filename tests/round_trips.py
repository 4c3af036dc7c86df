"""Running a package and its export on the same inputs."""

import shutil
from dataclasses import replace
from pathlib import Path

from opkit.emit.ascendc import export
from opkit.readers.discovery import Source, find_one
from opkit.rules.verdict import examine
from opkit.runtime.calls import candidates, choose_soc, make_call, name_arguments
from opkit.runtime.execution import execute, is_skipped, output_shapes
from opkit.runtime.function import load_operator
from opkit.runtime.protocol import by_label
from opkit.spec.errors import InputError
from opkit.testing.options import Options
from opkit.testing.suite import Suite
from opkit.testing.values.inputs import call_for, redrawn


def export_of(package: Path) -> dict[str, str]:
    reading = Source("package", package).read()
    return export(reading, examine(reading).findings)


def write_export(package: Path, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    for path, text in export_of(package).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return folder


class Twins:
    """A package and its export, for one SoC."""

    def __init__(self, package: Path, exported: Path, soc: str = "ascend910b"):
        self.package, self.soc = Source("package", package), soc
        self.python = load_operator(self.package, soc, None)
        self.cpp = load_operator(find_one(str(exported)), soc, None)

    def call(self, *args, signature=None, **kwargs):
        spec, soc = self.python.spec, choose_soc(self.python.spec, self.soc)
        signatures = candidates(spec, soc, signature or {})
        return make_call(spec, soc, signatures, name_arguments(spec, args, kwargs))

    def calls(self, until):
        """Of the package's named cases, then of generated ones until there have been enough."""
        named = Suite(self.package, Options(soc=self.soc, examples=0))
        yield from self._calls(named, named.trials())
        for dtype in named.spec.dtypes:
            if not until():
                suite = Suite(self.package, Options(frozenset({dtype}), self.soc, examples=1))
                yield from self._calls(suite, (t for t in suite.trials() if t.case.sample))

    def _calls(self, suite, trials):
        for trial in trials:
            case, signature = trial.case, suite.signatures[trial.label]
            try:
                call, drawn = call_for(suite.spec, suite.soc, signature, case, 0, None)
            except InputError:
                assert case.refusal is not None
                continue
            if case.refusal is None:
                call = redrawn(self.python, suite.reference, call, drawn, case.name, 0)
            yield trial, call

    def for_cpp(self, call):
        wanted = dict(call.signature.types)
        signatures = self.cpp.spec.signatures
        return replace(call, signature=next(s for s in signatures if dict(s.types) == wanted))

    def same_plan(self, call):
        """Checks shapes, refusals, keys and tiling bytes. Gives the tiling, if there is one."""
        ours, theirs = _planned(self.python, call), _planned(self.cpp, self.for_cpp(call))
        if isinstance(ours, InputError) or isinstance(theirs, InputError):
            assert type(ours) is type(theirs), (ours, theirs)
            return None
        (shapes, tiling), (their_shapes, their_tiling) = ours, theirs
        assert their_shapes == shapes
        if their_tiling is None:
            return None
        assert (their_tiling.entry.key, their_tiling.cores) == (tiling.entry.key, tiling.cores)
        size = their_tiling.struct.size  # the rest of its buffer is not sent
        assert their_tiling.data[:size] == tiling.data
        assert their_tiling.workspace >= tiling.workspace
        return tiling

    def outputs(self, call):
        """Of the package and of its export, neither of which may have a finding."""
        ours, theirs = execute(self.python, call), execute(self.cpp, self.for_cpp(call))
        findings = [*ours.findings, *theirs.findings]
        assert not findings, "\n".join(map(str, findings))
        return by_label(ours.outputs), by_label(theirs.outputs)

    def same_outputs(self, call):
        expected, found = self.outputs(call)
        assert found.keys() == expected.keys()
        for label, array in expected.items():
            assert found[label].tobytes() == array.tobytes(), (label, found[label], array)
        return expected


def _planned(operator, call):
    try:
        shapes = output_shapes(operator, call)
        return shapes, None if is_skipped(operator, shapes) else operator.tile(call)
    except InputError as error:
        return error
