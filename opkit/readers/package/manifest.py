"""op.toml to `OpSpec`."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from math import prod
from pathlib import Path

from opkit.readers.package.creators import read_creators
from opkit.readers.package.keys import read_keys, read_variants
from opkit.readers.toml import Value
from opkit.spec.attributes import ATTRIBUTE_TYPES, Attribute
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.errors import InputError, KernelError, fault
from opkit.spec.findings import Finding, Location
from opkit.spec.layouts import LAYOUTS, Layout
from opkit.spec.operator import OpSpec, Port, Presence, Signature, TensorType
from opkit.spec.scheduled import FORMULA
from opkit.spec.socs import SOCS
from opkit.spec.words import suggest

MANIFEST = "op.toml"
FORMAT = 1
MAX_SIGNATURES = 10_000
MAX_LISTED = 256
"""Of inputs, of outputs and of attributes."""
OPERATOR_NAME = re.compile(r"[a-z][a-z0-9_]{0,99}")

_EXTRAS = ("mindspore",)
_FIELDS = (
    *("format", "name", "type", "summary", "socs", "inputs", "outputs", "attrs", "signatures"),
    *("key", "select", "variants", "fusable", "auto_sync", "tolerance", "onnx", *_EXTRAS),
)


def read_manifest(file: Path) -> tuple[str, OpSpec | None, tuple[Finding, ...]]:
    """The operator's name, and either its spec or what is wrong with the file."""
    name = file.parent.name
    try:
        root = Value.load(file)
        name = _stated_name(root) or name
        if not _has_formula(root, file.parent):
            return name, _spec(root, is_formula=False), ()
        from opkit.readers.package.formula import read_formula

        return name, read_formula(file.parent, _spec(root, is_formula=True)), ()
    except KernelError as error:
        return name, None, error.findings


def read_name(file: Path) -> str:
    """The name that `read_manifest` gives, for a small part of its cost."""
    with suppress(KernelError):
        return _stated_name(Value.load(file)) or file.parent.name
    return file.parent.name


def _stated_name(root: Value) -> str | None:
    stated = root.get("name", None).raw
    return stated if isinstance(stated, str) and OPERATOR_NAME.fullmatch(stated) else None


def type_name(name: str) -> str:
    """`reverse_sequence` to `ReverseSequence`."""
    return "".join(part.capitalize() for part in name.split("_"))


def listed(value: Value) -> list[Value]:
    """The inputs, the outputs or the attributes."""
    if len(items := value.items()) > MAX_LISTED:
        value.fail(f"{value.label} has {len(items):,} entries, but the limit is {MAX_LISTED}")
    return items


def require_distinct(entries: Iterable[Value]) -> None:
    seen = set()
    for entry in entries:
        if (name := entry["name"].of(str).strip()) in seen:
            entry["name"].fail(f"the name `{name}` is used twice", "give each a name of its own")
        seen.add(name)


def _has_formula(root: Value, folder: Path) -> bool:
    """A package has compute.py or its own kernels. With both, an edit to one would do nothing."""
    if not (folder / FORMULA).is_file():
        if "fusable" in root:
            root["fusable"].fail(f"only an operator with {FORMULA} can be fused")
        return False
    advice = f"remove it, or remove {FORMULA} if you have taken the kernel over"
    for field in ("key", "select", "variants", "auto_sync"):
        if field in root:
            root[field].fail(f"the scheduler decides `{field}` for {FORMULA}", advice)
    for name in ("tiling.py", "kernel.py"):
        if (folder / name).exists():
            message = f"the scheduler writes {name} for {FORMULA}, so this one would not be used"
            raise fault("broken-code", Location(folder / name), message, advice)
    return True


def _spec(root: Value, is_formula: bool) -> OpSpec:
    if "format" not in root:
        root.fail(
            f"{MANIFEST} does not say which format it has", f"start it with `format = {FORMAT}`"
        )
    if (version := root["format"].of(int)) != FORMAT:
        advice = "upgrade opkit" if version > FORMAT else ""
        root["format"].fail(f"this is format {version}, but opkit reads format {FORMAT}", advice)
    root.allow(_FIELDS)
    if not OPERATOR_NAME.fullmatch(name := root["name"].of(str)):
        root["name"].fail(f"{name!r} cannot name an operator", "use snake_case, such as my_op")
    socs = _socs(root["socs"])
    inputs = tuple(_port(entry, is_input=True) for entry in listed(root["inputs"]))
    outputs = tuple(_port(entry, is_input=False) for entry in listed(root["outputs"]))
    if not outputs:
        root["outputs"].fail("an operator needs an output")
    attributes = tuple(map(_attribute, listed(root.get("attrs", []))))
    require_distinct(e for key in ("inputs", "outputs", "attrs") for e in root.get(key, []).items())
    signatures: list[Signature] = []
    for entry in root["signatures"].one_or_more():
        signatures += _signatures(entry, inputs + outputs, socs, MAX_SIGNATURES - len(signatures))
    keys = read_keys(root, inputs, outputs, signatures)
    if "mindspore" in root:
        from opkit.readers.package.mindspore import check_table

        check_table(root["mindspore"], inputs, outputs, attributes)
    exact, tolerances = _tolerance(root.get("tolerance", {}))
    return OpSpec(
        name=name,
        type=_identifier(root.get("type", type_name(name))),
        location=root["name"].location,
        socs=socs,
        inputs=inputs,
        outputs=outputs,
        attributes=attributes,
        signatures=tuple(signatures),
        keys=keys,
        variants=() if is_formula else read_variants(root, keys),
        fusable=root.get("fusable", is_formula).of(bool),
        summary=root.get("summary", "").of(str),
        auto_sync=root.get("auto_sync", True).of(bool),
        exact=exact,
        tolerances=tolerances,
        creators=read_creators(root, name),
        extras={table: root[table].of(dict) for table in _EXTRAS if table in root},
    )


