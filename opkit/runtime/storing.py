"""Arrays to and from their stored layouts, by the steps that `Storage` gives."""

from __future__ import annotations

import numpy as np

from opkit.device.arithmetic import UNSIGNED, Array
from opkit.spec.layouts import Storage


def to_stored(array: Array, storage: Storage) -> Array:
    """A logical array as it lies in GM, padded with zeros."""
    if storage.layout.is_plain:
        return array
    if storage.padded != storage.whole:
        padded = np.zeros(storage.padded, array.dtype)
        padded[tuple(map(slice, storage.whole))] = array.reshape(storage.whole)
        array = padded
    return np.ascontiguousarray(array.reshape(storage.split).transpose(storage.order))


def to_logical(stored: Array, storage: Storage) -> Array:
    """The logical array among stored elements, which may be flat."""
    if storage.layout.is_plain:
        return stored.reshape(storage.shape)
    split = stored.reshape(storage.stored_shape).transpose(np.argsort(storage.order))
    whole = split.reshape(storage.padded)[tuple(map(slice, storage.whole))]
    return np.ascontiguousarray(whole).reshape(storage.shape)


def stray_padding(stored: Array, storage: Storage) -> Array:
    """The flat indexes of the padding elements that are not zero. A float's -0 is zero."""
    if storage.padded == storage.whole:
        return np.empty(0, np.intp)
    is_data = to_stored(np.ones(storage.shape, np.bool_), storage)
    padding = ~is_data.reshape(-1)
    # Bits are far quicker to compare than f16 is, and as a rule they are all clear.
    suspects = np.flatnonzero(padding & (stored.reshape(-1).view(UNSIGNED[stored.itemsize]) != 0))
    with np.errstate(invalid="ignore"):
        stray: Array = suspects[stored.reshape(-1)[suspects] != 0]
    return stray
