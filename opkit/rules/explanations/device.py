"""Rules that the device model reports."""

from opkit.rules.registry import explain

explain(
    "gm-out-of-bounds",
    "run",
    """A kernel reads or writes outside a tensor in GM, by even one byte.

    On a device this damages a neighbouring tensor while the values still match. Only a read that
    stays inside the tensor's last 32-byte block is a warning.

    ```diff
    # kernel.py
    -        a = source.load(x, start, t.tile)
    +        a = source.load(x, start, n)
    ```
    """,
)

explain(
    "ub-out-of-bounds",
    "run",
    """An instruction runs past one on-chip buffer.

    On a device it would silently reach into the next buffer.

    ```diff
    # kernel.py
    -        vec.muls(out, out, t.alpha, t.tile + 1)
    +        vec.muls(out, out, t.alpha, n)
    ```
    """,
)

explain(
    "ub-capacity",
    "run",
    """A kernel's buffers together exceed the SoC's UB, or its L1, an L0 or the bias table.

    A queue has two buffers unless told otherwise, and `select` borrows 8 KiB on ascend910b.

    ```diff
    # kernel.py
    -    result = core.output_queue(y.dtype, t.tile, buffers=3)
    +    result = core.output_queue(y.dtype, t.tile)
    ```
    """,
)

explain(
    "wrong-memory",
    "run",
    """An instruction is given an operand in a memory that it cannot reach.

    On a cube core data goes one way: from GM to L1, then to L0A (left operands), L0B (right
    operands) or the bias table, through `mmad` to L0C, and back to GM. The scalar unit reaches
    only GM and UB.

    ```diff
    # kernel.py
    -from opkit.lang import cube
     from .tiling import Tiling
    # kernel.py
    -        cube.copy_nz(out, x[start:], 1, n, n)
    +        vec.mul(out, a, a, n)
    ```
    """,
)

explain(
    "misaligned-address",
    "run",
    """An on-chip operand is not aligned, or a length would be rounded down.

    Operands start on a multiple of 32 bytes in UB and L1, 512 in L0A and L0B, and 64 in L0C and the
    bias table. The result of `mmad` starts on a multiple of 1,024.

    `dma.copy` moves whole blocks and `vec.compare` whole repeats. A device drops the rest without
    a word, so aligned shapes work and the others are wrong.

    ```diff
    # kernel.py
    -        vec.muls(out[1:], out[1:], t.alpha, n - 1)
    +        vec.muls(out, out, t.alpha, n)
    ```
    """,
)

explain(
    "narrow-integer",
    "run",
    """A count, a stride or a tiling field is too wide for the field that holds it.

    A device keeps the low bits. Repeats and vector strides have 8 bits, and a copy has at most
    4,095 rows.

    ```diff
    # kernel.py
    -from opkit.lang import Repeats
     from .tiling import Tiling
    # kernel.py
    -        vec.muls(out, out, t.alpha, Repeats(lanes=32, times=n // 32))
    +        vec.muls(out, out, t.alpha, n)
    ```
    """,
)

explain(
    "operand-overlap",
    "run",
    """An instruction's destination overlaps a source in a way that the hardware does not define.

    They may coincide exactly, but no repeat may read what an earlier one wrote. A gather cannot
    write over its data, a select over its mask, nor a cast to a wider dtype over its source.
    The rows or strips that one cube instruction writes may not overlap one another.

    ```diff
    # kernel.py
    -        vec.muls(out[16:], out, t.alpha, max(n - 16, 0))
    +        vec.muls(out, out, t.alpha, n)
    ```
    """,
)

explain(
    "uninitialised-read",
    "run",
    """Bytes that were never written reach an output, a scalar or a gather's offsets.

    Undefined bits are followed through every instruction, so computing on padding lanes is fine
    as long as the result is not used.

    ```diff
    # kernel.py
    -        vec.mul(out, out, a, n)
    +        vec.mul(out, a, a, n)
    ```
    """,
)

explain(
    "output-unwritten",
    "run",
    """No core writes some bytes of an output.

    The finding is at the line that wrote the byte before the gap. In Ascend C, an optional output
    that nothing writes at all is a warning, and the launch gives it as absent.

    ```diff
    # kernel.py
    -        result.store(y, start, out, n - 1)
    +        result.store(y, start, out, n)
    ```
    """,
)

explain(
    "padding-not-zero",
    "run",
    """An output in NC1HWC0 or FRACTAL_NZ has padding that is not zero.

    Its logical values may all be right, but the next operator sums or multiplies whole fractals and
    relies on the zeros. The finding is at the line that wrote the first such element.

    ```diff
    # kernel.py, where the last C0 lanes hold only `channels` channels
    -        vec.adds(out, values, t.offset, Repeats(c0, pixels, 1, 1))
    +        vec.fill(out, 0.0, pixels * c0)
    +        vec.adds(out, values, t.offset, Repeats(channels, pixels, 1, 1))
    ```
    """,
)

explain(
    "input-written",
    "run",
    """A kernel writes to one of its inputs.

    The model drops the write, so the caller's array is never changed.

    ```diff
    # kernel.py
    -        result.store(x, start, out, n)
    +        result.store(y, start, out, n)
    ```
    """,
)

explain(
    "missing-sync",
    "run",
    """Two accesses on one core share bytes, one of them writes, and nothing orders them.

    Pipes run side by side. The model runs each instruction at once, so this is reported even when
    the values come out right. A queue orders only its own two pipes. A cube core has no auto-sync,
    and an `mmad` of fewer than ten fractals needs `core.barrier(Pipe.M)` before the next one that
    uses its result.

    ```diff
    # kernel.py
    -    result = core.input_queue(y.dtype, t.tile)
    +    result = core.output_queue(y.dtype, t.tile)
    ```
    """,
)

explain(
    "core-race",
    "run",
    """Two cores write the same bytes, or one reads what another writes, with no barrier between.

    Scalar stores write back whole 64-byte lines, so they race when they share a line. Atomic
    copies of one kind do not race with one another, but an add races with a max or a min.

    ```diff
    # kernel.py
    -        result.store(y, start % t.per_core, out, n)
    +        result.store(y, start, out, n)
    ```
    """,
)

explain(
    "deadlock",
    "run",
    """A wait, an alloc, a dequeue or `sync_all` can never return.

    ```diff
    # kernel.py
    -        if core.index > 0:
    -            core.sync_all()
             source.free(a)
    ```
    """,
)

explain(
    "queue-misuse",
    "run",
    """A queue's buffer is freed twice, used after it was handed over, or never freed.

    ```diff
    # kernel.py
             source.free(a)
    -        source.free(a)
    ```
    """,
)

explain(
    "flag-misuse",
    "run",
    """A flag is set twice with no wait between, or is still set when the kernel ends.

    A flag that is left up lets a wait in the next kernel pass too early.

    ```diff
    # kernel.py
    -from opkit.lang import Pipe
     from .tiling import Tiling
    # kernel.py
    -        core.set_flag(Pipe.V, Pipe.MTE2)
             source.free(a)
    ```
    """,
)

explain(
    "atomic-left-on",
    "run",
    """Atomic or saturating mode is still on when the kernel ends.

    The next kernel on that core inherits it.

    ```diff
    # kernel.py
             source.free(a)
    -    core.atomic_add(y.dtype)
    ```
    """,
)
