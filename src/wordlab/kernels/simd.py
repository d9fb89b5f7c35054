"""Whole table rows as single values in Numba code.

A row is a run of LLVM vectors of 16 floats, which LLVM maps to the registers of the machine at hand:
AVX-512, AVX2 or NEON. The width is part of a table's dtype, so Numba compiles and caches a kernel once for
each width. Numba's cache does not notice edits to this file: delete `__pycache__` after making one.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from itertools import repeat
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16
"""Floats in a cache line. Rows are padded to a multiple of this."""

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_PIECE = ir.VectorType(_FLOAT, LANES)
_FAST = ("reassoc", "contract", "arcp", "nsz")

# Without Numba's runtime (`_nrt`) there is no reference counting, which threads would fight over.
_OPTIONS: dict[str, Any] = {"fastmath": set(_FAST), "error_model": "numpy", "_nrt": False}
kernel: Callable[[Any], Any] = njit(nogil=True, cache=True, **_OPTIONS)
inlined: Callable[[Any], Any] = njit(inline="always", **_OPTIONS)
intrinsic: Callable[[Any], Any] = extending.intrinsic  # untyped, because Numba's stubs expect the typing context


def padded(rows: int, dim: int) -> NDArray[np.float32]:
    """Zeros of shape (rows, dim rounded up to LANES), with each row starting on a cache line."""
    width = -(-dim // LANES) * LANES
    memory = np.zeros(rows * width + LANES, np.float32)
    start = -memory.ctypes.data % (4 * LANES) // 4
    return memory[start : start + rows * width].reshape(rows, width)


def padded_copy(table: NDArray[np.float32]) -> NDArray[np.float32]:
    copy = padded(*table.shape)
    copy[:, : table.shape[1]] = table
    return copy


def as_rows(table: NDArray[np.float32]) -> NDArray[np.void]:
    """A (rows, width) table as kernels take it: the same memory, one element for each row."""
    return table.view([("values", np.float32, table.shape[1:])])[:, 0]


class Row(types.Type):
    def __init__(self, pieces: int) -> None:
        self.llvm = ir.ArrayType(_PIECE, pieces)
        super().__init__(f"Row{pieces}")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, row.llvm)


def _row_of(table: Any) -> Row:
    return Row(1 if table.dtype == types.float32 else table.dtype.size // (4 * LANES))


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    """The address of `args[0][args[1]]`."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes)))


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args, **options)


def _pieces(context: Any, builder: Any, value: Any, kind: Any) -> Iterable[Any]:
    """A row's vectors. A number stands for a row that holds it in every lane."""
    if isinstance(kind, Row):
        return cgutils.unpack_tuple(builder, value)
    number = context.cast(builder, value, kind, types.float32)
    return repeat(_pick(builder, builder.insert_element(_PIECE(None), number, _INT(0)), [0] * LANES))


@intrinsic
def load(typing: Any, table: Any, index: Any) -> Any:
    """`table[index]`. From a flat array of floats: the LANES values from `index` on."""
    row = _row_of(table)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, row.llvm), align=4)

    return row(table, types.intp), generate


@intrinsic
def store(typing: Any, table: Any, index: Any, row: Any) -> Any:
    """`table[index] = row`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, row.llvm), align=4)

    return types.void(table, types.intp, row), generate


@intrinsic
def prefetch(typing: Any, table: Any, index: Any) -> Any:
    """Starts fetching a row that is about to be changed."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = _address(context, builder, signature, args, ir.IntType(8))
        for offset in range(0, context.get_abi_sizeof(context.get_data_type(table.dtype)), 4 * LANES):
            line = builder.gep(start, [_INT(offset)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(1), _INT(3), _INT(1))

    return types.void(table, types.intp), generate


@intrinsic
def zeros(typing: Any, table: Any) -> Any:
    """A row of zeros as wide as the table's."""
    row = _row_of(table)
    return row(table), lambda context, builder, signature, args: row.llvm(None)


@intrinsic
def fold(typing: Any, row: Any) -> Any:
    """The sum of a row's pieces of LANES values: the first half of summing the row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = reduce(partial(builder.fadd, flags=_FAST), cgutils.unpack_tuple(builder, args[0]))
        return cgutils.pack_array(builder, [total])

    return Row(1)(row), generate


@intrinsic
def total(typing: Any, row: Any) -> Any:
    """The sum of a row's values."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, lanes = reduce(partial(builder.fadd, flags=_FAST), cgutils.unpack_tuple(builder, args[0])), LANES
        while lanes := lanes // 2:
            values = builder.fadd(_pick(builder, values, range(lanes)), _pick(builder, values, range(lanes, 2 * lanes)))
        return builder.extract_element(values, _INT(0))

    return types.float32(row), generate


@intrinsic
def rsqrt(typing: Any, row: Any) -> Any:
    """1 / sqrt(row), by the processor's estimate and one refinement where it has one."""

    def one_piece(builder: Any, piece: Any) -> Any:
        root = _call(builder, f"llvm.sqrt.v{LANES}f32", _PIECE, piece, fastmath=("fast",))
        return builder.fdiv(_PIECE([1.0] * LANES), root, flags=("fast",))

    return row(row), partial(_lane_by_lane, one_piece)


@intrinsic
def totals(typing: Any, folded: Any, index: Any) -> Any:
    """The sums of LANES folded rows that lie in a flat array from `index` on, one sum in each lane.

    Summing them together takes a fifth of the shuffles that summing each alone would.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        level = cgutils.unpack_tuple(
            builder, builder.load(_address(context, builder, signature, args, Row(LANES).llvm))
        )
        even, odd = (ir.VectorType(_INT, LANES)(list(range(first, 2 * LANES, 2))) for first in (0, 1))
        while len(level) > 1:
            level = [
                builder.fadd(builder.shuffle_vector(*pair, even), builder.shuffle_vector(*pair, odd))
                for pair in zip(level[::2], level[1::2], strict=True)
            ]
        return cgutils.pack_array(builder, level)

    return Row(1)(folded, types.intp), generate


def _lane_by_lane(operation: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    operands = [_pieces(context, builder, *pair) for pair in zip(args, signature.args, strict=True)]
    return cgutils.pack_array(builder, [operation(builder, *pieces) for pieces in zip(*operands, strict=False)])


def _type_of_result(context: Any) -> Callable[[Any, Any], Any]:
    return lambda left, right: next((kind for kind in (left, right) if isinstance(kind, Row)), None)


def _either(comparison: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


# These work lane by lane, on two rows or on a row and a number.
_OPERATIONS: dict[Any, Any] = {
    operator.add: partial(ir.IRBuilder.fadd, flags=_FAST),
    operator.sub: partial(ir.IRBuilder.fsub, flags=_FAST),
    operator.mul: partial(ir.IRBuilder.fmul, flags=_FAST),
    operator.truediv: partial(ir.IRBuilder.fdiv, flags=_FAST),
    min: partial(_either, "<"),
    max: partial(_either, ">"),
}
for _function, _operation in _OPERATIONS.items():
    type_callable(_function)(_type_of_result)
    for _operands in [(Row, Row), (Row, types.Number), (types.Number, Row)]:
        lower_builtin(_function, *_operands)(partial(_lane_by_lane, _operation))