def _identifier(value: Value) -> str:
    name = value.of(str)
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name) or name == "socs":
        advice = "use ASCII letters, digits and _, and neither a Python keyword nor `socs`"
        value.fail(f"{name!r} cannot be used as a name", advice)
    return name


def _socs(value: Value) -> tuple[str, ...]:
    return tuple({item.named(SOCS, "soc-mismatch").name: None for item in value.one_or_more()})


def _port(entry: Value, is_input: bool) -> Port:
    entry.allow(("name", "optional", "dynamic", "value_dependent" if is_input else "chosen"))
    flags = [kind for kind in Presence if entry.get(kind.value, False).of(bool)]
    if len(flags) > 1:
        entry.fail("a tensor cannot be both optional and dynamic", "a dynamic list may be empty")
    presence = flags[0] if flags else Presence.REQUIRED
    value_dependent, chosen = (entry.get(f, False).of(bool) for f in ("value_dependent", "chosen"))
    name = _identifier(entry["name"])
    return Port(name, entry.location, presence, value_dependent, chosen=chosen)


def _attribute(entry: Value) -> Attribute:
    entry.allow(("name", "type", "default"))
    name, type_ = _identifier(entry["name"]), entry["type"].named(ATTRIBUTE_TYPES)
    required = Attribute(name, type_, True, None, entry.location)
    if "default" not in entry:
        return required
    try:
        return Attribute(name, type_, False, required.convert(entry["default"].raw), entry.location)
    except InputError as error:
        entry["default"].fail(str(error))


def _signatures(
    entry: Value, ports: tuple[Port, ...], socs: tuple[str, ...], room: int
) -> Iterator[Signature]:
    """Multiply out the lists of one [[signatures]] table."""
    names = [port.name for port in ports]
    entry.allow([*names, "socs", "layouts"], "tensor")
    if "socs" in entry:
        for soc in set(chosen := _socs(entry["socs"])).difference(socs):
            entry["socs"].fail(f"{soc} is not among the operator's `socs`", rule="soc-mismatch")
        socs = chosen
    choices: dict[str, list[tuple[TensorType, Value]]] = {}
    follows: dict[str, str] = {}
    for name in names:
        if name not in entry:
            given = next((other for other in names if other in entry), None)
            example = f"same as {given}" if given else "f16"
            entry.fail(f"{entry.label} has no `{name}`", f'add one, such as {name} = "{example}"')
        value = entry[name]
        if isinstance(value.raw, str) and (words := value.raw.split())[:2] == ["same", "as"]:
            follows[name] = " ".join(words[2:])
        else:
            choices[name] = [(_tensor_type(item), item) for item in value.one_or_more()]
    leaders = {name: _leader(name, follows, entry, names) for name in names}
    arrangements: list[dict[str, Layout]] = [{}] if "layouts" in names else _layouts(entry, names)
    if len(arrangements) * prod(map(len, choices.values())) > room:
        entry.fail(f"the lists multiply out to more than {MAX_SIGNATURES:,} signatures")
    for layouts, combination in product(arrangements, product(*choices.values())):
        picked = dict(zip(choices, combination, strict=True))
        types = {name: picked[leaders[name]][0] for name in names}
        types |= {name: types[name]._replace(layout=layout) for name, layout in layouts.items()}
        yield Signature(types, socs, picked[leaders[names[0]]][1].location)


def _layouts(entry: Value, names: list[str]) -> list[dict[str, Layout]]:
    """The layouts that go together, each time for all of a table's dtypes."""
    found = []
    for table in entry["layouts"].one_or_more() if "layouts" in entry else ():
        table.allow(names, "tensor")
        found.append({name: value.named(LAYOUTS) for name, value in table.fields()})
    return found or [{}]


def _leader(name: str, follows: dict[str, str], entry: Value, names: list[str]) -> str:
    """The tensor whose type a chain of "same as" leads to."""
    chain = [name]
    while (leader := follows.get(chain[-1])) is not None:
        if leader not in names:
            entry[chain[-1]].fail(f"there is no tensor `{leader}`", suggest(leader, names))
        if leader in chain:
            entry[chain[-1]].fail(f"`same as {leader}` leads round in a circle", "give one a dtype")
        chain.append(leader)
    return chain[-1]


def _tensor_type(value: Value) -> TensorType:
    dtype, colon, layout = value.of(str).partition(":")
    return TensorType(
        value.named(DTYPES, text=dtype), value.named(LAYOUTS, text=layout) if colon else Layout.ND
    )


def _tolerance(value: Value) -> tuple[bool, dict[DType, float]]:
    if value.raw == "exact":
        return True, {}
    if not isinstance(value.raw, dict):
        value.fail('`tolerance` must be "exact", or a table such as { f32 = 1e-4 }')
    tolerances = {}
    for name, share in value.fields():
        if (dtype := share.named(DTYPES, text=name)).kind not in ("float", "complex"):
            share.fail(f"{dtype} is always compared exactly")
        if type(share.raw) not in (int, float) or not 0 <= share.raw < 1:
            share.fail(f"a tolerance is a relative error from 0 to below 1, not {share.raw!r}")
        tolerances[dtype] = float(share.raw)
    return False, tolerances
