"""Compiling the extractor in another process, so that a follower finds it on disk and its commits do not wait."""

from concurrent.futures import Future
from functools import partial

from tweetlake.formats.batch import Batch
from tweetlake.formats.json.records import decode_lines
from tweetlake.runtime.workers import ProcessWorker

# A stream that has brought this many records will probably grow large enough for compiled code.
_LEAST_RECORDS = 5000
_SAMPLE = b'{"id_str":"1","text":"\\u00e9 #a","created_at":"Mon Oct 29 12:00:00 +0000 2012","user":{"id_str":"1"}}\n'


class Precompiler:
    def __init__(self) -> None:
        self._worker: ProcessWorker | None = None
        self._compiled: Future[None] | None = None

    def advance(self, records: int) -> None:
        """Starts the process when it is due, and stops it when it is done. If it fails, the follower compiles."""
        if self._compiled is None and records >= _LEAST_RECORDS:
            self._worker = ProcessWorker(partial(partial, _decode_sample))
            self._compiled = self._worker.call("__call__")
        elif self._compiled and self._compiled.done():
            self.close()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None


def _decode_sample() -> None:
    batch = Batch(is_compiled=True)
    batch.end_piece(decode_lines(_SAMPLE, batch))
    batch.table()
