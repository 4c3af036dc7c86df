"""An OpDef and its per-SoC configs to one `Target` for each SoC, and to the `OpSpec`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from opkit.readers.cann.layout import snake_case
from opkit.readers.cann.registration.builders import ParamDef
from opkit.readers.cann.registration.columns import Column, Lists
from opkit.readers.cann.registration.model import ListFault, Target
from opkit.readers.cann.registration.op_def import Declared
from opkit.readers.model import tensor_names
from opkit.spec.findings import Unread
from opkit.spec.operator import OpSpec, Port, Reference, Signature


class Resolved(NamedTuple):
    spec: OpSpec
    targets: list[Target]
    faults: list[ListFault]
    unread: list[Unread]


class _Tensors(NamedTuple):
    inputs: tuple[ParamDef, ...]
    outputs: tuple[ParamDef, ...]


def resolve(name: str, declared: Declared) -> Resolved:
    (op_type, location), op_def = declared
    base, configs = op_def.base, op_def.core.configs
    groups: list[tuple[_Tensors, list[str]]] = []
    for soc, (config, _) in configs.items():
        tensors = _Tensors(
            _merged(base.inputs, config.inputs), _merged(base.outputs, config.outputs)
        )
        if (socs := next((socs for other, socs in groups if other == tensors), None)) is None:
            groups.append((tensors, socs := []))
        socs.append(soc)
    if not groups:
        groups = [(_Tensors(tuple(base.inputs.values()), tuple(base.outputs.values())), [])]

    signatures, targets = list[Signature](), dict[str, Target]()
    faults, unread = list[ListFault](), list[Unread]()
    for tensors, socs in groups:
        lists, own = Lists(*tensors), tuple[Signature, ...]()
        if reason := lists.unknown():
            unread.append(Unread(location.file, reason))
        elif found := list(lists.faults()):
            faults += found
        else:
            own = _signatures(tensors, lists.columns(), tuple(socs))
        signatures += own
        targets |= {soc: _target(declared, soc, tensors, own) for soc in socs}

    spec = OpSpec(
        name,
        op_type,
        location,
        tuple(configs),
        _ports_on_any_soc(base.inputs.values(), (tensors.inputs for tensors, _ in groups)),
        _ports_on_any_soc(base.outputs.values(), (tensors.outputs for tensors, _ in groups)),
        tuple(each.attribute for each in op_def.attributes.values()),
        tuple(signatures),
    )
    return Resolved(spec, [targets[soc] for soc in configs], faults, unread)


def _merged(base: dict[str, ParamDef], overrides: dict[str, ParamDef]) -> tuple[ParamDef, ...]:
    merged = {n: base[n].overridden_by(p) if n in base else p for n, p in overrides.items()}
    return tuple((base | merged).values())


def _port(param: ParamDef) -> Port:
    return Port(
        param.name, param.location, param.presence, param.value_dependent, param.initial_value
    )


def _ports_on_any_soc(
    base: Iterable[ParamDef], by_soc: Iterable[Sequence[ParamDef]]
) -> tuple[Port, ...]:
    first = {param.name: param for param in base}
    dependent = set()
    for param in (param for params in by_soc for param in params):
        first.setdefault(param.name, param)
        if param.value_dependent:
            dependent.add(param.name)
    return tuple(replace(_port(p), value_dependent=p.name in dependent) for p in first.values())


def _signatures(
    tensors: _Tensors, columns: Sequence[Column], socs: tuple[str, ...]
) -> tuple[Signature, ...]:
    names = tensor_names([p.name for p in tensors.inputs], [p.name for p in tensors.outputs])
    params = tensors.inputs + tensors.outputs
    location = next((p.lists["dtype"].location for p in params if "dtype" in p.lists), None)
    if location is None:
        return ()
    return tuple(Signature(dict(zip(names, c, strict=True)), socs, location) for c in columns)


def _target(
    declared: Declared, soc: str, tensors: _Tensors, signatures: tuple[Signature, ...]
) -> Target:
    (op_type, registered), core = declared.type, declared.op_def.core
    config, location = core.configs[soc]
    derived = Reference(snake_case(op_type), registered)
    return Target(
        soc,
        location,
        tuple(map(_port, tensors.inputs)),
        tuple(map(_port, tensors.outputs)),
        signatures,
        config.settings.get("opFile.value", derived),
        config.settings.get("opInterface.value", derived),
        any(param.shape_depends_on_compute for param in tensors.outputs),
        core.checks_support,
    )
