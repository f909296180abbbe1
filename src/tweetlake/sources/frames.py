"""A pandas, Polars or Arrow table as a source. It is read as the Parquet file that it would make."""

import hashlib
import io
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import pyarrow.parquet as pq

from tweetlake.runtime.frames import from_frame
from tweetlake.sources.files import Source


@dataclass(frozen=True)
class FrameSource(Source):
    content: bytes = field(repr=False)

    @classmethod
    def of(cls, frame: object) -> "FrameSource":
        # Not compressed, since repetitive text would otherwise pass the limit on how far a file may unpack.
        pq.write_table(from_frame(frame), file := io.BytesIO(), compression="none")
        content = file.getvalue()
        return cls(f"table {hashlib.sha256(content).hexdigest()[:8]}", None, len(content), content)

    def open(self) -> AbstractContextManager[io.BufferedIOBase]:
        return io.BytesIO(self.content)
