"""Running one case with one signature, and judging what comes out."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from opkit.device.arithmetic import Array
from opkit.device.journal import Observer
from opkit.runtime.execution import Run, execute, output_shapes
from opkit.runtime.protocol import Call, by_label
from opkit.spec.errors import InputError, KernelError, UnsupportedError, out_of_memory
from opkit.spec.findings import Finding, Related, errors
from opkit.spec.layouts import Storage
from opkit.spec.operator import Presence
from opkit.spec.words import dimensions, listing, suggest
from opkit.testing.results import ROUNDING_ADVICE, Result, Status
from opkit.testing.suite import Suite, Trial
from opkit.testing.values import drawing
from opkit.testing.values.compare import Comparison, Standard, compare, standard_for, vendor_bounds
from opkit.testing.values.golden import Expected
from opkit.testing.values.inputs import call_for, redrawn

_REFUSING_ADVICE = "if the operator is not meant for this input, refuse it with `require` in infer"


def blank_result(suite: Suite, trial: Trial, status: Status, reason: str = "") -> Result:
    case = trial.case
    return Result(
        suite.spec.name,
        trial.id,
        case.name,
        trial.label,
        case.sample is not None,
        status,
        reason=reason,
    )


def judge(suite: Suite, trial: Trial, observer: Observer | None = None) -> Result:
    """Raises InputError only if saved data cannot be read or written."""
    if reason := trial.case.skipped:
        return blank_result(suite, trial, Status.SKIPPED, reason)
    if reason := trial.case.unsupported:
        return blank_result(suite, trial, Status.UNSUPPORTED, reason)
    started, attempt = time.perf_counter(), _Attempt(suite, trial, observer)
    result = attempt.result
    try:
        attempt.run()
    except KernelError as error:
        result.findings += attempt.advised(error.findings)
        if observer:
            observer.raised(error)
    except UnsupportedError as error:
        result.status, result.reason = Status.UNSUPPORTED, str(error)
    except MemoryError as error:
        result.status, result.reason = Status.UNSUPPORTED, str(out_of_memory(error))
    result.findings = [replace(finding, op=result.op) for finding in result.findings]
    if faults := errors(result.findings):
        result.status, result.reason = Status.FAILED, faults[0].message
    result.seconds = time.perf_counter() - started
    return result


class _Attempt:
    """Fills in `result`. A fault that ends the case early is raised as a KernelError."""

    def __init__(self, suite: Suite, trial: Trial, observer: Observer | None) -> None:
        self.suite, self.trial, self.observer = suite, trial, observer
        self.options, self.signature = suite.options, suite.signatures[trial.label]
        self.saved = None
        if trial.case.saved:
            from opkit.testing.values.saved import read_saved

            self.saved = read_saved(trial.case.saved)
        self.case = self.saved.with_inputs() if self.saved else trial.case
        self.seed = self.options.seed if self.case.seed is None else self.case.seed
        self.result = blank_result(suite, trial, Status.PASSED)

    def _invalid(self, message: str) -> KernelError:
        return KernelError(Finding("invalid-case", self.case.location, message))

    def advised(self, findings: Sequence[Finding]) -> list[Finding]:
        """For faults outside the kernel. The author may never have meant this input to be valid."""
        is_guess = self.case.sample and not self.suite.is_ascendc
        return [
            replace(finding, help=_REFUSING_ADVICE)
            if is_guess and finding.rule in ("crash", "tiling-failed") and not finding.help
            else finding
            for finding in findings
        ]

    def run(self) -> None:
        suite, case, result = self.suite, self.case, self.result
        try:
            call, drawn = call_for(
                suite.spec, suite.soc, self.signature, case, self.seed, self.options.timeout
            )
        except InputError as error:
            raise self._invalid(str(error)) from None
        result.shape = next((array.shape for array in by_label(call.inputs).values()), None)
        try:
            call = redrawn(suite.operator, suite.reference, call, drawn, case.name, self.seed)
            if case.launches:
                run = execute(suite.operator, call, self.observer)
            else:
                output_shapes(suite.operator, call)
                run = Run(tiling=suite.operator.tile(call))
        except InputError as error:
            self._refused(error)
            return
        result.findings += run.findings if run.device else self.advised(run.findings)
        if run.tiling:
            result.key, result.strategy = run.tiling.entry.key, run.tiling.strategy
            result.cores, result.launched = run.tiling.cores, run.device is not None
        if case.refusal is not None:
            if run.tiling or not run.findings:
                raise self._invalid("the input should be refused, but is accepted")
        elif not case.launches:
            result.reason = "tiled, and not launched"
        elif run.outputs is not None and run.tiling is None:
            result.status, result.reason = Status.SKIPPED, "every output is empty, so nothing runs"
        elif self.options.no_golden:
            result.reason = "not compared with a golden"
        elif run.outputs is not None or self.options.save:
            saved, golden = self.saved, suite.reference
            expected = saved.expected() if saved else golden.expect(call, case.name)
            if root := self.options.save:
                from opkit.testing.values.saved import save

                save(root, suite.spec, self.trial.id, case.name, call, expected, self.seed)
            if run.outputs is not None:
                self._compare(run, call, expected)
                self._check_golden(call, expected)

    def _refused(self, error: InputError) -> None:
        case, result = self.case, self.result
        result.reason = f"refused: {error}"
        if case.sample and self.suite.is_ascendc:
            result.status = Status.SKIPPED
        elif sample := case.sample:
            # Beside an empty tensor, as an index into it, there may be no valid value at all.
            if not (sample.special or sample.large or 0 in sample.sizes):
                raise UnsupportedError(
                    f"validate refuses the drawn values ({error}); "
                    "a `draw` in golden.py must give values that it accepts"
                )
            result.status, result.reason = Status.SKIPPED, f"validate refuses the values: {error}"
        elif case.refusal is None:
            related = (Related(case.location, "the case is here"),) if error.location else ()
            place, message = error.location or case.location, f"the input is refused: {error}"
            is_code = case.location.file.suffix == ".py"
            advice = "if that is right, end the case with .is_refused()" if is_code else ""
            raise KernelError(Finding("tiling-failed", place, message, related, advice))
        elif case.refusal not in str(error):
            raise self._invalid(f"the refusal should say {case.refusal!r}, but is: {error}")

    def _comparison(self, call: Call, label: str, actual: Array, expected: Expected) -> Comparison:
        spec, dtype = (self.suite if self.saved else self.suite.reference).spec, call.dtype(label)
        by_vendor = self.options.vendor_standard
        standard = standard_for(dtype, spec.exact, spec.tolerances.get(dtype), by_vendor)
        if dtype in expected.quantised:
            standard = Standard(0, 1)
        elif self.suite.is_ascendc and standard and not (spec.tolerances or by_vendor):
            standard = vendor_bounds(dtype)
        golden, scale = expected.values[label], expected.scales.get(label)
        return compare(label, actual, golden, dtype, standard, scale)

    def _compare(self, run: Run, call: Call, expected: Expected) -> None:
        assert run.outputs is not None
        outputs, result = by_label(run.outputs), self.result
        if self.suite.is_ascendc and (unjudged := [n for n in outputs if n not in expected.values]):
            result.reason = f"the golden gives nothing for {listing(unjudged)}"
            outputs = {label: outputs[label] for label in outputs if label not in unjudged}
        inferred = {label: array.shape for label, array in outputs.items()}
        stated = {} if self.suite.is_ascendc else self.case.output_shapes
        golden = {label: array.shape for label, array in expected.values.items()}
        result.matched = False
        if lacking := [name for name in golden if run.outputs.get(name, ()) is None]:
            message = f"the golden gives {listing(lacking)}, but the operator does not"
            raise KernelError(Finding("mismatch", expected.location, message))
        for who, shapes, place in (
            ("golden", golden, expected.location),
            ("table", {**inferred, **stated}, self.case.location),
        ):
            if shapes != inferred:
                theirs, ours = (
                    listing(
                        f"{label} the shape {dimensions(shape)}" for label, shape in each.items()
                    )
                    for each in (shapes, inferred)
                )
                raise KernelError(
                    Finding("mismatch", place, f"the {who} gives {theirs}, but infer gives {ours}")
                )
        for label, actual in outputs.items():
            comparison = self._comparison(call, label, actual, expected)
            if not comparison.agrees:
                storage = call.storage(label, actual.shape)
                comparison = _with_writers(comparison, run, storage, actual.itemsize)
                result.findings.append(_mismatch(comparison, storage, actual.itemsize, expected))
            result.comparisons.append(comparison)
        result.matched = all(comparison.agrees for comparison in result.comparisons)

    def _check_golden(self, call: Call, expected: Expected) -> None:
        """Compare the golden with the values that the case writes out."""
        ports = {port.name: port for port in self.suite.spec.outputs}
        for name, given in self.case.expected.items():
            if name not in ports:
                raise self._invalid(f"there is no output `{name}`; {suggest(name, ports)}")
            is_list = ports[name].presence is Presence.DYNAMIC and isinstance(given, list)
            for label, values in (by_label({name: given}) if is_list else {name: given}).items():
                try:
                    stated = drawing.as_dtype(label, values, call.dtype(label))
                except InputError as error:
                    raise self._invalid(str(error)) from None
                golden = expected.values.get(label)
                if golden is None or golden.shape != stated.shape:
                    has = "absent" if golden is None else dimensions(golden.shape)
                    raise self._invalid(
                        f"{label} is {dimensions(stated.shape)} here, but {has} in the golden"
                    )
                if worst := self._comparison(
                    call, label, golden, expected._replace(values={label: stated})
                ).worst:
                    position, got, wanted, *_ = worst[0]
                    element = f"{label}{list(position) or ''}"
                    message = f"{element} is {wanted!s} here, but {got!s} in the golden"
                    related = (Related(expected.location, "the golden is here"),)
                    raise KernelError(Finding("mismatch", self.case.location, message, related))


def _with_writers(comparison: Comparison, run: Run, storage: Storage, width: int) -> Comparison:
    worst = []
    for element in comparison.worst:
        writer = run.writer(comparison.output, storage.index(element.position) * width)
        worst.append(element._replace(core=writer[0], location=writer[1]) if writer else element)
    return replace(comparison, worst=tuple(worst))


def _mismatch(comparison: Comparison, storage: Storage, width: int, expected: Expected) -> Finding:
    worst, start = comparison.worst[0], storage.index(comparison.worst[0].position) * width
    return Finding(
        "mismatch",
        worst.location or expected.location,
        str(comparison),
        (Related(expected.location, "the golden is here"),) if worst.location else (),
        ROUNDING_ADVICE if comparison.is_slight and not expected.scales else "",
        core=worst.core,
        byte_range=(start, start + width),
    )
