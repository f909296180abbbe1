"""Writing a segment together with its index file."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from tweetlake.index.catalog import index_path
from tweetlake.index.definitions import BUILT_IN, INDEXED_COLUMNS
from tweetlake.index.writing import build
from tweetlake.post import SCHEMA
from tweetlake.store.folder import Folder, flush
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import SegmentWriter


class OpenSegment:
    def __init__(self, folder: Folder, schema: pa.Schema = SCHEMA) -> None:
        self._folder = folder
        self._writer = SegmentWriter(folder, schema)
        self._indexed: list[pa.Table] = []

    def write(self, posts: pa.Table) -> None:
        self._writer.write(posts)
        self._indexed.append(posts.select(INDEXED_COLUMNS))

    def seal(self) -> Segment:
        segment = self._writer.close()
        # The disk works while the index is built, so that the commit finds little left to flush.
        with ThreadPoolExecutor(1) as thread:
            flushing = thread.submit(flush, self._folder.segment(segment.name))
            posts, self._indexed = pa.concat_tables(self._indexed).combine_chunks(), []
            build(index_path(self._folder, segment.name), segment.name, posts, BUILT_IN.values())
        # The system reports a failed write only once, so the commit's own flush would not see it.
        flushing.result()
        return segment
