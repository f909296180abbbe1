"""Settings for processes that are tweetlake's own. A program that imports tweetlake is left as it is."""

import gc
import os
import resource
import sys
from contextlib import suppress
from types import FrameType

# A plug-in may call `to_pandas`.
_USERS_OF_PANDAS = ("tweetlake.errors", "tweetlake.runtime.frames")
# Each block needs as much memory as the last. Giving it back and faulting it in again costs a sixth more.
KEEP_FREED_MEMORY = {
    "MIMALLOC_PURGE_DELAY": "-1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}
# The C library has read its variables by now, and takes these numbers for them.
_MALLOC_OPTIONS = {"MALLOC_MMAP_THRESHOLD_": -3, "MALLOC_TRIM_THRESHOLD_": -1}


class _WithoutPandas:
    """Refuses pandas to Arrow's probes from tweetlake's code, which would take longer than most commands.

    Any other code, such as a plug-in or a library, imports it as usual.
    """

    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname != "pandas":
            return
        frame: FrameType | None = sys._getframe(1)
        while frame and _package_of(frame) in ("importlib", "_frozen_importlib", "pyarrow"):
            frame = frame.f_back
        if frame and _package_of(frame) == "tweetlake" and frame.f_globals["__name__"] not in _USERS_OF_PANDAS:
            raise ModuleNotFoundError("tweetlake does not use pandas", name=fullname)


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def tune_process() -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    # NumPy would start a thread for each core, for linear algebra that is never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Each index file that is mapped keeps a descriptor, and two billion posts have over a thousand.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
    # Imports and decoding make many objects and few cycles.
    gc.set_threshold(200_000, 20, 20)


def tune_for_loading() -> None:
    """Applies `KEEP_FREED_MEMORY` to this process, among others. It must come before Arrow is imported."""
    import ctypes

    # A worker needs the interpreter's lock only for a moment between calls, and its core idles while it waits.
    sys.setswitchinterval(0.0002)
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", KEEP_FREED_MEMORY["MIMALLOC_PURGE_DELAY"])
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        for name, option in _MALLOC_OPTIONS.items():
            set_option(option, int(KEEP_FREED_MEMORY[name]))
