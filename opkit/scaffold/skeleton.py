"""A package that has a whole registration, and functions that say what is left to write."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

from opkit.scaffold.adapting import Adapted, zero_of
from opkit.scaffold.draft import Draft, filled
from opkit.spec.attributes import Attribute, plain_value
from opkit.spec.operator import OpSpec, Port, Presence, Signature
from opkit.system.toml_text import as_toml

_WIDTH = 100
_WRAPPED = {Presence.REQUIRED: "{}", Presence.OPTIONAL: "{} | None", Presence.DYNAMIC: "list[{}]"}


def skeleton(adapted: Adapted, origin: str) -> Draft:
    spec = adapted.spec
    taken = {*spec.parameters, *(port.name for port in spec.outputs)}

    def free(name: str) -> str:
        return free(f"{name}_") if name in taken else name

    def tensors(ports: Sequence[Port], kind: str) -> list[str]:
        return [f"{port.name}: {_WRAPPED[port.presence].format(kind)}" for port in ports]

    def results(kind: str) -> str:
        kinds = [_WRAPPED[port.presence].format(kind) for port in spec.outputs]
        return kinds[0] if len(kinds) == 1 else f"tuple[{', '.join(kinds)}]"

    attributes = [f"{attribute.name}: {attribute.type}" for attribute in spec.attributes]
    hosts = [*tensors(spec.inputs, "Tensor"), *attributes]
    kernels = [f"{free('core')}: Core", *tensors(spec.ports, "Global"), f"{free('t')}: Tiling"]
    names = {
        "spec": spec,
        "infer": _call("def infer", hosts, f" -> {results('Shape')}:"),
        "strategy": _call("def tiles", [f"{free('host')}: Host", *hosts], " -> Plan:"),
        "kernel": _call("def compute", kernels, " -> None:"),
        "golden": _call(
            "def golden", [*tensors(spec.inputs, "Array"), *attributes], f" -> {results('Array')}:"
        ),
        "case": _call("    Case", ['"first"', *_case_arguments(spec)], ","),
    }
    files = filled(Path(__file__).with_name("templates"), spec.name, **names)
    manifest = "".join(f"{line}\n" for line in _manifest(adapted)).encode(errors="replace")
    return Draft({"op.toml": manifest, **files}, origin, "skeleton", adapted.notes)


def _case_arguments(spec: OpSpec) -> Iterator[str]:
    for port in spec.inputs:
        if port.presence is not Presence.OPTIONAL:
            yield f"{port.name}={'[(7, 33)]' if port.presence is Presence.DYNAMIC else '(7, 33)'}"
    for attribute in spec.attributes:
        if attribute.required:
            zero = plain_value(zero_of(attribute))
            yield f"{attribute.name}={as_toml(zero) if zero == '' else zero}"


def _call(start: str, items: Sequence[str], end: str, brackets: str = "()") -> str:
    """On one line if it fits, and else with an item on each."""
    if len(line := f"{start}{brackets[0]}{', '.join(items)}{brackets[1]}{end}") <= _WIDTH:
        return line
    indent = start[: len(start) - len(start.lstrip())]
    lines = "".join(f"{indent}    {item},\n" for item in items)
    return f"{start}{brackets[0]}\n{lines}{indent}{brackets[1]}{end}"


def _field(key: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return _call(f"{key} = ", list(map(as_toml, value)), "", "[]")
    return f"{key} = {as_toml(value)}"


def _manifest(adapted: Adapted) -> Iterator[str]:
    spec = adapted.spec
    for note in adapted.notes:
        text = "".join(each if each.isprintable() else "?" for each in note)
        yield from wrap(text, _WIDTH, initial_indent="# NOTE: ", subsequent_indent="#   ")
    fields = {
        "format": 1,
        "name": spec.name,
        "type": spec.type,
        "socs": spec.socs,
        "inputs": list(map(_port, spec.inputs)),
        "outputs": list(map(_port, spec.outputs)),
        **({"attrs": list(map(_attribute, spec.attributes))} if spec.attributes else {}),
    }
    yield from _table("", fields)
    for group in _groups(spec.signatures):
        socs = {} if group[0].socs == spec.socs else {"socs": group[0].socs}
        yield from _table("[[signatures]]", socs | (_lists(group) or {}))
    yield from _table("[[variants]]", {"tiling": "Tiling", "kernel": "compute"})
    for name, table in spec.extras.items():
        yield from _table(f"[{name}]", {k: v for k, v in table.items() if not isinstance(v, dict)})
        for key, inner in table.items():
            yield from _table(f"[{name}.{key}]", inner) if isinstance(inner, dict) else ()


def _table(header: str, fields: Mapping[str, Any]) -> Iterator[str]:
    yield from ("", header) if header else ()
    yield from (_field(key, value) for key, value in fields.items())


def _port(port: Port) -> dict[str, Any]:
    flags = {
        port.presence.value: port.presence is not Presence.REQUIRED,
        "value_dependent": port.value_dependent,
        "chosen": port.chosen,
    }
    return {"name": port.name, **{flag: True for flag, is_set in flags.items() if is_set}}


def _attribute(attribute: Attribute) -> dict[str, Any]:
    entry = {"name": attribute.name, "type": attribute.type}
    return entry if attribute.required else entry | {"default": plain_value(attribute.default)}


def _groups(signatures: Sequence[Signature]) -> list[list[Signature]]:
    """Neighbours that one [[signatures]] table can give, so that their order is kept."""
    groups: list[list[Signature]] = []
    for signature in signatures:
        if groups and groups[-1][0].socs == signature.socs and _lists([*groups[-1], signature]):
            groups[-1].append(signature)
        else:
            groups.append([signature])
    return groups


def _lists(group: Sequence[Signature]) -> dict[str, Any] | None:
    """One tensor's list, and a type or "same as" for each other. None if that cannot say it."""
    fields: dict[str, Any] = {}
    leader = None
    for name in group[0].types:
        types = [str(signature.types[name]) for signature in group]
        if len(set(types)) == 1:
            fields[name] = types[0]
        elif leader is None:
            leader, fields[name] = name, types
        elif types == fields[leader]:
            fields[name] = f"same as {leader}"
        else:
            return None
    return fields
