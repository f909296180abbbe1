"""Choosing a format, and writing a table in it to a file or to standard output."""

import io
import os
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import pyarrow as pa

from tweetlake.errors import TweetlakeError, UsageError, check_choice
from tweetlake.output.cells import harmless
from tweetlake.runtime.frames import Frame, from_frame
from tweetlake.store.files import completing, flush

CHART_FORMATS = ("png", "svg", "pdf")
TABLE_FORMATS = ("table", "json", "jsonl", "csv", "parquet", "xlsx", *CHART_FORMATS)
LEGACY_COLUMNS = [
    *("id", "collection", "created_at", "text", "lang", "client", "author", "author_id", "reply_to_author_id"),
    *("retweet_of_id", "retweet_of_author", "hashtags", "mentions", "urls", "lat", "lon", "raw", "context"),
]
# The formats of `export`, with the columns that a format fixes.
POST_FORMATS: dict[str, list[str] | None] = dict.fromkeys(("jsonl", "json", "csv", "parquet", "xlsx")) | {
    "raw": ["raw", "context"],
    "ids": ["id"],
    **dict.fromkeys(("avro", "hbase", "solr"), LEGACY_COLUMNS),
}
# Each module has a function `write_NAME(reader, file, settings)`.
_MODULES = {
    "table": "text_table",
    **dict.fromkeys(("json", "jsonl"), "json_rows"),
    "csv": "csv_rows",
    "avro": "avro",
    "hbase": "hbase",
    "solr": "json_rows",
    "parquet": "parquet",
    "xlsx": "xlsx",
    **dict.fromkeys(("raw", "ids"), "records"),
    **dict.fromkeys(CHART_FORMATS, "chart"),
}
_BINARY = ("parquet", "xlsx", "avro", "png", "pdf")
_DRAIN_BYTES = 16 << 20
_SUFFIXES = {"ndjson": "jsonl", "txt": "table"}


class Settings(NamedTuple):
    # Whether CSV cells are left as they are, even if a spreadsheet would run them.
    exact: bool = False
    # What a chart says about where its numbers came from.
    caption: str = ""
    # The width to fit a text table into, if it goes to a terminal.
    width: int | None = None


def format_for(path: Path | None, name: str | None, known: Collection[str], default: str) -> str:
    if name is not None:
        check_choice("format", name, known)
        return name
    if path is None:
        return default
    suffix = Path(path.name.removesuffix(".gz")).suffix.lower().removeprefix(".")
    if (name := "ids" if suffix == "txt" and "ids" in known else _SUFFIXES.get(suffix, suffix)) not in known:
        raise UsageError(f"The name {path.name} does not tell the format. Add --format with one of {', '.join(known)}.")
    return name


def save(table: Frame, file: str | os.PathLike[str], *, title: str = "", exact: bool = False) -> None:
    """Writes a table as `-o FILE` does. A chart has the first line of `title` above it, and the rest below."""
    path = Path(file).expanduser()
    write(from_frame(table), path, format_for(path, None, TABLE_FORMATS, ""), caption=title, exact=exact)


def write(rows: pa.Table | pa.RecordBatchReader, path: Path | None, name: str, **settings: Any) -> int:
    """Returns how many rows there were. A file gets its name only when it is complete."""
    with open_file(path) if path else _standard_output(name) as file:
        return write_to(rows, file, name, **settings)


def write_to(rows: pa.Table | pa.RecordBatchReader, file: BinaryIO, name: str, **settings: Any) -> int:
    writer: Callable[[pa.RecordBatchReader, BinaryIO, Settings], None]
    writer = getattr(import_module(f"tweetlake.output.{_MODULES[name]}"), f"write_{name}")
    reader = rows.to_reader() if isinstance(rows, pa.Table) else rows
    count = 0

    def counted() -> Iterator[pa.RecordBatch]:
        nonlocal count
        for batch in reader:
            count += len(batch)
            yield batch

    writer(pa.RecordBatchReader.from_batches(reader.schema, counted()), file, Settings(**settings))
    return count


@contextmanager
def open_file(path: Path) -> Iterator[BinaryIO]:
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
            with path.open("wb") as file:
                yield file
            return
        with completing(path.resolve()) as partial:
            with _gzip(partial) if path.suffix == ".gz" else io.BufferedWriter(_Draining(partial, "wb")) as packed:
                yield packed
            flush(partial)
    except OSError as error:
        raise TweetlakeError(f"{path} cannot be written: {error.strerror or error}.") from error


class _Draining(io.FileIO):
    """Has the disk start on a large file while it is written, which leaves the final flush little to wait for."""

    _unsent = 0

    def write(self, data: Any) -> int:
        self._unsent += (count := super().write(data))
        if self._unsent > _DRAIN_BYTES and hasattr(os, "posix_fadvise"):
            self._unsent = 0
            os.posix_fadvise(self.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return count


def _gzip(path: Path) -> BinaryIO:
    return cast(BinaryIO, import_module("isal.igzip").open(path, "wb"))


@contextmanager
def _standard_output(name: str) -> Iterator[BinaryIO]:
    sys.stdout.flush()
    if not sys.stdout.isatty():
        yield sys.stdout.buffer
    elif name in _BINARY:
        raise UsageError(f"A terminal cannot show {name}. Name a file with -o.")
    else:
        yield cast(BinaryIO, _Terminal())
    sys.stdout.buffer.flush()


class _Terminal(io.RawIOBase):
    """Writers hand over whole lines, so no character is split between calls."""

    def write(self, data: Any) -> int:
        text = bytes(data).decode(errors="replace").replace("\r\n", "\n")
        sys.stdout.buffer.write(harmless(text, keep="\n\t").encode())
        return len(data)
