"""The rule that compares a CANN operator's README with its OpDef."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from opkit.readers.cann.registration.model import ReadmeRow, Registration
from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.attributes import Attribute
from opkit.spec.findings import Severity
from opkit.spec.operator import OpSpec, Port
from opkit.spec.words import letters_of, listing

_ATTRIBUTE_KINDS = {"int": "int", "uint": "int", "float": "float", "bool": "bool", "opaque": "str"}


@rule(Severity.NOTE)
def readme_mismatch(op: Subject) -> Iterator[Problem]:
    """A README's table of parameters or of products disagrees with the OpDef.

    Nothing breaks, but users are misled. Names may differ in case and underscores. A product
    marked as supported with no config in the OpDef is normal: another implementation may serve it.

    ```diff
    # README.md
    -| y | 输出 | capped values | FLOAT16、INT8 | ND |
    +| y | 输出 | capped values | FLOAT16、FLOAT | ND |
    ```
    """
    yield from _denied_products(op.registration)
    if tables := op.registration.readme.tables:
        names = {_plain(each.name) for each in op.spec.ports}
        rows = max(tables, key=lambda rows: len(names & {_plain(row.name) for row in rows}))
        yield from _parameter_differences(op.spec, rows)


def _plain(name: str) -> str:
    """A name without what the generated API adds to it."""
    return letters_of(name).removesuffix("optional").removesuffix("ref")


def _denied_products(registration: Registration) -> Iterator[Problem]:
    products = registration.readme.products
    supported = {soc for product in products if product.supported for soc in product.socs}
    for product in products:
        for soc in product.socs:
            if soc not in supported and (target := registration.targets.get(soc)):
                yield Problem(
                    product.location,
                    f"the README marks {soc} as unsupported, but the OpDef has a config for it",
                    "mark it as supported, or drop the config",
                    [(target.location, "added here")],
                )


def _parameter_differences(spec: OpSpec, rows: Sequence[ReadmeRow]) -> Iterator[Problem]:
    declared: dict[str, Sequence[Port | Attribute]] = {
        "input": spec.inputs,
        "output": spec.outputs,
        "attribute": spec.attributes,
    }
    names = {_plain(each.name) for group in declared.values() for each in group}
    documented = {_plain(row.name) for row in rows}
    strangers = [row for row in rows if _plain(row.name) not in names]
    renamed, absent = list[tuple[Port | Attribute, ReadmeRow]](), list[Port | Attribute]()
    tensors, attributes = [], []
    for role, group in declared.items():
        own = {_plain(row.name): row for row in rows[::-1] if role in row.roles}
        pairs = [(each, own[_plain(each.name)]) for each in group if _plain(each.name) in own]
        lacking = [each for each in group if _plain(each.name) not in documented]
        spare = [row for row in strangers if role in row.roles]
        if len(lacking) == len(spare):
            renamed += zip(lacking, spare, strict=True)
            pairs += zip(lacking, spare, strict=True)
            strangers = [row for row in strangers if row not in spare]
        else:
            absent += lacking
        tensors += [(role, each, row) for each, row in pairs if isinstance(each, Port)]
        attributes += [(each, row) for each, row in pairs if isinstance(each, Attribute)]

    if renamed:
        ours, theirs = (listing(each.name for each in side) for side in zip(*renamed, strict=True))
        message = f"the README has {theirs} where the OpDef has {ours}"
        related = [(renamed[0][0].location, "declared here")]
        yield Problem(renamed[0][1].location, message, "use the OpDef's names", related)
    if strangers:
        message = (
            f"the README describes {listing(r.name for r in strangers)}, which the OpDef lacks"
        )
        related = [(spec.location, "the OpDef is registered here")]
        yield Problem(strangers[0].location, message, "use the OpDef's parameters", related)
    if absent:
        message = f"the README's table leaves out {listing(dict.fromkeys(e.name for e in absent))}"
        related = [(absent[0].location, "declared here")]
        yield Problem(rows[0].location, message, "add a row for each", related)
    yield from _dtype_differences(spec, tensors)
    yield from _type_differences(attributes)


def _type_differences(attributes: Sequence[tuple[Attribute, ReadmeRow]]) -> Iterator[Problem]:
    for attribute, row in attributes:
        kinds = {_ATTRIBUTE_KINDS.get(dtype.kind, dtype.kind) for dtype in row.dtypes or ()}
        if len(kinds) == 1 and not attribute.item_type and attribute.type not in kinds:
            message = (
                f"the README makes {row.name} {listing(kinds)}, but the OpDef {attribute.type}"
            )
            related = [(attribute.location, "declared here")]
            yield Problem(row.location, message, "give the OpDef's type", related)


def _dtype_differences(
    spec: OpSpec, tensors: Sequence[tuple[str, Port, ReadmeRow]]
) -> Iterator[Problem]:
    groups = defaultdict(list)
    for role, port, row in tensors:
        real = set(spec.dtypes_of(port.name, is_output=role == "output"))
        if real and row.dtypes is not None:
            for verb, dtypes in (("promises", row.dtypes - real), ("omits", real - row.dtypes)):
                if dtypes:
                    groups[verb, listing(sorted(dtypes, key=str))].append((port, row))
    for (verb, words), found in groups.items():
        names = listing(dict.fromkeys(row.name for _, row in found))
        clause = "the OpDef lacks" if verb == "promises" else "the OpDef has"
        yield Problem(
            found[0][1].location,
            f"for {names} the README {verb} {words}, which {clause}",
            "list the OpDef's dtypes",
            [(found[0][0].location, "its dtypes are declared here")],
        )
