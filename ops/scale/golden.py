from opkit.testing import Array


def golden(x: Array, scale: Array, bias: Array | None) -> Array:
    per_channel = (-1,) + (1,) * (x.ndim - 2)
    y = x * scale.reshape(per_channel)
    return y if bias is None else y + bias.reshape(per_channel)


def error_scale(x: Array, scale: Array, bias: Array | None) -> Array:
    """The bias can cancel the product, so the error goes by the size of both."""
    return golden(abs(x), abs(scale), None if bias is None else abs(bias))
