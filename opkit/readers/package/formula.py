"""A package that has compute.py: its keys, variants, tiling and kernels come from the scheduler."""

from __future__ import annotations

import ast
from dataclasses import replace
from pathlib import Path

from opkit.compute.cases import Follow
from opkit.compute.formula import Formula
from opkit.compute.schedule import schedule
from opkit.portable.types import named_parameters
from opkit.readers.package.keys import read_keys, read_variants
from opkit.readers.toml import Value
from opkit.spec.attributes import Attribute
from opkit.spec.errors import fault
from opkit.spec.findings import Location, Related
from opkit.spec.operator import OpSpec, Port


def read_formula(folder: Path, spec: OpSpec) -> OpSpec:
    """Raises KernelError."""
    formula = Formula(folder)
    if not (formula.function and isinstance(node := formula.function.node, ast.FunctionDef)):
        message = "compute.py needs a function named `compute`"
        raise fault("missing-definition", Location(formula.module.path), message)
    location = formula.function.location
    if (taken := tuple(each.name for each in named_parameters(node.args))) != spec.parameters:
        message = (
            f"compute takes ({', '.join(taken)}), but is called with ({', '.join(spec.parameters)})"
        )
        advice = "list the parameters in the order of op.toml, under the same names"
        things: list[Port | Attribute] = [*spec.inputs, *spec.attributes]
        misplaced = (each for n, each in enumerate(things) if each.name not in taken[n : n + 1])
        related = [Related(e.location, f"`{e.name}` is registered here") for e in misplaced][:1]
        raise fault("parameter-mismatch", location, message, advice, *related)
    return scheduled(spec, location, formula.follow)


def scheduled(spec: OpSpec, location: Location, follow: Follow) -> OpSpec:
    """The spec, with what the scheduler adds to it."""
    written = schedule(spec, location, follow)
    root = Value.written_for(location, written.manifest)
    keys = read_keys(root, spec.inputs, spec.outputs, spec.signatures)
    return replace(spec, keys=keys, variants=read_variants(root, keys), schedule=written)
