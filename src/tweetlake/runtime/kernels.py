"""Compiling tight loops. Importing this takes a third of a second, so plain questions do not."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from numba.typed import List

from tweetlake.runtime.arrays import Ints, Numbers, text_buffers
from tweetlake.runtime.kernel_cache import cache_folder

F = TypeVar("F", bound=Callable[..., Any])
_CACHE = cache_folder()
_SETTING_CACHE = threading.Lock()


def _compiled(function: F, **options: Any) -> F:
    """Without a folder for the cache, each process compiles for itself."""
    if _CACHE is None:
        return cast(F, numba.njit(**options)(function))
    # Numba reads the setting here and now. A program that imports tweetlake gets its own back.
    settings: Any = numba.config
    with _SETTING_CACHE:
        before, settings.CACHE_DIR = settings.CACHE_DIR, str(_CACHE)
        try:
            return cast(F, numba.njit(cache=True, **options)(function))
        finally:
            settings.CACHE_DIR = before


def kernel(function: F) -> F:
    """Compiles a function on first use, and caches the result on disk.

    The cache notices changes only in the kernel's file, so keep its callees there.
    """
    return _compiled(function, nogil=True, error_model="numpy")


def plain_kernel(function: F) -> F:
    """A kernel that makes no arrays and only other kernels call. It then need not count references to its arrays."""
    return _compiled(function, error_model="numpy", _nrt=False)


def inlined(function: F) -> F:
    """Compiles a short function into the kernels that call it in a tight loop."""
    return _compiled(function, inline="always")


def loose_kernel(function: F) -> F:
    """As `kernel`, but free to reorder sums, which lets it work on many numbers at once."""
    return _compiled(function, nogil=True, error_model="numpy", fastmath=True)


def read_only(values: Numbers, kind: Any = None) -> Numbers:
    """A read-only view for a kernel. Mapped arrays are read-only, and writable ones would compile it again."""
    values = np.ascontiguousarray(values, kind).view()
    values.flags.writeable = False
    return values


def kernel_list(items: Iterable[Any]) -> Any:
    """A list that kernels take without converting it. `List(items)` would compile in each process."""
    first, *others = items
    listed = _list_of(first)
    for item in others:
        _append(listed, item)
    return listed


@kernel
def _list_of(first: Any) -> Any:
    listed = List()
    listed.append(first)
    return listed


@kernel
def _append(listed: Any, item: Any) -> None:
    listed.append(item)


@kernel
def hash_of(data: Any) -> int:
    """A positive 63-bit number that stands for these bytes."""
    state = np.uint64(len(data))
    for byte in data:
        state = (state + np.uint64(byte) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    return max(np.int64((state ^ state >> np.uint64(32)) >> np.uint64(1)), 1)  # type: ignore[return-value]


@kernel
def _hashes(offsets: Numbers, data: Numbers) -> Ints:
    hashes = np.empty(len(offsets) - 1, np.int64)
    for number in range(len(hashes)):
        hashes[number] = hash_of(data[offsets[number] : offsets[number + 1]])
    return hashes


def hashes_of(texts: pa.Array) -> Ints:
    return _hashes(*map(read_only, text_buffers(texts)))
