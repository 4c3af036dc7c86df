"""The workloads on Triton's interpreter. TRITON_INTERPRET must be 1."""

from typing import Any

import torch
import triton
import triton.language as tl

from benchmarks.peers.on_numpy import CONST, TILE, matmul_tiles, plane_tile, rows_per_tile


def launch(kernel: Any, grid: Any, inputs: Any, *scalars: Any) -> Any:
    tensors = [torch.from_numpy(a) for a in inputs]
    out = torch.empty_like(tensors[0])
    kernel[grid](*tensors, out, *scalars)
    return out.numpy()


@triton.jit
def add3_kernel(x: Any, y: Any, out: Any, n: Any, C: tl.constexpr, T: tl.constexpr) -> None:
    i = tl.program_id(0) * T + tl.arange(0, T)
    ok = i < n
    tl.store(out + i, tl.load(x + i, mask=ok) + tl.load(y + i, mask=ok) + C, mask=ok)


def add3(x: Any, y: Any) -> Any:
    tile = min(TILE, x.size)
    return launch(add3_kernel, (triton.cdiv(x.size, tile),), (x, y), x.size, CONST, tile)


@triton.jit
def reverse_kernel(
    x: Any, lengths: Any, out: Any, S: tl.constexpr, D: tl.constexpr, R: tl.constexpr
) -> None:
    b = tl.program_id(0)
    n = tl.load(lengths + b)
    s = tl.program_id(1) * R + tl.arange(0, R)
    source = tl.where(s < n, n - 1 - s, s)
    d = tl.arange(0, D)[None, :]
    rows = tl.load(x + ((b * S + source) * D)[:, None] + d)
    tl.store(out + ((b * S + s) * D)[:, None] + d, rows)


def reverse_sequence(x: Any, lengths: Any) -> Any:
    batch, seq, width = x.shape
    rows = rows_per_tile(seq, width)
    return launch(reverse_kernel, (batch, seq // rows), (x, lengths), seq, width, rows)


@triton.jit
def softmax_kernel(x: Any, out: Any, D: tl.constexpr, R: tl.constexpr) -> None:
    i = ((tl.program_id(0) * R + tl.arange(0, R)) * D)[:, None] + tl.arange(0, D)[None, :]
    v = tl.load(x + i).to(tl.float32)
    e = tl.exp(v - tl.max(v, axis=1)[:, None])
    tl.store(out + i, (e / tl.sum(e, axis=1)[:, None]).to(tl.float16))


def softmax(x: Any) -> Any:
    rows = rows_per_tile(*x.shape)
    return launch(softmax_kernel, (x.shape[0] // rows,), (x,), x.shape[1], rows)


@triton.jit
def matmul_kernel(
    a: Any, b: Any, out: Any, N: tl.constexpr, T: tl.constexpr, K: tl.constexpr
) -> None:
    m = tl.program_id(0) * T + tl.arange(0, T)
    n = tl.program_id(1) * T + tl.arange(0, T)
    k = tl.arange(0, K)
    pa = a + (m * N)[:, None] + k[None, :]
    pb = b + (k * N)[:, None] + n[None, :]
    acc = tl.zeros((T, T), tl.float32)
    for _ in range(N // K):
        acc = tl.dot(tl.load(pa), tl.load(pb), acc)
        pa += K
        pb += K * N
    tl.store(out + (m * N)[:, None] + n[None, :], acc.to(tl.float16))


def matmul(a: Any, b: Any) -> Any:
    n = len(a)
    tile, step = matmul_tiles(n)
    return launch(matmul_kernel, (n // tile, n // tile), (a, b), n, tile, step)


@triton.jit
def scale_kernel(
    x: Any, scale: Any, bias: Any, out: Any, channels: Any, plane: Any, tile: Any, T: tl.constexpr
) -> None:
    p = tl.program_id(0)
    c = p % channels
    lane = tl.arange(0, T)
    i = p * plane + tl.program_id(1) * tile + lane
    ok = lane < tile
    v = tl.load(x + i, mask=ok) * tl.load(scale + c) + tl.load(bias + c)
    tl.store(out + i, v, mask=ok)


def scale(x: Any, factor: Any, bias: Any) -> Any:
    n, c, h, w = x.shape
    tile = plane_tile(h * w)
    grid = (n * c, h * w // tile)
    lanes = triton.next_power_of_2(tile)
    return launch(scale_kernel, grid, (x, factor, bias), c, h * w, tile, lanes)
