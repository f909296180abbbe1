"""Where a lake keeps each kind of file, and how a file gets there whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MARKER = "tweetlake.txt"


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.posts = root / "posts"
        self.log = self.posts / "_delta_log"
        self.manifests = root / "manifests"
        self.tables = root / "tables"
        self.indexes = root / "indexes"
        # The files that `/q2` and `/q3` answer from.
        self.shards = self.indexes / "ranking"

    def segment(self, name: str) -> Path:
        return self.posts / f"{name}.parquet"

    def table(self, name: str) -> Path:
        return self.tables / f"{name}.parquet"

    def warc(self, name: str) -> Path:
        return self.root / "pages" / f"{name}.warc.gz"

    def manifest(self, number: int) -> Path:
        return self.manifests / f"{number}.json"

    def commit(self, version: int) -> Path:
        return self.log / f"{version:020}.json"


def new_name(kind: str) -> str:
    return f"{kind}-{os.urandom(10).hex()}"


def partial_name() -> str:
    """It holds the process's number, which tells later whether its writer has died."""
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
