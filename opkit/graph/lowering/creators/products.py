"""Creators for matrix products."""

from __future__ import annotations

from contextlib import suppress

from opkit.compute import Tensor
from opkit.graph.axes import Product
from opkit.graph.lowering.builder import FLOATS, Builder, Declined
from opkit.graph.lowering.creators.registry import creator
from opkit.graph.program import Value


@creator("MatMul")
def matmul(build: Builder, a: Value, b: Value) -> Value:
    return _product(build, a, b, None)


def _product(build: Builder, a: Value, b: Value, bias: Value | None) -> Value:
    """A vector is seen as a matrix, so that one rule of layouts serves all ranks."""
    x1 = build.view(a, (1, *a.shape)) if a.rank == 1 else a
    x2 = build.view(b, (*b.shape, 1)) if b.rank == 1 else b
    arguments = {"x1": x1, "x2": x2, "bias": bias}
    y = build.call("matmul", arguments, Product(), {"y": a.dtype.name})["y"]
    *batch, rows, columns = y.shape
    return build.view(y, (*batch, *[rows] * (a.rank > 1), *[columns] * (b.rank > 1)))


def _swapped(build: Builder, x: Value, flag: str) -> Value:
    if x.rank < 2 or not build.attributes[flag]:
        return x
    return build.transpose(x, (*range(x.rank - 2), x.rank - 1, x.rank - 2))


def _gemm_tail(y: Tensor, c: Tensor | None, alpha: float, beta: float) -> Tensor:
    return y * alpha if c is None else y * alpha + c * beta


@creator("Gemm")
def gemm(build: Builder, a: Value, b: Value, c: Value | None = None) -> Value:
    """Layout inference turns the transposes into matmul's attributes."""
    a, b = _swapped(build, a, "transA"), _swapped(build, b, "transB")
    alpha, beta = build.attributes["alpha"], build.attributes["beta"]
    c = c if beta else None
    if c and alpha == beta == 1 and c.shape[-1:] == b.shape[-1:] == (c.size,):
        with suppress(Declined):  # a signature may take its bias in another dtype
            return _product(build, a, b, build.view(c, (c.size,)))
    y = _product(build, a, b, None)
    if alpha == 1 and (c is None or beta == 1):
        return build.launch("add", x1=y, x2=c) if c else y
    return build.formula(_gemm_tail, FLOATS, None, y=y, c=c, alpha=alpha, beta=beta)
