"""Keeping a fetched page: its WARC record, and its text within a time limit."""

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
    """One gzip member, so that records can be joined into a file and read one by one."""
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
        self._lanes: set[ProcessWorker] = set()
        for _ in range(available_cores()):
            self._idle.put_nowait(None)

    async def extract(self, reply: Reply, url: str) -> dict[str, Any]:
        content_type = reply.headers.get("Content-Type", "text/html")
        if "html" not in content_type.lower():
            return {"problem": "it is not an HTML page"}
        lane = await self._idle.get()
        try:
            if lane is None:
                self._lanes.add(lane := ProcessWorker(_Extractor, settings={}))
                # Imports do not count against the first page's time.
                await _result(lane, b"", "", "")
            found: dict[str, Any] = await asyncio.wait_for(
                _result(lane, reply.body, content_type, url), EXTRACTION_SECONDS
            )
        except Exception as error:
            if lane:
                self._lanes.discard(lane)
                lane.close()
            lane, found = None, {"problem": f"its text could not be extracted ({type(error).__name__})"}
        self._idle.put_nowait(lane)
        return found

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()


async def _result(lane: ProcessWorker, *arguments: Any) -> Any:
    future = lane.call("extract", *arguments)
    # A running call cannot be cancelled, only its worker stopped.
    return await asyncio.to_thread(future.result)
