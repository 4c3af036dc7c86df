"""From a number in a log back to the axes that it was packed from."""

from __future__ import annotations

import re

from opkit.dispatch import Entry, Table
from opkit.spec.errors import InputError
from opkit.spec.keys import KEY_BITS


def parse_key(text: str) -> int:
    """Decimal or hexadecimal, as a log or C++ source spells it."""
    digits = re.sub(r"[_',]", "", text.strip().lower()).rstrip("ul")
    if re.fullmatch(r"0x[0-9a-f]{1,32}|[0-9]{1,32}", digits):
        key = int(digits, 16 if "x" in digits else 10)
        if key == (1 << KEY_BITS) - 1:
            raise InputError(
                f"{text} is not a key: the host gets it back when it packs an undeclared value"
            )
        if key < 1 << KEY_BITS:
            return key
    raise InputError(f"{text!r:.50} is not a key; give a {KEY_BITS}-bit number, as 97 or 0x61")


def decode(table: Table, key: int) -> Entry | None:
    """A key that is declared but not selected has an entry with no selection and no variant."""
    if key in table.entries:
        return table.entries[key]
    axes, rest = {}, key
    for axis in table.spec.keys.axes:
        rest, bits = divmod(rest, 1 << axis.bits)
        values = {axis.stored(value): value for value in axis.values}
        if bits not in values:
            return None
        axes[axis.name] = values[bits]
    return Entry(key, axes, (), ()) if axes and not rest else None
