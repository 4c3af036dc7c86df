"""Moving elements of any dtype as unsigned words, in the portable subset.

Only its width matters to an element that is moved. An 8-byte element is two 4-byte words.
"""

from opkit.lang import vec
from opkit.lang.dtypes import u8, u16, u32
from opkit.lang.sizes import BLOCK, align_up
from opkit.lang.tensors import Local
from opkit.spec.dtypes import DType

WIDE_ROW: int = 512
"""512 bytes: a copy of a shorter row wastes most of its time starting up."""


def word_type(width: int) -> DType:
    """The word for elements of `width` bytes."""
    return u8 if width == 1 else u16 if width == 2 else u32


def word_size(dtype: DType) -> int:
    """The bytes in a dtype's word."""
    return min(dtype.size, 4)


def lane_size(word: DType) -> int:
    """What to multiply a word's index by, for the offset that `gather_words` takes."""
    return max(word.size, 2)


def wide_length(word: DType, held: int, n: int) -> int:
    """The f16 elements of scratch space that `gather_words` needs. Only bytes need any."""
    return align_up(held, BLOCK // 2) + n if word.size == 1 else BLOCK // 2


def gather_words(dst: Local, src: Local, held: int, offsets: Local, wide: Local, n: int) -> None:
    """Gather `n` words from the first `held` of `src`, at i32 offsets."""
    if dst.dtype == u8:
        # ascend910b cannot gather bytes, but f16 holds each of them exactly.
        picked = wide[align_up(held, BLOCK // 2) :]
        vec.cast(wide, src, "none", held)
        vec.gather(picked, wide, offsets.view(u32), n)
        vec.cast(dst, picked, "rint", n)
    else:
        vec.gather(dst, src, offsets.view(u32), n)
