"""Local files: naming them, and writing them so that they appear whole or not at all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def new_name(kind: str) -> str:
    return f"{kind}-{os.urandom(10).hex()}"


def partial_name() -> str:
    """A name for an unfinished file. It holds the process id, which tells later whether the writer has died."""
    return new_name(f".partial-{os.getpid()}")


@contextmanager
def completing(path: Path) -> Iterator[Path]:
    """A temporary path that is renamed to `path` if the block succeeds, and removed if it does not."""
    partial = path.with_name(partial_name() + path.suffix)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Makes a file, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
