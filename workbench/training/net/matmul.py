"""A matrix product through tables of offsets. It does a convolution and both gradients, with no copy."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

# A tile of sums fills half of the vector registers. numba keys its cache by the same processor features.
_FEATURES = os.environ.get("NUMBA_CPU_FEATURES", binding.get_host_cpu_features().flatten())
TILE_ROWS, TILE_COLUMNS = (8, 32) if "+avx512f" in _FEATURES else (4, 16)
_LANES = TILE_COLUMNS // 2
# Terms in each 32-bit word of an operand. AMD's processors multiply two bfloat16 in the time of one float32;
# Intel's gain nothing by it.
TERMS = 2 if "+avx512bf16" in _FEATURES and binding.get_host_cpu_name().startswith("znver") else 1
_DEPTH_BLOCK = 288  # terms summed in one pass, so that their part of `b` stays in the first-level cache


class _BFloat16(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BFloat16)

    def __hash__(self) -> int:
        return hash(_BFloat16)


def _multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    name, given = f"llvm.fmuladd.v{_LANES}f32", [left, right, total]
    if TERMS == 2:
        pairs = ir.VectorType(_BFloat16(), 2 * _LANES)
        name = "llvm.x86.avx512bf16.dpbf16ps.512"
        given = [total, builder.bitcast(left, pairs), builder.bitcast(right, pairs)]
    kind = ir.FunctionType(total.type, [each.type for each in given])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)


@intrinsic
def _add_tile(_: Any, *arguments: Any) -> Any:
    """One tile of `add_product`, in explicit vectors: the compiler does not keep such a tile in registers."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        values = cgutils.unpack_tuple(builder, packed[0])
        a, a_rows, a_depth, b, b_depth, c, c_rows = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[0][:7], values[:7], strict=True)
        )
        row, row_count, b_column, c_column, start, stop = values[7:]
        vector = ir.VectorType(ir.FloatType(), _LANES)

        def entry(table: Any, index: Any) -> Any:
            return builder.load(builder.gep(table, [index]))

        def vectors_at(data: Any, offset: Any, column: Any) -> list[Any]:
            first = builder.bitcast(builder.gep(data, [builder.add(offset, column)]), vector.as_pointer())
            return [builder.gep(first, [row.type(part)]) for part in range(2)]

        rows = [builder.add(row, row.type(each)) for each in range(TILE_ROWS)]
        exists = [builder.icmp_signed("<", each, row_count) for each in rows]
        starts = [
            builder.gep(a, [entry(a_rows, builder.select(there, each, row))])
            for each, there in zip(rows, exists, strict=True)
        ]
        sums = [[cgutils.alloca_once_value(builder, vector(None)) for _ in range(2)] for _ in rows]
        first_lane = ir.VectorType(ir.IntType(32), _LANES)(None)
        with cgutils.for_range(builder, stop, start=start) as loop:
            rights = [builder.load(at, align=4) for at in vectors_at(b, entry(b_depth, loop.index), b_column)]
            offset = entry(a_depth, loop.index)
            for origin, totals in zip(starts, sums, strict=True):
                left = builder.insert_element(vector(None), entry(origin, offset), ir.IntType(32)(0))
                left = builder.shuffle_vector(left, left, first_lane)
                for right, total in zip(rights, totals, strict=True):
                    builder.store(_multiply_add(builder, left, right, builder.load(total)), total)
        for each, there, totals in zip(rows, exists, sums, strict=True):
            with builder.if_then(there, likely=True):
                for at, total in zip(vectors_at(c, entry(c_rows, each), c_column), totals, strict=True):
                    builder.store(builder.fadd(builder.load(at, align=4), builder.load(total)), at, align=4)
        return context.get_dummy_value()

    return types.void(types.StarArgTuple(arguments)), generate


@njit(nogil=True, cache=True)
def add_product(
    a: np.ndarray,
    a_rows: np.ndarray,
    a_depth: np.ndarray,
    b: np.ndarray,
    b_depth: np.ndarray,
    c: np.ndarray,
    c_rows: np.ndarray,
    c_columns: np.ndarray,
) -> None:
    """`c[c_rows[i] + c_columns[j]] += Σₖ a[a_rows[i] + a_depth[k]] * b[b_depth[k] + j]`.

    The float32 arrays are contiguous, and the int64 offsets count their elements. `c_columns` comes in
    runs of `TILE_COLUMNS` consecutive offsets. `a` and `b` come from `operand`.
    """
    count = len(a_rows)
    for start in range(0, len(a_depth), _DEPTH_BLOCK):
        stop = min(start + _DEPTH_BLOCK, len(a_depth))
        for column in range(0, len(c_columns), TILE_COLUMNS):
            for row in range(0, count, TILE_ROWS):
                _add_tile(
                    a,
                    a_rows,
                    a_depth,
                    b,
                    b_depth,
                    c,
                    c_rows,
                    row,
                    count,
                    column,
                    c_columns[column],
                    start,
                    stop,
                )


def operand(array: np.ndarray, axis: int, spare: np.ndarray) -> np.ndarray:
    """A flat operand whose words hold `TERMS` neighbours along the axis that the product sums over.

    Offsets into it are those of an array that is so many times shorter there. `spare` may hold the result.
    """
    if TERMS == 1:
        return array.ravel()
    out = spare[: array.size // 2]
    _pair(array.ravel().view(np.uint32), array.strides[axis] // 4, out.view(np.uint32))
    return out


@njit(nogil=True, cache=True)
def _pair(bits: np.ndarray, apart: int, out: np.ndarray) -> None:
    half, upper = np.uint32(0x8000), np.uint32(0xFFFF0000)
    if apart == 1:
        for index in range(len(out)):
            out[index] = (np.uint32(bits[2 * index] + half) >> 16) | ((bits[2 * index + 1] + half) & upper)
        return
    for start in range(0, len(out), apart):
        first, second, words = bits[2 * start :], bits[2 * start + apart :], out[start:]
        for index in range(apart):
            words[index] = (np.uint32(first[index] + half) >> 16) | ((second[index] + half) & upper)


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """float32 zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)
