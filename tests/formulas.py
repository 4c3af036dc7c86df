"""Packages around the body of a formula."""

from pathlib import Path
from textwrap import indent

from opkit import compute
from tests.editing import write

FIRST_LINE = 5
"""Of the body, in compute.py."""


def package(body, inputs=None, outputs=None, *, optional=(), head="", **attributes):
    """`inputs` and `outputs` give each tensor's dtype, and `attributes` each one's type."""
    inputs, outputs = inputs or {"x": "f32"}, outputs or {"y": "f32"}
    parameters = ", ".join([*inputs, *attributes])

    def listed(names):
        return ", ".join(
            f'{{ name = "{n}"{", optional = true" * (n in optional)} }}' for n in names
        )

    attrs = ", ".join(
        f'{{ name = "{name}", type = "{kind}" }}' for name, kind in attributes.items()
    )
    manifest = (
        'format = 1\nname = "formula"\nsocs = ["ascend910b", "ascend950"]\n'
        f"inputs = [{listed(inputs)}]\noutputs = [{listed(outputs)}]\nattrs = [{attrs}]\n"
        "[[signatures]]\n" + "".join(f'{name} = "{t}"\n' for name, t in (inputs | outputs).items())
    )
    files = {
        "op.toml": manifest,
        "compute.py": f"from opkit.compute import {', '.join(compute.__all__)}\n{head}\n\n"
        f"def compute({parameters}):\n{indent(body, '    ')}\n",
        "golden.py": f"def golden({parameters}):\n    raise NotImplementedError\n",
    }
    return write(Path("formula").resolve(), files)
