"""The workloads in Pallas's TPU interpret mode, without its race detection."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

from benchmarks.peers.on_numpy import CONST, F16, F32, TILE, matmul_tiles, plane_tile, rows_per_tile

SCALARS = pl.BlockSpec(memory_space=pltpu.SMEM)


def call(kernel: Any, like: Any, grid: Any, in_specs: Any, out_spec: Any, scratch: Any = ()) -> Any:
    out = jax.ShapeDtypeStruct(like.shape, like.dtype)
    return pl.pallas_call(
        kernel,
        out,
        grid=grid,
        in_specs=in_specs,
        out_specs=out_spec,
        scratch_shapes=scratch,
        interpret=pltpu.InterpretParams(),
    )


@jax.jit
def add3(x: Any, y: Any) -> Any:
    def kernel(x: Any, y: Any, out: Any) -> None:
        out[...] = x[...] + y[...] + CONST

    tile = min(TILE, x.size)
    spec = pl.BlockSpec((tile,), lambda i: (i,))
    return call(kernel, x, (x.size // tile,), [spec, spec], spec)(x, y)


@jax.jit
def reverse_sequence(x: Any, lengths: Any) -> Any:
    batch, seq, width = x.shape
    rows = rows_per_tile(seq, width)

    def kernel(lengths: Any, straight: Any, whole: Any, out: Any, window: Any) -> None:
        b, first = pl.program_id(0), pl.program_id(1) * rows
        n = lengths[b]
        start = jnp.maximum(n - first - rows, 0)
        pltpu.sync_copy(whole.at[b, pl.ds(start, rows)], window)
        s = first + jnp.arange(rows)
        mirrored = jnp.take(window[...], n - 1 - s - start, axis=0, mode="clip")
        out[...] = jnp.where((s < n)[:, None], mirrored, straight[...])

    spec = pl.BlockSpec((None, rows, width), lambda b, t: (b, t, 0))
    specs = [SCALARS, spec, pl.BlockSpec(memory_space=pl.ANY)]
    scratch = [pltpu.VMEM((rows, width), x.dtype)]
    return call(kernel, x, (batch, seq // rows), specs, spec, scratch)(lengths, x, x)


@jax.jit
def softmax(x: Any) -> Any:
    def kernel(x: Any, out: Any) -> None:
        v = x[...].astype(F32)
        e = jnp.exp(v - v.max(axis=1, keepdims=True))
        out[...] = (e / e.sum(axis=1, keepdims=True)).astype(F16)

    rows = rows_per_tile(*x.shape)
    spec = pl.BlockSpec((rows, x.shape[1]), lambda i: (i, 0))
    return call(kernel, x, (x.shape[0] // rows,), [spec], spec)(x)


@jax.jit
def matmul(a: Any, b: Any) -> Any:
    n = len(a)
    tile, step = matmul_tiles(n)

    def kernel(a: Any, b: Any, out: Any, acc: Any) -> None:
        @pl.when(pl.program_id(2) == 0)
        def _() -> None:
            acc[...] = jnp.zeros_like(acc)

        acc[...] += jnp.dot(a[...], b[...], preferred_element_type=F32)

        @pl.when(pl.program_id(2) == n // step - 1)
        def _() -> None:
            out[...] = acc[...].astype(F16)

    specs = [
        pl.BlockSpec((tile, step), lambda i, j, k: (i, k)),
        pl.BlockSpec((step, tile), lambda i, j, k: (k, j)),
    ]
    out = pl.BlockSpec((tile, tile), lambda i, j, k: (i, j))
    grid = (n // tile, n // tile, n // step)
    return call(kernel, a, grid, specs, out, [pltpu.VMEM((tile, tile), F32)])(a, b)


@jax.jit
def scale(x: Any, factor: Any, bias: Any) -> Any:
    n, channels, h, w = x.shape
    tile = plane_tile(h * w)

    def kernel(x: Any, scale: Any, bias: Any, out: Any) -> None:
        c = pl.program_id(0) % channels
        out[...] = x[...] * scale[c] + bias[c]

    flat = x.reshape(n * channels, h * w)
    spec = pl.BlockSpec((None, tile), lambda p, t: (p, t))
    run = call(kernel, flat, (n * channels, h * w // tile), [spec, SCALARS, SCALARS], spec)
    return run(flat, factor, bias).reshape(x.shape)
