"""The instruction table. Execution, checking and the reference page all read it.

A meaning is a NumPy expression over the sources `a` and `b` and the old destination `d`. It is
text so that the reference page can show it, and so that `opkit check` need not import NumPy.
"""

from __future__ import annotations

from opkit.device.table import basic, cube, functions, library, matrices, registers
from opkit.device.table.basic import ATOMIC_DTYPES, ATOMICS, EQUALITY_ONLY, RELATIONS
from opkit.device.table.casts import CASTS, ROUNDINGS
from opkit.device.table.rows import Flow, Instruction
from opkit.spec.dtypes import DType

__all__ = [
    "ATOMICS",
    "ATOMIC_DTYPES",
    "CASTS",
    "CPP_ONLY",
    "EQUALITY_ONLY",
    "INSTRUCTIONS",
    "RELATIONS",
    "ROUNDINGS",
    "Flow",
    "Instruction",
    "why_unsupported",
]

CPP_ONLY = {
    row.name: row
    for row in (*basic.MORE_ROWS, *functions.MORE_ROWS, *library.ROWS, *registers.ROWS)
}
"""The rows that opkit.lang has no function for."""
INSTRUCTIONS = {
    row.name: row for part in (basic, functions, matrices, cube) for row in part.ROWS
} | CPP_ONLY


def why_unsupported(row: Instruction, arch: int, dtype: DType, target: DType | None) -> str | None:
    """What an architecture has instead, if it lacks an instruction. `target` is dst's dtype."""
    if target is not None and row.gives is None:
        if (dtype, target) in CASTS[arch]:
            return None
        targets = sorted(str(to) for source, to in CASTS[arch] if source is dtype)
        return (
            f"no cast from {dtype} to {target}; {dtype} casts to {', '.join(targets) or 'nothing'}"
        )
    if dtype in row.dtypes[arch]:
        if row.gives is None or target is None or target in row.gives[dtype]:
            return None
        gives = ", ".join(str(other) for other in DType if other in row.gives[dtype])
        return f"no {row.name} from {dtype} to {target}; {dtype} gives {gives}"
    has = ", ".join(str(other) for other in DType if other in row.dtypes[arch])
    return f"no {row.name} for {dtype}; it has {has}" if has else f"no {row.name}"
