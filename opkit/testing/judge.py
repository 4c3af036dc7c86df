"""Running one case with one signature, and judging what comes out."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

import numpy as np

from opkit.device.arithmetic import Array
from opkit.runtime.calls import make_call, name_arguments, require_runnable
from opkit.runtime.execution import Run, execute
from opkit.runtime.protocol import Call, by_label, labelled
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.findings import Finding, Related, errors
from opkit.spec.operator import OpSpec, Presence
from opkit.spec.words import dimensions, listing, suggest
from opkit.testing import data, reference
from opkit.testing.compare import PRECISIONS, Comparison, compare
from opkit.testing.results import Result, Status
from opkit.testing.suite import Options, Trial


def judge(trial: Trial, options: Options) -> Result:
    name, started = trial.package.spec.name, time.perf_counter()
    result = Result(name, trial.id, trial.case.name, trial.signature)
    try:
        require_runnable(trial.signature)
        _run(trial, options, result)
    except KernelError as error:
        result.findings += error.findings
    except UnsupportedError as error:
        result.status, result.reason = Status.UNSUPPORTED, str(error)
    result.findings = [replace(finding, op=name) for finding in result.findings]
    if faults := errors(result.findings):
        result.status, result.reason = Status.FAILED, faults[0].message
    elif result.status is not Status.UNSUPPORTED:
        result.status = Status.PASSED
    result.seconds = time.perf_counter() - started
    return result


def _invalid(trial: Trial, message: str) -> KernelError:
    return KernelError(Finding("invalid-case", trial.case.location, message))


def _run(trial: Trial, options: Options, result: Result) -> None:
    package, case = trial.package, trial.case
    rng = data.generator(options.seed, package.spec.name, case.name)
    try:
        call, drawn = _make_call(trial, rng, options.timeout)
    except InputError as error:
        raise _invalid(trial, str(error)) from None
    result.shape = next((array.shape for array in by_label(call.inputs).values()), None)
    try:
        if drawn:
            package.infer(call)  # `draw` may rely on what infer requires
            better = reference.redraw(package, call, rng)
            call = replace(
                call,
                inputs={n: better.get(n, s) if n in drawn else s for n, s in call.inputs.items()},
            )
        run = execute(package, call)
    except InputError as error:
        if case.refusal is None:
            related = (Related(case.location, "the case is here"),) if error.location else ()
            place, message = error.location or case.location, f"the input is refused: {error}"
            advice = "if that is right, end the case with .is_refused()"
            raise KernelError(Finding("tiling-failed", place, message, related, advice)) from None
        if case.refusal not in str(error):
            raise _invalid(
                trial, f"the refusal should say {case.refusal!r}, but is: {error}"
            ) from None
        result.reason = f"refused: {error}"
        return
    result.findings += run.findings
    if run.tiling:
        result.key, result.strategy = run.tiling.entry.key, run.tiling.strategy
        result.cores, result.launched = run.tiling.cores, run.device is not None
    if case.refusal is not None:
        if run.tiling or not run.findings:
            raise _invalid(trial, "the input should be refused, but is accepted")
    elif run.outputs is not None:
        expected = reference.expect(package, call)
        _compare(trial, run, expected, result)
        _hold_golden(trial, expected)


def _make_call(
    trial: Trial, rng: np.random.Generator, timeout: float | None
) -> tuple[Call, set[str]]:
    """The call for a case, and the inputs of which it gives only the shape."""
    spec = trial.package.spec
    arguments = name_arguments(spec, (), trial.case.arguments)
    drawn, room = set(), data.MAX_CASE_BYTES

    def values(label: str, given: Any) -> Array:
        nonlocal room
        name = label.partition("[")[0]
        dtype = trial.signature.types[name].dtype
        if not isinstance(given, tuple):
            return data.as_dtype(label, given, dtype)
        if (room := room - data.drawn_bytes(label, given, dtype)) < 0:
            raise InputError(
                f"the inputs would take more than the limit of {data.MAX_CASE_BYTES:,} B"
            )
        drawn.add(name)
        return data.draw(rng, given, dtype, spec.exact)

    for port in spec.inputs:
        if (given := arguments.get(port.name)) is not None:
            if port.presence is not Presence.DYNAMIC:
                arguments[port.name] = values(port.name, given)
            elif isinstance(given, list):
                arguments[port.name] = labelled(values, port.name, given)
    return make_call(spec, trial.soc, [trial.signature], arguments, timeout), drawn


def _tolerance(spec: OpSpec, dtype: DType) -> float | None:
    if spec.exact or dtype not in PRECISIONS:
        return None
    return spec.tolerances.get(dtype, PRECISIONS[dtype].tolerance)


def _comparison(
    trial: Trial, label: str, actual: Array, expected: Array, scale: Array | None
) -> Comparison:
    dtype = trial.signature.types[label.partition("[")[0]].dtype
    return compare(label, actual, expected, dtype, _tolerance(trial.package.spec, dtype), scale)


def _compare(trial: Trial, run: Run, expected: reference.Expected, result: Result) -> None:
    assert run.outputs is not None
    outputs, result.matched = by_label(run.outputs), False
    ours, theirs = (
        {label: a.shape for label, a in each.items()} for each in (outputs, expected.values)
    )
    if ours != theirs:
        inferred, given = (
            listing(f"{label} of {dimensions(shape)}" for label, shape in shapes.items())
            for shapes in (ours, theirs)
        )
        message = f"the golden gives {given}, but infer gives {inferred}"
        raise KernelError(Finding("mismatch", expected.location, message))
    for label, actual in outputs.items():
        comparison = _comparison(
            trial, label, actual, expected.values[label], expected.scales.get(label)
        )
        if comparison.wrong:
            comparison = _with_writers(comparison, run, actual)
            result.findings.append(_mismatch(comparison, actual, expected))
        result.comparisons.append(comparison)
    result.matched = not any(comparison.wrong for comparison in result.comparisons)


def _byte(position: tuple[int, ...], array: Array) -> int:
    return sum(index * stride for index, stride in zip(position, array.strides, strict=True))


def _with_writers(comparison: Comparison, run: Run, actual: Array) -> Comparison:
    worst = []
    for element in comparison.worst:
        core, location = run.writer(comparison.output, _byte(element.position, actual)) or (
            None,
            None,
        )
        worst.append(element._replace(core=core, location=location))
    return replace(comparison, worst=tuple(worst))


def _mismatch(comparison: Comparison, actual: Array, expected: reference.Expected) -> Finding:
    worst, exact = comparison.worst[0], comparison.tolerance is None
    limit = "bit for bit" if exact else f"by more than {comparison.tolerance:.2g} of their size"
    close = comparison.used < 2000 and not exact and comparison.output not in expected.scales
    start = _byte(worst.position, actual)
    return Finding(
        "mismatch",
        worst.location or expected.location,
        f"{comparison.wrong:,} of {comparison.total:,} elements of {comparison.output} "
        f"differ from the golden {limit}",
        (Related(expected.location, "the golden is here"),) if worst.location else (),
        "if terms cancel in this formula, give golden.py an error_scale"
        if close and comparison.wrong * 4 < comparison.total
        else "",
        core=worst.core,
        byte_range=(start, start + actual.itemsize),
    )


def _hold_golden(trial: Trial, expected: reference.Expected) -> None:
    """Compare the golden with the values that the case writes out."""
    ports = {port.name: port for port in trial.package.spec.outputs}
    for name, given in trial.case.expected.items():
        if name not in ports:
            raise _invalid(trial, f"there is no output `{name}`; {suggest(name, ports)}")
        is_list = ports[name].presence is Presence.DYNAMIC
        for label, values in by_label({name: list(given) if is_list else (given,)}).items():
            try:
                stated = data.as_dtype(
                    label, values if is_list else given, trial.signature.types[name].dtype
                )
            except InputError as error:
                raise _invalid(trial, str(error)) from None
            golden = expected.values.get(label)
            if golden is None or golden.shape != stated.shape:
                has = "none" if golden is None else dimensions(golden.shape)
                raise _invalid(
                    trial,
                    f"the case has {label} of {dimensions(stated.shape)}, but the golden {has}",
                )
            if worst := _comparison(trial, label, golden, stated, expected.scales.get(label)).worst:
                position, got, wanted, *_ = worst[0]
                message = (
                    f"the golden gives {got} at {label}{list(position)}, but the case says {wanted}"
                )
                related = (Related(expected.location, "the golden is here"),)
                raise KernelError(Finding("mismatch", trial.case.location, message, related))
