"""Rules on a CANN operator's OpDef, and on the build files that must name it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.findings import Severity
from opkit.spec.operator import OpSpec
from opkit.spec.words import listing

if TYPE_CHECKING:
    from opkit.readers.cann.registration.model import Registration


@rule()
def def_list_invalid(op: Subject) -> Iterator[Problem]:
    """An OpDef has a list of dtypes or formats that the toolkit refuses, so the build fails.

    `DataType` and `Format` give one value for each column, so all of them have the same length.
    `DataTypeList` and `FormatList` are multiplied with the columns, so they give each value once.

    ```diff
    # op_host/soft_cap_def.cpp
    -        this->Input("x").ParamType(REQUIRED).DataType(DTYPES).FormatList({ge::FORMAT_ND, ge::FORMAT_ND});
    +        this->Input("x").ParamType(REQUIRED).DataType(DTYPES).FormatList({ge::FORMAT_ND});
    ```
    """
    for fault in op.reading.registration.list_faults if op.reading.registration else ():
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
    entries = op.reading.registration.build_entries if op.reading.registration else ()
    for position, entry in enumerate(entries):
        for earlier in entries[:position]:
            shared = [soc for soc in entry.socs if soc in earlier.socs]
            if shared and entry.type.name == earlier.type.name:
                yield Problem(
                    entry.type.location,
                    f"{entry.type.name} has a second entry for {listing(shared)}",
                    "merge the two",
                    [(earlier.type.location, "the first is here")],
                )
                break


@rule()
def op_name_mismatch(op: Subject) -> Iterator[Problem]:
    """A prototype, a config or a build file calls the operator by another name than its OpDef.

    The build joins these files by name, so the one that differs is left out: binaries or the
    prototype go missing. It usually comes of copying another operator's file. It is a warning
    where the build has a default to fall back on.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -  "op_type": "Softcap",
    +  "op_type": "SoftCap",
    ```
    """
    if registration := op.reading.registration:
        registered = [(op.spec.location, f"the OpDef registers {op.spec.type}")]
        for check in (_prototype_names, _config_names, _build_names):
            for problem in check(op.spec, registration):
                yield problem._replace(related=problem.related or registered)


def _prototype_names(spec: OpSpec, registration: Registration) -> Iterator[Problem]:
    for prototype in registration.prototypes:
        opening, closing = prototype.type, prototype.closing_type
        if opening.name != closing.name:
            yield Problem(
                closing.location,
                f"REG_OP({opening.name}) ends with OP_END_FACTORY_REG({closing.name})",
                "name the same type in both",
                [(opening.location, "it starts here")],
            )
        elif not registration.prototype_of(spec.type):
            is_misspelt = _letters(opening.name) == _letters(spec.type)
            if is_misspelt or len(registration.prototypes) == 1:
                yield Problem(
                    opening.location,
                    f"the prototype registers {opening.name}, but the OpDef {spec.type}",
                    "use one name, or a graph cannot reach the kernel",
                    severity=None if is_misspelt else Severity.WARNING,
                )


def _config_names(spec: OpSpec, registration: Registration) -> Iterator[Problem]:
    advice, wanted = f"write {spec.type}", f"{spec.name}_binary.json"
    files = {config.place.file for config in registration.binaries}
    for config in registration.binaries:
        file, location = config.place.file, (config.place / "op_type").location
        if file.with_name(wanted) not in files:
            message = f"the build looks for {wanted}, so it does not use {config.soc}/{file.name}"
            yield Problem(location, message, "rename or delete the file", severity=Severity.WARNING)
        elif file.name == wanted and config.type != spec.type:
            yield Problem(
                location, f"the {config.soc} config is for {config.type}, not {spec.type}", advice
            )
    sections = registration.key_sections
    served = {section.soc for section in sections if section.type.name == spec.type}
    for soc, (name, location), _ in sections:
        if soc not in served:
            message = f"the {soc} simplified-key file has a section for {name}, not {spec.type}"
            yield Problem(location, message, advice, severity=Severity.WARNING)


def _build_names(spec: OpSpec, registration: Registration) -> Iterator[Problem]:
    file, words = registration.definition, registration.cmake_types
    if words and not any("$" in w.name or file.name.startswith(f"{w.name}_def") for w in words):
        yield Problem(
            words[0].location,
            f"OPTYPE {listing(word.name for word in words)} does not select {file.name}, "
            "so the OpDef is not built",
            f"write OPTYPE {file.stem.removesuffix('_def')}",
        )
    names = [entry.type for entry in registration.build_entries]
    if names and all(name != spec.type for name, _ in names):
        message = f"the build settings are for {names[0].name}, not {spec.type}"
        yield Problem(names[0].location, message, f"write {spec.type}", severity=Severity.WARNING)


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
