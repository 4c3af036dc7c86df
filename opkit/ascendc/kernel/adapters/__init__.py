"""What the kernel headers call. An adapter puts Ascend C's arguments in the device model's terms.

To add a call, write `opkit::Call("name", ...)` in a header, and an `@adapter` function of that name
in a module that is imported here. It takes the `Running` core and then the call's arguments:
tensors as Views, and numbers and enums as numbers. It returns None, an int or a tuple of ints.
"""

from opkit.ascendc.kernel.adapters import (
    buffers,
    control,
    cube,
    library,
    moves,
    pointers,
    registers,
    vectors,
)
from opkit.ascendc.kernel.adapters.running import ADAPTERS, Running

__all__ = [
    "ADAPTERS",
    "Running",
    "buffers",
    "control",
    "cube",
    "library",
    "moves",
    "pointers",
    "registers",
    "vectors",
]
