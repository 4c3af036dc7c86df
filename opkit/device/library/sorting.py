"""Sorting and merging, greatest first and stably.

Results are 8-byte pairs: a score at byte 0, and its u32 index at byte 4. An undefined score leaves
the whole order undefined.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from opkit.device.arithmetic import Array
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, run
from opkit.device.library.scratch import require_disjoint, use_work
from opkit.device.memory import Undefined, View
from opkit.device.operands import has_work, require_local, store
from opkit.device.table import INSTRUCTIONS
from opkit.spec.dtypes import DType

GROUP = 32
"""The scores that one repeat sorts."""
_PAIR, _INDEX = 8, 4  # bytes


def sort(
    core: AiCore, dst: View, scores: View, indexes: View, work: View | None, repeats: int
) -> None:
    """Sort each group of scores by itself or, given a work buffer, all of them together."""
    core.issue(INSTRUCTIONS["sort" if work else "sort_each"], scores.dtype)
    core.require_range("the number of repeats", repeats, 0, 255)
    if not has_work(core, count := repeats * GROUP):
        return
    width = scores.dtype.size
    pairs, bits, origin = (
        np.zeros((count, _PAIR), np.uint8),
        np.zeros((count, _PAIR), np.uint8),
        None,
    )
    for view, start, size in ((indexes, _INDEX, _INDEX), (scores, 0, width)):
        require_local(core, view)
        values, undefined = core.read(view, run(count * size))
        pairs[:, start : start + size] = values.reshape(count, size)
        if undefined:
            bits[:, start : start + size], origin = (
                undefined.bits.reshape(count, size),
                undefined.origin,
            )
    length = count if work else GROUP
    order = _order(pairs, scores.dtype, length)
    unknown = origin and Undefined(_moved(bits, order, width, length), origin)
    store(core, dst, run(count * _PAIR), pairs[order].ravel(), unknown)
    if work:
        use_work(core, work, count * _PAIR, [(dst, run(count * _PAIR))])


def merge(
    core: AiCore,
    dst: View,
    lists: Sequence[tuple[View, int]],
    repeats: int,
    until_one_ends: bool,
) -> list[int]:
    """Merge sorted lists, each given with its length. Gives how many pairs came from each.

    Each further repeat moves every operand on by the lists' total length.
    """
    core.issue(INSTRUCTIONS["merge"], dst.dtype)
    core.require_range("the number of repeats", repeats, 0, 255)
    core.require_range("the number of lists", len(lists), 2, 4)
    for _, length in lists:
        core.require_range("a list's length", length, 0, 4095)
    taken = [length for _, length in lists]
    if not has_work(core, (total := sum(taken)) * repeats):
        return [0] * len(lists)
    for step in range(0, repeats * total * _PAIR, total * _PAIR):
        sources = [(view.shifted(step), run(n * _PAIR)) for view, n in lists if n]
        for view, _ in sources:
            require_local(core, view, _PAIR)
        read = [core.read(*source) for source in sources]
        pairs = np.concatenate([values for values, _ in read]).reshape(total, _PAIR)
        order, unknown = _order(pairs, dst.dtype, total), None
        if origins := [undefined.origin for _, undefined in read if undefined]:
            bits = np.concatenate([u.bits if u else np.zeros_like(v) for v, u in read])
            moved = _moved(bits.reshape(total, _PAIR), order, dst.dtype.size, total)
            unknown = Undefined(moved, origins[0])
        if until_one_ends:
            ends = np.cumsum([length for _, length in lists])
            order = order[: np.isin(order, ends - 1).argmax() + 1]
            taken = np.bincount(
                np.searchsorted(ends, order, "right"), minlength=len(lists)
            ).tolist()
            unknown = unknown and unknown._replace(bits=unknown.bits[: len(order) * _PAIR])
        target = dst.shifted(step), run(len(order) * _PAIR)
        require_disjoint(core, target, sources)
        require_local(core, dst)
        core.write(*target, pairs[order].ravel(), unknown)
    return taken


def unpair(core: AiCore, scores: View, indexes: View, pairs: View, repeats: int) -> None:
    core.issue(INSTRUCTIONS["unpair"], scores.dtype)
    core.require_range("the number of repeats", repeats, 0, 255)
    if not has_work(core, count := repeats * GROUP):
        return
    require_local(core, pairs)
    for view, start, size in ((scores, 0, scores.dtype.size), (indexes, _INDEX, _INDEX)):
        values, undefined = core.read(pairs, run(count * _PAIR))
        if undefined:
            undefined = undefined._replace(bits=_field(undefined.bits, start, size))
        store(core, view, run(count * size), _field(values, start, size), undefined)


def _field(pairs: Bytes, start: int, size: int) -> Bytes:
    return pairs.reshape(-1, _PAIR)[:, start : start + size].ravel()


def _order(pairs: Bytes, dtype: DType, length: int) -> Array:
    """Where each pair comes from, when every run of `length` is sorted."""
    scores = _field(pairs, 0, dtype.size).view(dtype.numpy).reshape(-1, length)
    firsts = np.arange(0, len(pairs), length)[:, None]
    order: Array = np.argsort(-scores.astype(np.float32), kind="stable") + firsts
    return order.ravel()


def _moved(bits: Bytes, order: Array, width: int, length: int) -> Bytes:
    moved: Bytes = bits[order].reshape(-1, length, _PAIR)
    moved[moved[:, :, :width].any((1, 2))] = 0xFF
    return moved.ravel()
