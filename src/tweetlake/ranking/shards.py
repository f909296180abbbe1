"""Shards: the files that `serve` prepares, each with a word table and a contact table for some segments.

Questions use them if they are there. A shard is not tied to an index group, so no merge of groups makes it stale. When
one of its segments is replaced, those posts are skipped and a small new shard holds their successors.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tweetlake.index.container import Container, ContainerWriter
from tweetlake.index.reading import IndexFile
from tweetlake.query.selected import Selected, live_rows
from tweetlake.ranking.impact import WORDED_POSTS
from tweetlake.ranking.word_lists import StopWords
from tweetlake.runtime.arrays import Ints, Mask, gathered, join, offsets_of
from tweetlake.store.files import completing, flush, new_name
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest

# Raised whenever the tables change.
_VERSION = 1
# Making a shard takes memory in step with this, and each shard adds a little to every request.
SHARD_POSTS = 1_400_000
# Starts a shard's file name. Existing lakes hold files named so.
SHARD_PREFIX = "part"


class Shard:
    def __init__(self, path: Path) -> None:
        self.path, self._container = path, Container(path)
        self.segments: dict[str, int] = self._container.directory["segments"]
        self.starts = dict(
            zip(self.segments, offsets_of(np.array(list(self.segments.values()))).tolist(), strict=False)
        )
        self.size = sum(self.segments.values())

    def array(self, name: str) -> Any:
        return self._container.plain(name).reshape(self._container.directory[f"{name}.shape"])

    def table(self, kind: Any, left_out: Mask | None = None) -> Any:
        from tweetlake.runtime.kernels import read_only

        table = kind(*(self.array(f"{kind.__name__}.{name}") for name in kind._fields))
        return table if left_out is None else table._replace(hidden=read_only(left_out[table.places]))


class Cover:
    """Which shard serves each segment of a manifest."""

    def __init__(self, directory: Path, manifest: Manifest, stop: StopWords, opened: Sequence[Shard] = ()) -> None:
        known = {shard.path: shard for shard in opened if shard.path.name.endswith(_suffix(stop))}
        for path in directory.glob(f"{SHARD_PREFIX}-*{_suffix(stop)}"):
            with suppress(OSError, ValueError):
                known[path] = known.get(path) or Shard(path)
        self.missing = {name: segment.posts for name, segment in manifest.segments.items()}

        def merit(shard: Shard) -> tuple[int, int, bool, Path]:
            return (
                sum(self.missing.get(name, 0) for name in shard.segments),
                -shard.size,
                shard.path.exists(),
                shard.path,
            )

        self.shards: dict[Shard, list[str]] = {}
        for shard in sorted(known.values(), key=merit, reverse=True):
            if served := [name for name in shard.segments if self.missing.pop(name, None)]:
                self.shards[shard] = served
        self._shard_of = {name: shard for shard, served in self.shards.items() for name in served}

    def places(self, file: IndexFile, rows: Ints) -> Iterator[tuple[Shard, Ints, Ints]]:
        """Yields for each served segment its shard, which of the rows lie in it, and their places in the shard."""
        places = file.places(rows)
        order, done = np.argsort(places), 0
        for name, positions in file.by_segment(places[order]).items():
            which = order[done : (done := done + len(positions))]
            if shard := self._shard_of.get(name):
                yield shard, which, positions + shard.starts[name]

    def left_out(self, selected: Selected) -> dict[Shard, Mask | None]:
        """For each shard, a mask of the posts that are not selected. The cost grows with their number."""
        places: dict[Shard, list[Ints]] = {
            shard: [np.arange(size) + shard.starts[name] for name, size in shard.segments.items() if name not in served]
            for shard, served in self.shards.items()
        }
        for file, rows in zip(selected.snapshot.files, selected.rows, strict=True):
            for shard, _, found in self.places(file, live_rows(file).without(rows).array()):
                places[shard].append(found)
        return {
            shard: np.bincount(join(found), minlength=shard.size) > 0 if found else None
            for shard, found in places.items()
        }


def write_shard(directory: Path, folder: Folder, segments: Mapping[str, int], stop: StopWords) -> None:
    from tweetlake.ranking.contact_table import CONTACT_COLUMNS, contact_table
    from tweetlake.ranking.word_table import RANGE_COLUMNS, word_table
    from tweetlake.store.segments import row_groups

    def batches(columns: Sequence[str]) -> Iterator[pa.Table]:
        return (group.read(columns) for name in segments for group in row_groups(folder, name))

    def add(table: Any) -> None:
        for name, array in table._asdict().items():
            writer.plain(f"{type(table).__name__}.{name}", array.reshape(-1))
            writer.note(f"{type(table).__name__}.{name}.shape", array.shape)

    directory.mkdir(parents=True, exist_ok=True)
    with completing(directory / f"{new_name(SHARD_PREFIX)}{_suffix(stop)}") as partial:
        with partial.open("wb") as file:
            writer = ContainerWriter(file)
            writer.note("segments", dict(segments))
            add(word_table(gathered(batches(RANGE_COLUMNS), WORDED_POSTS), stop))
            pa.default_memory_pool().release_unused()
            add(contact_table(batches(CONTACT_COLUMNS)))
            writer.finish()
        flush(partial)
        if not all(folder.store.exists(folder.segment(name)) for name in segments):
            raise FileNotFoundError("a withdrawal has removed a segment meanwhile")


def _suffix(stop: StopWords) -> str:
    return f".{stop.digest}.v{_VERSION}.index"
