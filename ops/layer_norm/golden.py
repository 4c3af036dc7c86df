import numpy as np

from opkit.testing import Array

Outputs = tuple[Array, Array | None, Array | None]


def golden(
    x: Array, gamma: Array | None, beta: Array | None, axis: int, epsilon: float, statistics: bool
) -> Outputs:
    axes = tuple(range(axis % x.ndim, x.ndim))
    mean = x.mean(axes, keepdims=True)
    rstd = 1 / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    y = (x - mean) * rstd * (1 if gamma is None else gamma) + (0 if beta is None else beta)
    return (y, mean, rstd) if statistics else (y, None, None)


def error_scale(
    x: Array, gamma: Array | None, beta: Array | None, axis: int, epsilon: float, statistics: bool
) -> Outputs:
    """The mean's error goes by the spread of its row. A large mean excuses nothing in y."""
    axes = tuple(range(axis % x.ndim, x.ndim))
    plain, _, rstd = golden(x, None, None, axis, epsilon, True)
    spread = x.std(axes, keepdims=True)
    y = np.maximum(abs(plain), spread * rstd) * (1 if gamma is None else abs(gamma))
    return (y, spread, rstd) if statistics else (y, None, None)
