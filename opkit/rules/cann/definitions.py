"""Rules on a CANN operator's OpDef, and on the build files that must name it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from opkit.readers.cann.registration.model import Registration
from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.findings import Location, Severity
from opkit.spec.operator import OpSpec
from opkit.spec.words import letters_of, listing


@rule()
def def_list_invalid(op: Subject) -> Iterator[Problem]:
    """An OpDef has a list of dtypes or formats that the toolkit refuses, so the build fails.

    `DataType` and `Format` give one value for each column, so all of them have the same length.
    `DataTypeList` and `FormatList` are multiplied with the columns, so they give each value once.

    ```diff
    # op_host/soft_cap_def.cpp
    -        this->Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT16});
    +        this->Input("bias").ParamType(OPTIONAL).DataType(DTYPES);
    ```
    """
    for fault in op.registration.list_faults:
        yield Problem(*fault)


@rule(Severity.WARNING)
def build_config_duplicate(op: Subject) -> Iterator[Problem]:
    """ascendc_config.json has two entries for one operator on one SoC.

    The build finds its options by searching for the line, so with two it gets a mixture. Entries
    for different SoCs are fine.

    ```diff
    # ../../scripts/kernel/binary_config/ascendc_config.json
    -  {"name": "SoftCap", "compute_units": ["ascend910b"], "auto_sync": false},
       {"name": "SoftCap", "compute_units": ["ascend910b"], "auto_sync": true}
    ```
    """
    entries = op.registration.build_entries
    for position, entry in enumerate(entries):
        for earlier in entries[:position]:
            if shared := [soc for soc in entry.socs if soc in earlier.socs]:
                yield Problem(
                    entry.type.location,
                    f"{entry.type.name} has a second entry for {listing(shared)}",
                    "merge the two",
                    [(earlier.type.location, "the first is here")],
                )
                break


@rule()
def op_name_mismatch(op: Subject) -> Iterator[Problem]:
    """A prototype, host code, a config or a build file names another operator than the OpDef.

    The build joins these files by name, so the one that differs is left out: binaries, tiling,
    inference or the prototype go missing. It usually comes of copying another operator's file. It
    is a warning where the build has a default to fall back on, or the other operator may be meant.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -  "op_type": "Softcap",
    +  "op_type": "SoftCap",
    ```
    """
    spec, registration = op.spec, op.registration
    claims = list(_other_names(spec, registration))
    if len({claim.name for claim in claims}) == 1 < len({claim.source for claim in claims}):
        yield Problem(
            spec.location,
            f"the OpDef registers {spec.type}, but the other files name {claims[0].name}",
            f"rename the class to {claims[0].name}",
            [(claim.location, f"the {claim.source}") for claim in claims],
        )
    else:
        for source, name, location, severity in claims:
            message = f"the {source} is for {name}, but the OpDef registers {spec.type}"
            related = [(spec.location, "registered here")]
            yield Problem(location, message, f"write {spec.type}", related, severity)
    yield from _unclosed_prototypes(registration)
    yield from _unused_files(spec, registration)


class _Claim(NamedTuple):
    source: str
    name: str | None
    location: Location
    severity: Severity | None = None


def _other_names(spec: OpSpec, registration: Registration) -> Iterator[_Claim]:
    for prototype in () if registration.prototype_of(spec.type) else registration.prototypes:
        name, location = prototype.type
        # A folder may hold only another operator's prototype, but then the file is named for that.
        if letters_of(name) == letters_of(spec.type):
            yield _Claim("prototype", name, location)
        elif location.file.stem == f"{spec.name}_proto":
            yield _Claim("prototype", name, location, Severity.WARNING)
    for config in registration.binaries:
        if config.type != spec.type and config.place.file.name == f"{spec.name}_binary.json":
            yield _Claim("binary config", config.type, (config.place / "op_type").location)
    sections = registration.key_sections
    served = {section.soc for section in sections if section.type.name == spec.type}
    for soc, (name, location), _ in sections:
        if soc not in served:
            yield _Claim("simplified-key section", name, location, Severity.WARNING)
    yield from _host_names(spec, registration)


def _host_names(spec: OpSpec, registration: Registration) -> Iterator[_Claim]:
    """A folder may serve other operators too, so only what this one lacks is taken for a slip."""
    uses = registration.host_names
    served = {(use.macro, use.key) for use in uses if use.type.name == spec.type}
    if ("IMPL_OP", "") in served:
        served |= {("IMPL_OP_OPTILING", ""), ("IMPL_OP_INFERSHAPE", "")}
    if any(macro.startswith("IMPL_OP") for macro, _ in served):
        served.add(("IMPL_OP", ""))
    tiled = {use.type.name for use in uses if use.macro in ("IMPL_OP", "IMPL_OP_OPTILING")}
    reported = set()
    for macro, (name, location), key in uses:
        if (macro, key) in served or name in reported or registration.prototype_of(name):
            continue
        ours, theirs, stem = map(letters_of, (spec.type, name, location.file.stem))
        namesakes = [each for each in (ours, theirs) if stem.startswith(each)]
        is_theirs = max(namesakes, key=len, default=ours) != ours
        if not is_theirs and (macro.startswith("IMPL_OP") or name not in tiled):
            reported.add(name)
            yield _Claim("host code", name, location, None if ours == theirs else Severity.WARNING)


def _unclosed_prototypes(registration: Registration) -> Iterator[Problem]:
    for opening, closing in ((each.type, each.closing_type) for each in registration.prototypes):
        if opening.name != closing.name:
            yield Problem(
                closing.location,
                f"REG_OP({opening.name}) ends with OP_END_FACTORY_REG({closing.name})",
                "name the same type in both",
                [(opening.location, "it starts here")],
            )


def _unused_files(spec: OpSpec, registration: Registration) -> Iterator[Problem]:
    related = [(spec.location, "the OpDef is here")]
    file, words = spec.location.file, registration.cmake_types
    if words and not any("$" in w.name or file.name.startswith(f"{w.name}_def") for w in words):
        yield Problem(
            words[0].location,
            f"OPTYPE {listing(word.name for word in words)} does not select {file.name}",
            f"write OPTYPE {file.stem.removesuffix('_def')}, or the OpDef is left out of the build",
            related,
            Severity.WARNING if registration.cmake_names_definition else None,
        )
    wanted = f"{spec.name}_binary.json"
    for config in registration.binaries:
        if (file := config.place.file).name != wanted:
            yield Problem(
                Location(file),
                f"the build looks for {wanted}, so it does not use {config.soc}/{file.name}",
                "rename the file, or delete it and build from the OpDef",
                related,
                Severity.WARNING,
            )
