"""The notice that `follow` puts into a stream where events are permanently missing."""

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Members

GAP = "tweetlake_gap"


def gap_record(start: int, end: int, cause: str) -> bytes:
    """Returns the record of a gap notice. Times are in microseconds."""
    return msgspec.json.encode({GAP: {"start": start, "end": end, "cause": cause}})


def claims(members: Members) -> bool:
    return members.keys() == {GAP}


def decode(record: bytes, members: Members, batch: Batch) -> None:
    batch.notice(GAP, None, record, "tweetlake")
