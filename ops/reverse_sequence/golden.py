import numpy as np

from opkit.testing import Array, require


def golden(x: Array, seq_lengths: Array, seq_dim: int, batch_dim: int) -> Array:
    y = x.copy()
    source = np.moveaxis(x, (batch_dim, seq_dim), (0, 1))
    target = np.moveaxis(y, (batch_dim, seq_dim), (0, 1))
    for batch, length in enumerate(seq_lengths):
        target[batch, :length] = source[batch, :length][::-1]
    return y


def validate(x: Array, seq_lengths: Array, seq_dim: int, batch_dim: int) -> None:
    steps = x.shape[seq_dim]
    for batch in np.flatnonzero((seq_lengths < 0) | (seq_lengths > steps))[:1]:
        require(
            False, f"seq_lengths[{batch}] is {seq_lengths[batch]}, but must be from 0 to {steps}"
        )


def draw(
    rng: np.random.Generator, x: Array, seq_lengths: Array, seq_dim: int, batch_dim: int
) -> dict[str, Array]:
    """Lengths in range. One is full, so that a plain copy can never pass, and one is zero."""
    steps = x.shape[seq_dim]
    lengths = rng.integers(0, steps + 1, len(seq_lengths))
    lengths[:1], lengths[2:3] = steps, 0
    return {"seq_lengths": rng.permutation(lengths)}
