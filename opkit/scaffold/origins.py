"""What `opkit new --from` can start a package from."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from opkit.readers import msopgen
from opkit.readers.discovery import Source, find, library
from opkit.readers.mindspore.model import OpInfo
from opkit.readers.model import Reading
from opkit.scaffold.adapting import adapt
from opkit.scaffold.copying import copy_of
from opkit.scaffold.draft import Draft
from opkit.scaffold.op_info import adapt_op_info
from opkit.scaffold.skeleton import skeleton
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import Finding, errors, shown
from opkit.spec.socs import SOCS
from opkit.spec.words import letters_of, listing

T = TypeVar("T")


def draft_from(given: str, name: str, socs: Sequence[str] = ()) -> Draft:
    """`given` is a path or a name. `PATH:OP` picks one of several. Raises InputError."""
    # msopgen's -c has the first prefix, and names a part such as 910B4.
    wished = list(dict.fromkeys(SOCS.parse(s.lower().removeprefix("ai_core-")).name for s in socs))
    place, _, wanted = (given, "", "") if os.path.lexists(given) else given.rpartition(":")
    if not os.path.lexists(place):
        place, wanted = given, ""
    try:
        return _draft(place, wanted, name, wished)
    except KernelError as error:
        raise _refusal(error.findings[0]) from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def _refusal(finding: Finding) -> InputError:
    return InputError("; ".join(filter(None, (finding.message, finding.help))), finding.location)


def _draft(place: str, wanted: str, name: str, socs: Sequence[str]) -> Draft:
    path = Path(place)
    if path.is_file() and path.suffix.lower() == ".json":
        entry = _one(msopgen.operators_in(path.resolve()), place, wanted, name)
        return skeleton(adapt(msopgen.read_operator(entry), name, socs), shown(path))
    source = _source(place, wanted, name)
    reading = source.read(code=False)
    if reading.spec is None or (source.kind == "mindspore" and errors(reading.findings)):
        raise _unreadable(reading)
    origin = f"the library's {reading.name}" if source in library().values() else shown(source.path)
    if source.kind == "package":
        if socs:
            raise InputError("a copy keeps its SoCs, so it does not go with --soc")
        shares_nodes = "onnx" in reading.spec.extras and name != reading.name
        notes = [f"[onnx] still claims the nodes of {reading.name}"] if shares_nodes else []
        return Draft(copy_of(source.path, reading.spec, name), origin, "copy", tuple(notes))
    if info := reading.op_info:
        if reading.unread or not info.is_whole:
            raise _unreadable(reading)
        _require_sound_rows(info)
        return skeleton(adapt_op_info(info, reading.spec, name, socs), origin)
    assert reading.registration
    for fault in reading.registration.list_faults:
        raise InputError(f"{fault.message}; {fault.help}", fault.location)
    targets = reading.registration.targets.values()
    if not reading.spec.signatures or not all(target.signatures for target in targets):
        raise _unreadable(reading)
    return skeleton(adapt(reading.spec, name, socs), origin)


def _source(place: str, wanted: str, name: str) -> Source:
    """As in `opkit.load`, a bare name is the library's first."""
    if place in (shipped := library()):
        return shipped[place]
    sources = find([place])
    if len({source.path for source in sources}) > 1:
        paths = listing(dict.fromkeys(shown(source.path) for source in sources), most=4)
        raise InputError(f"{place} could mean {paths}; give the path of one")
    by_name: dict[str, Source] = {}
    for source in sources:
        number = f".{source.ordinal + 1}" if source.name in by_name else ""
        by_name[source.name + number] = source
    return _one(by_name, place, wanted, name)


def _one(operators: Mapping[str, T], place: str, wanted: str, name: str) -> T:
    """The only one, or else the one that is asked for, or that the package is named after."""
    if len(operators) == 1 and not wanted:
        return next(iter(operators.values()))
    for key, operator in operators.items():
        if letters_of(key) == letters_of(wanted or name):
            return operator
    example = f"{place}:{next(iter(operators))}"
    raise InputError(f"{place} holds {listing(operators)}; pick one, as in --from {example}")


def _require_sound_rows(info: OpInfo) -> None:
    tensors = len(info.inputs) + len(info.outputs)
    for row in info.rows:
        if len(row.cells) != tensors or None in row.cells:
            message = f"this row does not give a known type to each of {tensors} tensors"
            raise InputError(message, row.location)


def _unreadable(reading: Reading) -> InputError:
    if reading.spec is None or reading.kind == "mindspore":
        for finding in errors(reading.findings) or reading.findings:
            return _refusal(finding)
    reasons = [f"{shown(file)}: {reason}" for file, reason in reading.unread[:1]]
    reason = reasons[0] if reasons else "it lists no dtypes"
    return InputError(f"cannot read the whole signature of {reading.name}: {reason}")
