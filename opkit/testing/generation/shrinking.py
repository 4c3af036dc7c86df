"""Reducing a failing sample to a small one that fails the same way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from math import prod

from opkit.testing.generation.samples import Sample

_MOST_TRIES = 80


def shrink(sample: Sample, still_fails: Callable[[Sample], bool]) -> Sample:
    """The tries are limited, and not the time, so the result is the same on any machine."""
    tries = 0

    def accept(candidate: Sample) -> bool:
        nonlocal sample, tries
        if candidate == sample or tries == _MOST_TRIES:
            return False
        tries += 1
        if fails := still_fails(candidate):
            sample = candidate
        return fails

    accept(replace(sample, special=False, large=False))
    for _ in range(2):
        before = sample
        for axis in sorted(range(len(sample.sizes)), key=lambda n: -before.sizes[n]):
            if any(
                accept(sample.resized({axis: size})) for size in (1, 2) if size < sample.sizes[axis]
            ):
                continue
            passing = 2
            while (gap := sample.sizes[axis] - passing) > 1 and tries < _MOST_TRIES:
                # A tail fault needs an odd size, so keep the parity while there is room to.
                size = sample.sizes[axis] - (gap // 4 * 2 or 1)
                if not accept(sample.resized({axis: size})):
                    passing = size
        if prod(sample.sizes) == prod(before.sizes):
            break
    tries = 0
    accept(replace(sample, cores=None))
    return sample
