import numpy as np

from opkit.testing import Array, require


def golden(x: Array, indices: Array, axis: int) -> Array:
    return np.take(x, indices, axis)


def validate(x: Array, indices: Array, axis: int) -> None:
    extent = x.shape[axis]
    for position in np.argwhere((indices < -extent) | (indices >= extent))[:1].tolist():
        require(
            False,
            f"indices{position or ''} is {indices[tuple(position)]}, "
            f"but must be from {-extent} to {extent - 1} for axis {axis} of x",
        )


def draw(rng: np.random.Generator, x: Array, indices: Array, axis: int) -> dict[str, Array]:
    """Indexes in range, with both ends among them where there is room."""
    extent = max(x.shape[axis], 1)
    drawn = rng.integers(-extent, extent, indices.size)
    drawn[1:2], drawn[2:3] = extent - 1, -extent
    return {"indices": rng.permutation(drawn).reshape(indices.shape)}
