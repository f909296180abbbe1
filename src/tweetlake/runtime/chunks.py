# mypy: disable-error-code="call-arg, untyped-decorator"
"""Reading and copying many bytes in one go, for kernels. The cache of a kernel does not notice a change in here."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# How many bytes are looked at in one go. LLVM picks the instructions for whatever processor this is.
PADDING = 32
_CHUNK = ir.VectorType(ir.IntType(8), PADDING)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, position: Any, target: Any, size: Any) -> Any:
    """The address of `size` bytes. Under NUMBA_BOUNDSCHECK they are checked as any index is."""
    parts = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for end in (position, builder.add(position, position.type(size - 1))):
            cgutils.do_boundscheck(context, builder, end, parts.nitems)
    return builder.bitcast(builder.gep(parts.data, [position]), target.as_pointer())


def _chunk(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    return builder.load(_pointer(context, builder, array_type, array, position, _CHUNK, PADDING), align=1)


def byte_finder(wanted: bytes, below: int = 0, beyond_ascii: bool = False) -> Any:
    """A function of bytes and a position, with a bit for each byte of the chunk that is wanted or below a bound."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chunk = _chunk(context, builder, signature.args[0], *arguments)
        # With a sign, the bytes beyond ASCII are negative.
        compare = builder.icmp_signed if beyond_ascii else builder.icmp_unsigned
        found = compare("<", chunk, _CHUNK([below] * PADDING))
        for byte in wanted:
            found = builder.or_(found, compare("==", chunk, _CHUNK([byte] * PADDING)))
        return builder.zext(builder.bitcast(found, ir.IntType(PADDING)), ir.IntType(64))

    @intrinsic
    def find(_: Any, text: Any, position: Any) -> Any:
        return types.uint64(text, types.int64), emit

    return find


@intrinsic
def copy_chunk(_: Any, source: Any, position: Any, target: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chunk = _chunk(context, builder, signature.args[0], *arguments[:2])
        builder.store(chunk, _pointer(context, builder, signature.args[2], *arguments[2:], _CHUNK, PADDING), align=1)
        return context.get_dummy_value()

    return types.none(source, types.int64, target, types.int64), emit


@intrinsic
def word_at(_: Any, text: Any, position: Any) -> Any:
    """Eight bytes as a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature.args[0], *arguments, ir.IntType(64), 8), align=1)

    return types.uint64(text, types.int64), emit
