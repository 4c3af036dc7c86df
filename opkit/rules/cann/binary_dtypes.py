"""The rule that matches a binary config's entries with the OpDef's columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from opkit.readers.cann.registration.model import BinaryConfig, BinaryEntry, Target
from opkit.rules.cann.binaries import Fault, Faults, configs_of, once_a_file, paired
from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.findings import Severity
from opkit.spec.operator import Presence

_Column = tuple[DType, ...]
_Pattern = tuple[tuple[int, bool], ...]
"""The positions that an entry fixes, and for each whether only its size counts."""


@rule(Severity.WARNING)
def binary_dtype_mismatch(op: Subject) -> Iterator[Problem]:
    """An OpDef column has no entry in the binary config, or an entry matches no column.

    The first leaves dtypes that the operator accepts with no prebuilt kernel. The second builds a
    kernel that no call can reach, and often shows a slip in one of the OpDef's lists. `DtypeByte`
    entries match by element size, and a SoC with no config is built from the OpDef. It is a note
    if only optional tensors differ and the key leaves them out, or if `SetCheckSupport` may hand
    the missing columns to another implementation.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -        {"name": "y", "index": 0, "dtype": "bfloat16", "format": "ND", "paramType": "required"}
    +        {"name": "y", "index": 0, "dtype": "float32", "format": "ND", "paramType": "required"}
    ```
    """
    misspelt = list(once_a_file(op, _unknown_dtypes))
    yield from misspelt
    for config, target in configs_of(op):
        shapes = {(len(entry.inputs), len(entry.outputs)) for entry in config.entries}
        is_whole = all(problem.location.file != config.place.file for problem in misspelt)
        if is_whole and target.signatures and shapes <= {(len(target.inputs), len(target.outputs))}:
            yield from _differences(config, target)


def _unknown_dtypes(entry: BinaryEntry, target: Target) -> Faults:
    for side, position, tensor, port in paired(entry, target):
        if DTYPES.get(tensor.dtype or "") is None:
            message = f"gives {port.name} the unknown dtype {tensor.dtype}"
            related = port.location, "its dtypes are declared here"
            fault = Fault(message, "name one of the OpDef's", related, Severity.ERROR)
            yield entry.place / side / position / "dtype", fault


def _differences(config: BinaryConfig, target: Target) -> Iterator[Problem]:
    columns = [tuple(type_.dtype for type_ in each.types.values()) for each in target.signatures]
    columns = list(dict.fromkeys(columns))
    missing, idle = _unmatched(config.entries, columns, set())
    if (missing or idle) and (optional := _outside_the_key(config.entries, target)):
        unfound, unreached = _unmatched(config.entries, columns, optional)
        doubtful = [c for c in missing if c not in unfound], [e for e in idle if e not in unreached]
        yield from _problems(config, target, *doubtful, Severity.NOTE)
        missing, idle = unfound, unreached
    yield from _problems(config, target, missing, idle, None)


def _outside_the_key(entries: Sequence[BinaryEntry], target: Target) -> set[int]:
    """The optional tensors that mode 0 leaves out, or that hand-written keys need not hold."""
    optional = {n for n, port in enumerate(target.ports) if port.presence is Presence.OPTIONAL}
    if not any(entry.key for entry in entries):
        return optional if target.key_mode == "0" else set()
    return {n for n in optional if len({t.dtype for e in entries if (t := e.tensors[n])}) < 2}


def _problems(
    config: BinaryConfig,
    target: Target,
    missing: Sequence[_Column],
    idle: Sequence[BinaryEntry],
    severity: Severity | None,
) -> Iterator[Problem]:
    related = [(target.signatures[0].location, "the OpDef's columns are here")]
    if missing:
        types = ", ".join(f"{p.name}={d}" for p, d in zip(target.ports, missing[0], strict=True))
        which = f"{len(missing)} OpDef columns, such as" if missing[1:] else "the OpDef column"
        yield Problem(
            (config.place / "op_list").location,
            f"the {config.soc} config has no entry for {which} ({types})",
            "add an entry for each, or leave them out of the OpDef's config for this SoC",
            related,
            Severity.NOTE if target.checks_support else severity,
        )
    if idle:
        types = ", ".join(f"{t.name}={DTYPES.get(str(t.dtype))}" for t in idle[0].tensors if t)
        which = f"{len(idle)} entries, such as" if idle[1:] else "the entry"
        yield Problem(
            idle[0].place.location,
            f"the OpDef has no {config.soc} column for {which} ({types})",
            "add the columns to the OpDef, or drop the entries",
            related,
            severity,
        )


def _unmatched(
    entries: Sequence[BinaryEntry], columns: Sequence[_Column], ignored: set[int]
) -> tuple[list[_Column], list[BinaryEntry]]:
    """The columns that no entry serves, and the entries that serve none."""
    by_pattern: dict[_Pattern, dict[tuple[object, ...], list[_Column]]] = {}
    served: set[_Column] = set()
    idle = []
    for entry in entries:
        pattern = tuple(
            (n, t.by_size) for n, t in enumerate(entry.tensors) if t and n not in ignored
        )
        if pattern not in by_pattern:
            by_pattern[pattern] = defaultdict(list)
            for column in columns:
                by_pattern[pattern][_projected(column, pattern)].append(column)
        found = [c for row in _rows(entry) for c in by_pattern[pattern][_projected(row, pattern)]]
        served.update(found)
        if not found:
            idle.append(entry)
    return [column for column in columns if column not in served], idle


def _rows(entry: BinaryEntry) -> Iterator[list[DType | None]]:
    """The dtypes that an entry is built for, and then the others that find its kernel."""
    names = [
        (tensor.dtype or "", *tensor.also_serves) if tensor else ("",) for tensor in entry.tensors
    ]
    for turn in range(max(map(len, names), default=0)):
        yield [DTYPES.get(each[turn] if each[turn:] else each[0]) for each in names]


def _projected(dtypes: Sequence[DType | None], pattern: _Pattern) -> tuple[object, ...]:
    fixed = ((dtypes[position], by_size) for position, by_size in pattern)
    return tuple(dtype.bits if dtype and by_size else dtype for dtype, by_size in fixed)
