"""The units of a core that run side by side."""

from enum import IntEnum

from opkit.spec.socs import CoreKind


class Pipe(IntEnum):
    S = 0  # scalar
    V = 1  # vector
    MTE2 = 2  # GM to UB or L1
    MTE3 = 3  # UB or L1 to GM
    # A cube core's own pipes come last, so that a vector core's clocks can leave them out.
    MTE1 = 4  # L1 to L0A, L0B and the bias table
    M = 5  # matrix
    FIX = 6  # L0C to GM

    def __str__(self) -> str:
        return self.name

    def __format__(self, spec: str) -> str:
        return format(self.name, spec)


PIPES = {
    CoreKind.VECTOR: frozenset({Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3}),
    CoreKind.CUBE: frozenset(Pipe) - {Pipe.V},
}
