"""The units of a core that run side by side."""

from enum import IntEnum


class Pipe(IntEnum):
    S = 0  # scalar
    V = 1  # vector
    MTE2 = 2  # GM to UB
    MTE3 = 3  # UB to GM

    def __str__(self) -> str:
        return self.name

    def __format__(self, spec: str) -> str:
        return format(self.name, spec)
