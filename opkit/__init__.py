"""Write, check and test NPU operators with no NPU and no vendor toolkit.

>>> reverse = opkit.load("reverse_sequence")
>>> y = reverse(x, seq_lengths, seq_dim=1)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opkit.runtime.function import load
    from opkit.spec.errors import InputError, KernelError, OpkitError, UnsupportedError

__version__ = "0.1.0"
__all__ = ["InputError", "KernelError", "OpkitError", "UnsupportedError", "load"]


def __getattr__(name: str) -> object:
    # Lazy, because pytest imports this package in every project that has opkit installed.
    if name not in __all__:
        raise AttributeError(f"module 'opkit' has no attribute {name!r}")
    home = "opkit.runtime.function" if name == "load" else "opkit.spec.errors"
    return getattr(import_module(home), name)
