"""Ask the processor for a record some time before a kernel reads it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_READ, _KEEP_CLOSE, _DATA = 0, 3, 1  # the arguments of `llvm.prefetch`


def _prefetch(_typing: Any, records: Any, row: Any) -> Any:
    """`prefetch(records, row)`, for a contiguous array. It changes no result."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        start = context.make_array(records)(context, builder, values[0]).data
        address = builder.gep(start, [context.cast(builder, values[1], row, types.intp)])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        options = map(cgutils.int32_t, (_READ, _KEEP_CLOSE, _DATA))
        builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), *options])
        return context.get_dummy_value()

    return types.void(records, row), generate


prefetch: Any = intrinsic(_prefetch)
