"""Where a lake keeps each kind of file."""

import os
from pathlib import Path

from tweetlake.store.stores import LOCAL, Store, locate

MARKER = "tweetlake.txt"


class Folder:
    """A lake's paths, and the store to read and publish them through. For an object store, `root` is in the cache."""

    def __init__(self, root: Path, store: Store = LOCAL) -> None:
        self.root, self.store = root, store
        self.posts = root / "posts"
        self.log = self.posts / "_delta_log"
        self.manifests = root / "manifests"
        self.tables = root / "tables"
        self.indexes = root / "indexes"
        # The files that `/q2` and `/q3` answer from.
        self.shards = self.indexes / "ranking"
        # What finds withdrawn posts quickly: a file for each segment, and for each large file of withdrawals.
        self.filters = self.indexes / "filters"
        # What pages of results are read from: a file for each segment that they often need.
        self.row_copies = self.indexes / "rows"
        # The rows that each large file of marks names in each index file.
        self.marked_rows = self.indexes / "marks"

    @classmethod
    def named(cls, name: str | os.PathLike[str]) -> "Folder":
        """The folder at a path, or at an address such as `s3://bucket/prefix`."""
        return cls(*locate(name))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Folder) and (self.root, self.store) == (other.root, other.store)

    def __hash__(self) -> int:
        return hash(self.root)

    @property
    def location(self) -> str:
        """The path or address to show to users."""
        return self.store.location(self.root)

    def is_lake(self) -> bool:
        return self.store.exists(self.root / MARKER)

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
