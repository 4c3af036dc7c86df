"""Tensors in files."""

from __future__ import annotations

from pathlib import Path
from tokenize import TokenError

import numpy as np

from opkit.device.arithmetic import Array
from opkit.spec.errors import InputError
from opkit.spec.findings import shown


def file_stem(label: str) -> str:
    """`y`, or `ys.0` for a tensor of a list."""
    return label.replace("[", ".").removesuffix("]")


def load_npy(file: Path) -> Array:
    try:
        # Mapping checks the header against the file's size before any memory is taken.
        return np.array(np.lib.format.open_memmap(file, mode="r"))
    except OSError as error:
        raise InputError(f"cannot read {shown(file)}: {error.strerror}") from None
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"{shown(file)} is not a whole .npy file of numbers: {error}") from None
