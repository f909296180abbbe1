"""Settings for processes that are tweetlake's own. A program that imports tweetlake is left as it is."""

import gc
import os
import resource
import sys
from contextlib import suppress


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed, which takes longer than most commands."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError("tweetlake does not use pandas", name=fullname)


def allow_pandas() -> None:
    """For libraries that look for it in ways that the refusal would break."""
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _WithoutPandas)]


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
