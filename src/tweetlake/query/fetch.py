"""Reading the posts of selected rows from their segments."""

import heapq
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from tweetlake.index.annotations import Annotations
from tweetlake.index.reading import IndexFile
from tweetlake.model.post import SCHEMA, SOURCE_RECORD
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import Ints, join, to_arrow, unique
from tweetlake.store.folder import Folder
from tweetlake.store.segments import RowGroup, row_groups

T = TypeVar("T")
R = TypeVar("R")
_THREAD_NAME = "tweetlake-read"
_THREADS = min(8, os.cpu_count() or 1)
# For more posts, or fewer columns, a segment is as quick to read as its row copy.
_PAGE_POSTS, _PAGE_COLUMNS = 500, 6


def schema_of(columns: Sequence[str]) -> pa.Schema:
    return pa.schema([SCHEMA.field(name) for name in columns])


def annotations_for(selected: Selected) -> Annotations:
    return selected.snapshot.indexes.at(selected.as_of).annotations()


def fetch_shown(
    selected: Selected, files: Sequence[IndexFile], file_of: Ints, rows: Ints, columns: Sequence[str]
) -> pa.Table:
    """As `fetch_annotated`, for posts that go out."""
    from tweetlake.query.concealment import Concealment

    posts = fetch_annotated(annotations_for(selected), files, file_of, rows, columns)
    return Concealment(selected).applied(posts, partial(fetch, selected.snapshot.folder, files, file_of, rows))


def fetch_annotated(
    annotations: Annotations, files: Sequence[IndexFile], file_of: Ints, rows: Ints, columns: Sequence[str]
) -> pa.Table:
    """As `fetch`, but for columns of annotations too."""
    posts = fetch(annotations.folder, files, file_of, rows, annotations.stored_columns(columns))
    return annotations.joined(posts, columns) if annotations.behind(columns) else posts.select(columns)


def fetch(folder: Folder, files: Sequence[IndexFile], file_of: Ints, rows: Ints, columns: Sequence[str]) -> pa.Table:
    """Reads the posts of these rows, in the order given. `file_of` holds each row's place in `files`."""
    positions: dict[str, Ints] = {}
    read_order = []
    for number in unique(file_of).tolist():
        wanted = np.flatnonzero(file_of == number)
        places = files[number].places(rows[wanted])
        order = np.argsort(places)
        read_order.append(wanted[order])
        positions |= files[number].by_segment(places[order])
    if not positions:
        return schema_of(columns).empty_table()
    order = np.argsort(join(read_order))
    if len(rows) <= _PAGE_POSTS and len(columns) >= _PAGE_COLUMNS and set(SOURCE_RECORD).isdisjoint(columns):
        return _read_page(folder, positions, columns, order)
    return _read_segments(folder, positions, columns).take(to_arrow(order))


def _read_segments(folder: Folder, positions: Mapping[str, Ints], columns: Sequence[str]) -> pa.Table:
    groups = [group for name in positions for group in row_groups(folder, name, positions[name])]
    return pa.concat_tables(in_threads(lambda group: group.read(columns), groups))


def _read_page(folder: Folder, positions: Mapping[str, Ints], columns: Sequence[str], order: Ints) -> pa.Table:
    """Reads from the row copies, and from the segments that have none."""
    from tweetlake.query.copying import copier
    from tweetlake.store.row_copies import read_copy

    copied = {name: read_copy(folder, name, positions[name]) for name in positions}
    if not (lacking := {name: positions[name] for name in positions if copied[name] is None}):
        posts = [post for batches in copied.values() for post in batches or ()]
        return pa.Table.from_batches([pa.concat_batches([posts[place] for place in order.tolist()])]).select(columns)
    stored, parts, start = _read_segments(folder, lacking, columns), [], 0
    for name, batches in copied.items():
        if batches:
            parts.append(pa.Table.from_batches(batches).select(columns))
        else:
            parts.append(stored.slice(start, len(positions[name])))
            start += len(positions[name])
    copier().note_page(folder, lacking)
    return pa.concat_tables(parts).take(to_arrow(order))


def scan(selected: Selected, columns: Sequence[str]) -> Iterator[pa.Table]:
    """The posts in the order in which they were loaded, a row group at a time, as they may be shown."""
    from tweetlake.query.concealment import Concealment

    folder, segments = selected.snapshot.folder, selected.snapshot.manifest.segments

    def groups_of(file: IndexFile, rows: Rows) -> Iterator[RowGroup]:
        # A stand-in that sorts first, so that a file's rows are worked out only when the scan reaches them.
        yield RowGroup(
            min(segments[name].first_sequence for name in file.live_segments), folder.store, folder.root, -1, None
        )
        positions = file.by_segment(np.sort(file.places(rows.array())))
        groups = [group for name in positions for group in row_groups(folder, name, positions[name])]
        yield from sorted(groups, key=_first_sequence)

    groups = heapq.merge(*(groups_of(file, rows) for file, rows in selected.by_file()), key=_first_sequence)
    concealment = Concealment(selected)
    return in_threads(lambda group: concealment.read(group, columns), (group for group in groups if group.number >= 0))


def _first_sequence(group: RowGroup) -> int:
    return group.first_sequence


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Maps in order, staying only a little ahead of the consumer."""
    if threading.current_thread().name.startswith(_THREAD_NAME):
        # If the pool's threads waited for the pool, none would be left to do the work.
        yield from map(function, items)
        return
    running: deque[Future[R]] = deque()
    for item in items:
        running.append(_pool(os.getpid()).submit(function, item))
        if len(running) > 2 * _THREADS:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """The reading threads of a process. Each process has a pool, since threads do not survive a fork."""
    return ThreadPoolExecutor(_THREADS, _THREAD_NAME)
