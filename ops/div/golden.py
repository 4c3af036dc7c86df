from opkit.testing import Array


def golden(x1: Array, x2: Array) -> Array:
    return x1 / x2
