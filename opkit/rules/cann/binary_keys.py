"""Rules on what tells a binary config's entries apart: their file names and their keys."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from opkit.readers.cann.registration.model import BinaryEntry, BinaryTensor
from opkit.rules.cann.binaries import configs_of
from opkit.rules.registry import Problem, Subject, rule
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.findings import Severity
from opkit.spec.layouts import LAYOUTS
from opkit.spec.words import listing

_AGREEMENT = 0.75
"""The share of entries in which a key's field must be a tensor's dtype to be taken for it."""
_ABSENT = -1
_BY_CODE = {dtype.code: dtype for dtype in DType}


def _repeats(
    entries: Sequence[BinaryEntry], identity: Callable[[BinaryEntry], Hashable]
) -> list[tuple[BinaryEntry, BinaryEntry]]:
    """Each entry that has an earlier one's identity, and that one. None is no identity."""
    first: dict[Hashable, BinaryEntry] = {}
    pairs = ((e, first.setdefault(key, e)) for e in entries if (key := identity(e)) is not None)
    return [(entry, earlier) for entry, earlier in pairs if entry is not earlier]


def _types(entry: BinaryEntry) -> Hashable:
    return tuple(t and (t.dtype, t.format, t.param_type) for t in entry.tensors)


@rule(Severity.WARNING)
def binary_duplicate(op: Subject) -> Iterator[Problem]:
    """Two entries of a binary config have one file name, or one key.

    `bin_filename` names the kernel's files, so one kernel overwrites the other: an error, unless
    both are the same kernel. In simplified-key mode 0, the default, attribute values are no part
    of the key. Entries that differ in nothing else are built and shipped, but only one is used.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -      "bin_filename": "SoftCap_half",
    -      "simplified_key": "diy,0/0/0",
    +      "bin_filename": "SoftCap_single",
    +      "simplified_key": "diy,0/0/0",
    ```
    """
    for config, target in configs_of(op):
        named = _repeats(config.entries, lambda entry: entry.filename)
        clashes = [pair for pair in named if _types(pair[0]) != _types(pair[1])]
        copies = [pair for pair in named if _types(pair[0]) == _types(pair[1])]
        reported = {entry.place.steps for entry, _ in named}
        rest = [entry for entry in config.entries if entry.place.steps not in reported]
        by_hand = _repeats(rest, lambda entry: entry.key or None)
        by_types = _repeats([e for e in rest if not e.key and target.key_mode == "0"], _types)
        drop = "only one is ever launched: drop the others"
        for repeats, shared, advice, severity in (
            (clashes, "bin_filename", "give each a name of its own", Severity.ERROR),
            (copies, "bin_filename and tensors", drop, None),
            (by_hand, "simplified_key", f"{drop}, or correct the key", None),
            (by_types, "dtypes and formats, and so its key", drop, None),
        ):
            for entry, earlier in repeats[:1]:
                more = f" (one of {len(repeats)} such entries)" if repeats[1:] else ""
                yield Problem(
                    (entry.place / "bin_filename").location,
                    f"{entry.filename} has an earlier {config.soc} entry's {shared}{more}",
                    advice,
                    [((earlier.place / "bin_filename").location, "the earlier entry is here")],
                    severity,
                )


@rule()
def binary_key_mismatch(op: Subject) -> Iterator[Problem]:
    """A hand-written `simplified_key` names another dtype than its entry has.

    The host works out the key from the real dtypes, so it finds no kernel, or one built for other
    dtypes. Each operator chooses the fields of its keys, so opkit learns them from the file's
    other entries, and needs at least four.

    ```diff
    # op_host/config/ascend910b/soft_cap_binary.json
    -      "simplified_key": "diy,0/1/0",
    +      "simplified_key": "diy,0/0/0",
    ```
    """
    for config, _ in configs_of(op):
        by_width = defaultdict(list)
        for entry in config.entries:
            if entry.key:
                fields = [int(field) for field in re.findall(r"-?\d{1,9}", entry.key)]
                by_width[len(fields), len(entry.tensors)].append((entry, fields))
        for keyed in by_width.values():
            entries, keys = zip(*keyed, strict=True)
            for index, slips in _slips(entries, keys).items():
                entry = entries[index]
                said = listing(f"{t.name} is {_BY_CODE.get(code, code)}" for t, code in slips)
                has = listing(DTYPES.get(str(tensor.dtype)) for tensor, _ in slips)
                yield Problem(
                    (entry.place / "simplified_key").location,
                    f"the key {entry.key} says that {said}, but its {config.soc} entry has {has}",
                    "correct whichever is wrong",
                    [((entry.place / "inputs").location, "the entry's tensors")],
                )


def _slips(
    entries: Sequence[BinaryEntry], keys: Sequence[Sequence[int]]
) -> dict[int, list[tuple[BinaryTensor, int]]]:
    """By entry: the tensors for which its key has another code, and that code."""
    tensors = list(zip(*(entry.tensors for entry in entries), strict=True))
    dtypes = [[_dtype_code(tensor) for tensor in each] for each in tensors]
    layouts = [[_layout_code(tensor) for tensor in each] for each in tensors]
    slips = defaultdict(list)
    for position, field in enumerate(zip(*keys, strict=True) if tensors else ()):
        fits = [_fit(codes, field) for codes in dtypes + layouts]
        if any(fit.explains(field) for fit in fits):
            continue
        # Tensors often share a dtype. Of those that fit as well, the nearest is likely meant.
        ranks = [(len(f.hits), -len(f.misses), -abs(n - position)) for n, f in enumerate(fits)]
        best = max(range(len(dtypes)), key=ranks.__getitem__)
        hits, misses, _ = fits[best]
        if len(set(hits)) > 1 and len(hits) >= _AGREEMENT * (len(hits) + len(misses)):
            for index in misses:
                # With neither code right elsewhere, the keys may number dtypes their own way.
                if (tensor := tensors[best][index]) and {field[index], dtypes[best][index]} & {
                    *hits
                }:
                    slips[index].append((tensor, field[index]))
    return slips


class _Fit(NamedTuple):
    hits: list[int]
    """The codes on which a tensor and a field of the keys agree."""
    misses: list[int]
    """The entries in which they do not."""
    fillers: set[int]
    """What the field holds where the tensor is left out."""

    def explains(self, field: Sequence[int]) -> bool:
        """A field that varies where a tensor is left out is not that tensor's."""
        is_whole = set(self.hits) >= set(field) - {_ABSENT}
        return is_whole and not self.misses and len(self.fillers - {_ABSENT}) < 2


def _fit(codes: Sequence[int | None], field: Sequence[int]) -> _Fit:
    hits = [given for code, given in zip(codes, field, strict=True) if code == given]
    misses = [n for n, code in enumerate(codes) if code not in (None, field[n])]
    return _Fit(hits, misses, {field[n] for n, code in enumerate(codes) if code is None})


def _dtype_code(tensor: BinaryTensor | None) -> int | None:
    dtype = DTYPES.get(tensor.dtype or "") if tensor else None
    return dtype.code if dtype else None


def _layout_code(tensor: BinaryTensor | None) -> int | None:
    layout = LAYOUTS.get(tensor.format or "") if tensor else None
    return layout.value if layout else None
