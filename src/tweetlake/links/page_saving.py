"""Saving a fetched page: its WARC record, and its text within a time limit."""

import asyncio
import io
from typing import Any

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from tweetlake.links.requests import Reply, content_of
from tweetlake.runtime.workers import ProcessWorker, available_cores

PAGE_BYTES = 10 << 20
EXTRACTION_SECONDS = 20.0


def warc_record(reply: Reply) -> bytes:
    """Packs a reply as a WARC record in one gzip member, so that records can be joined and read one by one."""
    # The body is stored without its chunking.
    headers = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, value in reply.raw_headers
        if name.lower() != b"transfer-encoding"
    ]
    writer = WARCWriter(file := io.BytesIO(), gzip=True)
    record = writer.create_warc_record(
        reply.url,
        "response",
        io.BytesIO(reply.body),
        len(reply.body),
        http_headers=StatusAndHeaders(
            f"{reply.status} {reply.reason.encode('ascii', 'ignore').decode()}", headers, "HTTP/1.1"
        ),
        warc_headers_dict={"WARC-Truncated": "length"} if reply.is_cut else None,
    )
    writer.write_record(record)
    return file.getvalue()


class _Extractor:
    def extract(self, body: bytes, content_type: str, url: str) -> dict[str, Any]:
        from tweetlake.links.extraction import extract

        return extract(content_of(body, PAGE_BYTES), content_type, url)


class Extractors:
    def __init__(self) -> None:
        self._idle: asyncio.Queue[ProcessWorker | None] = asyncio.Queue()
        self._workers: set[ProcessWorker] = set()
        for _ in range(available_cores()):
            self._idle.put_nowait(None)

    async def extract(self, reply: Reply, url: str) -> dict[str, Any]:
        content_type = reply.headers.get("Content-Type", "text/html")
        if "html" not in content_type.lower():
            return {"problem": "it is not an HTML page"}
        worker = await self._idle.get()
        try:
            if worker is None:
                self._workers.add(worker := ProcessWorker(_Extractor, settings={}))
                # Imports do not count against the first page's time.
                await _result(worker, b"", "", "")
            found: dict[str, Any] = await asyncio.wait_for(
                _result(worker, reply.body, content_type, url), EXTRACTION_SECONDS
            )
        except Exception as error:
            if worker:
                self._workers.discard(worker)
                worker.close()
            worker, found = None, {"problem": f"its text could not be extracted ({type(error).__name__})"}
        self._idle.put_nowait(worker)
        return found

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


async def _result(worker: ProcessWorker, *arguments: Any) -> Any:
    future = worker.call("extract", *arguments)
    # A running call cannot be cancelled, only its worker stopped.
    return await asyncio.to_thread(future.result)
