"""The unit of work in a load: a run of whole records from one source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tweetlake.formats.batch import Batch

# Far above the largest real record, an API page of 500 tweets with everything that they refer to.
MAX_RECORD_BYTES = 16 << 20
# How much of a record over the limit is kept with its rejection.
KEPT_OF_OVERSIZED = 64 << 10


@dataclass
class Piece:
    """A run of whole records, with the function that decodes them on a worker.

    `decode(data, batch, *arguments)` adds the records to the batch and returns how many lines they took.
    """

    decode: Callable[..., int]
    data: bytes
    # Where a later load can resume, in a unit that the format chooses, or None if it cannot resume here.
    position: int | None
    arguments: tuple[Any, ...] = ()
    # The member of an archive that it comes from. Lines are counted within it.
    member: str | None = None


def oversized(start: bytes, position: int | None, lines: int) -> Piece:
    return Piece(_reject_oversized, start[:KEPT_OF_OVERSIZED], position, (lines,))


def _reject_oversized(data: bytes, batch: Batch, lines: int) -> int:
    start = data.lstrip(b" \t\r\n,")
    batch.line += data.count(b"\n", 0, len(data) - len(start))
    batch.reject(f"the record is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB; only its start is kept", start)
    return lines
