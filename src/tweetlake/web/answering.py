"""Answering /api, in a worker process, so that a request can be stopped and cannot hold up the server."""

import io
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from queue import Queue
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple, cast

import pyarrow as pa

from tweetlake.api.lake import Lake
from tweetlake.errors import RevisedWarning, UsageError
from tweetlake.output.formats import POST_FORMATS, write_to
from tweetlake.ranking.masking import check_maskable
from tweetlake.runtime.streams import limited, skipped
from tweetlake.store.folder import Folder
from tweetlake.store.head import Head, is_current, read_head
from tweetlake.web.overview import overview
from tweetlake.web.questions import DEFAULT_PAGE, MAX_PAGE, OVERVIEW, PARAMETERS, ask
from tweetlake.web.withholding import WITHHELD

_MAX_PAGE_BYTES = 64 << 20
_CHUNK_BYTES = 1 << 18


class Page(NamedTuple):
    body: bytes
    # The parameters that lead to the next page, if there is one.
    following: dict[str, int] | None


class Answerer:
    def __init__(self, lake: str, show_deleted: bool) -> None:
        self._lake = Lake(lake, conceal_deleted=not show_deleted)
        self._folder = Folder.named(lake)
        self._head: Head | None = None
        self._chunks: Queue[bytes | Exception] = Queue(maxsize=4)

    def answer(self, method: str, *arguments: Any) -> tuple[Any, list[str]]:
        """Calls a method, and also gives its warnings about the answer. Any others are for the server's log."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RevisedWarning)
            result = getattr(self, method)(*arguments)
        for other in (warning for warning in caught if warning.category is not RevisedWarning):
            warnings.showwarning(other.message, other.category, other.filename, other.lineno)
        return result, sorted({str(warning.message) for warning in caught if warning.category is RevisedWarning})

    def page(self, name: str, given: dict[str, Any]) -> Page:
        offset, size = given.pop("offset", 0), min(given.pop("limit", DEFAULT_PAGE), MAX_PAGE)

        def rows_with(pinned: dict[str, int]) -> pa.Table:
            reader = self._rows(name, given | pinned, offset, size + 1)
            return pa.Table.from_batches(_bounded(reader), reader.schema)

        # Later pages come from the same posts, whatever is loaded meanwhile.
        pinned = {"as_of": given.get("as_of", self._lake.select().last_load)} if "as_of" in PARAMETERS[name] else {}
        if pinned and not offset and "as_of" not in given:
            # A step that is running cannot be pinned, but an answer that fits one page needs no pin.
            rows = rows_with({})
            if size and len(rows) > size and self._last_step() != pinned["as_of"]:
                rows = rows_with(pinned)
        else:
            rows = rows_with(pinned)
        write_to(rows.slice(0, size), body := io.BytesIO(), "json")
        return Page(body.getvalue(), {"offset": offset + size, **pinned} if size and len(rows) > size else None)

    def document(self, name: str, given: dict[str, Any], form: str) -> bytes:
        if given.keys() & {"offset", "limit"}:
            raise UsageError(f"The format {form} is one whole file, so it takes no `offset` or `limit`.")
        with TemporaryDirectory(prefix="tweetlake-") as folder:
            path = Path(folder, f"answer.{form}")
            ask(self._lake, name, given | {"output": path})
            return path.read_bytes()

    def start_download(self, name: str, given: dict[str, Any], form: str, exact: bool) -> bytes:
        check_maskable(name == "export" and given.get("mask", False), given.get("raw", False))
        if fixed := POST_FORMATS.get(form):
            if given.get("mask") or given.get("pages"):
                raise UsageError(f"The format {form} does not go with `mask` or `pages`.")
            given |= {"columns": fixed}
        rows = self._rows(name, given, given.pop("offset", 0), given.pop("limit", None))

        def produce() -> None:
            try:
                with io.BufferedWriter(_Queued(self._chunks), _CHUNK_BYTES) as file:
                    write_to(rows, cast(BinaryIO, file), form, exact=exact)
                self._chunks.put(b"")
            except Exception as error:
                self._chunks.put(error)

        threading.Thread(target=produce, daemon=True).start()
        return self.next_chunk()

    def next_chunk(self) -> bytes:
        """Empty at the end."""
        if isinstance(chunk := self._chunks.get(), Exception):
            raise chunk
        return chunk

    def _last_step(self) -> int:
        if not (self._head and is_current(self._folder, self._head)):
            self._head = read_head(self._folder)
        return self._head.manifest.last_step

    def _rows(self, name: str, given: dict[str, Any], offset: int, limit: int | None) -> pa.RecordBatchReader:
        if name == OVERVIEW:
            return overview(self._lake, **given).to_reader()
        rows = ask(self._lake, name, given | {"limit": None if limit is None else min(offset + limit, 2**62)})
        rows = WITHHELD[name](rows) if name in WITHHELD else rows
        return limited(skipped(rows.to_reader() if isinstance(rows, pa.Table) else rows, offset), limit)


def _bounded(rows: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    size = 0
    for batch in rows:
        if (size := size + batch.nbytes) > _MAX_PAGE_BYTES:
            raise UsageError(
                f"The page is larger than the limit of {_MAX_PAGE_BYTES >> 20} MiB. Lower `limit`, or download it."
            )
        yield batch


class _Queued(io.RawIOBase):
    def __init__(self, chunks: "Queue[bytes | Exception]") -> None:
        self._chunks, self._written = chunks, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: Any) -> int:
        if chunk := bytes(data):
            self._chunks.put(chunk)
        self._written += len(chunk)
        return len(chunk)
