from opkit.testing import Array


def golden(x: Array, perm: list[int]) -> Array:
    return x.transpose(perm)
