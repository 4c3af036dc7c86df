"""What a package must hold."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from opkit.readers.package.manifest import MANIFEST, type_name
from opkit.spec.findings import Finding, Location

FILES = {
    "tiling.py": "the shape rule and the tiling strategies",
    "kernel.py": "the kernels",
    "golden.py": "the NumPy reference",
}
GOLDEN_FUNCTIONS = {"golden": (), "validate": (), "error_scale": (), "draw": ("rng",)}
"""What golden.py may define, and what each takes before the inputs and attributes."""


def is_vendor_style(defined: Collection[str], op: str) -> bool:
    """Whether a golden.py that defines these names follows one of TTK's conventions."""
    return any(name in defined for name in ("__golden__", "__spec__", f"{type_name(op)}TestSpec"))


def missing_file(folder: Path, name: str) -> Finding:
    message = f"the package has no {name}, which holds {FILES[name]}"
    return Finding("missing-definition", Location(folder / MANIFEST), message)


def missing(file: Path, what: str) -> Finding:
    return Finding("missing-definition", Location(file), f"{file.name} needs {what}")
