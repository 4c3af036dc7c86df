"""The register API and SIMT calls. C++ holds a handle to what each register contains."""

from __future__ import annotations

from typing import Any

from opkit.ascendc.kernel.adapters.running import Running, adapter, number
from opkit.device.memory import View
from opkit.device.ordering import Use
from opkit.device.regbase import vector_functions, vector_registers
from opkit.device.regbase.vector_registers import Register, zeroed
from opkit.device.table import Instruction
from opkit.spec.dtypes import DType
from opkit.spec.socs import REPEAT

Variable = tuple[int, int, int]
"""A RegTensor's address, its size and its handle."""
_PATTERNS = (
    *("ALL", "VL1", "VL2", "VL3", "VL4", "VL8", "VL16", "VL32", "VL64", "VL128"),
    *("M3", "M4", "H", "Q", "", "ALLF"),
)
_ALL = (1 << REPEAT) - 1


def _register(run: Running, dtype: DType, variable: Variable) -> Register:
    address, size, handle = variable
    return Register(address, dtype, size, run.contents.get(handle))


def _old(run: Running, dtype: DType, variable: Variable, merges: int) -> Register:
    register = _register(run, dtype, variable)
    return register if merges else zeroed(register)


def _handle(run: Running, contents: Any) -> int:
    run.results += 1
    run.contents[run.results] = contents
    return run.results


@adapter
def end_function(run: Running) -> None:
    """A register lasts as long as its function."""
    run.function.end()
    run.function = vector_functions.VectorFunction(run.core)
    run.contents.clear()


@adapter
def start_threads(run: Running, x: int, y: int, z: int) -> None:
    vector_functions.start_threads(run.core, x * y * z)
    run.in_threads = True


@adapter
def end_threads(run: Running) -> None:
    run.in_threads = False


@adapter
def check_divisor(run: Running, divisor: int, dtype: DType) -> None:
    run.core.require_range("the divisor", divisor, 1, dtype.limits[1] // 2)


@adapter
def order_stores(run: Running, loads: int, stores: int) -> None:
    run.function.barrier(*[Use.READ] * loads, *[Use.WRITE] * stores)


@adapter
def mask_create(run: Running, dtype: DType, lanes: int, pattern: int) -> int:
    mask = vector_registers.create_mask(run.function, dtype, lanes, _PATTERNS[pattern])
    return _handle(run, mask)


@adapter
def mask_update(run: Running, dtype: DType, lanes: int, count: int) -> tuple[int, int]:
    mask, left = vector_registers.update_mask(run.function, dtype, lanes, count)
    return _handle(run, mask), left


@adapter
def mask_pack(run: Running, mask: int, high: int) -> int:
    return _handle(
        run, vector_registers.pack_mask(run.function, run.contents.get(mask), bool(high))
    )


@adapter
def reg_load(run: Running, dtype: DType, dst: Variable, src: View) -> int:
    return _handle(run, vector_registers.load(run.function, _register(run, dtype, dst), src))


@adapter
def reg_store(run: Running, dst: View, dtype: DType, src: Variable, mask: int) -> None:
    vector_registers.store(run.function, dst, _register(run, dtype, src), run.contents.get(mask))


@adapter
def reg_append(
    run: Running, dst: View, dtype: DType, src: Variable, holder: int, count: int
) -> None:
    vector_registers.append(run.function, dst, _register(run, dtype, src), holder, count)


@adapter
def reg_flush(run: Running, dst: View, holder: int) -> None:
    vector_registers.flush(run.function, dst, holder)


@adapter
def reg_gather(
    run: Running, dtype: DType, dst: Variable, src: View, by: DType, index: Variable, mask: int
) -> int:
    operands = _register(run, dtype, dst), src, _register(run, by, index), run.contents.get(mask)
    return _handle(run, vector_registers.gather(run.function, *operands))


@adapter
def reg_binary(
    run: Running,
    row: Instruction,
    dtype: DType,
    dst: Variable,
    _a: DType,
    a: Variable,
    _b: DType,
    b: Variable,
    mask: int,
    merges: int,
) -> int:
    operands = _register(run, dtype, a), _register(run, dtype, b), run.contents.get(mask)
    old = _old(run, dtype, dst, merges)
    return _handle(run, vector_registers.elementwise(run.function, row, *operands, old))


@adapter
def reg_fill(
    run: Running, dtype: DType, dst: Variable, bits: int, mask: int | None, merges: int
) -> int:
    lanes = _ALL if mask is None else run.contents.get(mask)
    old = _old(run, dtype, dst, merges)
    return _handle(run, vector_registers.fill(run.function, number(bits, dtype), lanes, old))


@adapter
def reg_arange(run: Running, dtype: DType, dst: Variable, bits: int, falls: int) -> int:
    register, least = _register(run, dtype, dst), number(bits, dtype)
    return _handle(run, vector_registers.arange(run.function, register, least, bool(falls)))


@adapter
def reg_pack(
    run: Running, narrow: DType, dst: Variable, wide: DType, src: Variable, high: int
) -> int:
    operands = _register(run, narrow, dst), _register(run, wide, src)
    return _handle(run, vector_registers.pack(run.function, *operands, bool(high)))
