"""Writing segments together with the index file that covers them."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from tweetlake.index.catalog import index_path
from tweetlake.index.definitions import BUILT_IN, INDEXED_COLUMNS
from tweetlake.index.row_values import COMPUTED_VALUES, ROW_VALUES, with_row_values
from tweetlake.index.writing import build
from tweetlake.store.files import flush
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import SegmentWriter


class GroupWriter:
    """Writes segments, a new one for each collection, and one index file that is named after the first."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._writer: SegmentWriter | None = None
        self._closed: list[Segment] = []
        self._indexed: list[pa.Table] = []

    def write(self, posts: pa.Table) -> None:
        """Adds posts, which are all of one collection."""
        if self._writer and self._writer.collection != posts["collection"][0].as_py():
            self.end_segment()
        posts = with_row_values(posts)
        self._indexed.append(posts.select([*INDEXED_COLUMNS, *ROW_VALUES]))
        stored = posts.drop_columns(COMPUTED_VALUES)
        self._writer = self._writer or SegmentWriter(self._folder, stored.schema)
        self._writer.write(stored)

    def finish(self) -> list[Segment]:
        self.end_segment()
        segments, self._closed = self._closed, []
        if not segments:
            return []
        # The disk works while the index is built, so that the commit finds little left to flush.
        with ThreadPoolExecutor(1) as thread:
            flushing = thread.map(flush, [self._folder.segment(segment.name) for segment in segments])
            posts, self._indexed = pa.concat_tables(self._indexed).combine_chunks(), []
            sizes = {segment.name: segment.posts for segment in segments}
            build(index_path(self._folder, segments[0].name), sizes, posts, BUILT_IN.values())
        # The system reports a failed write only once, so the commit's flush would not see it.
        list(flushing)
        return segments

    def end_segment(self) -> None:
        if self._writer:
            self._closed.append(self._writer.close())
        self._writer = None
