"""What decoders find in pieces of sources: posts, notices and rejects."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.identity import made_up_id
from tweetlake.formats.read_options import ReadOptions
from tweetlake.model.post import DECODED, FROM_API, NAMED_AUTHOR, TIME, WHOLE_TEXT, Post
from tweetlake.runtime.arrays import to_ints, to_mask
from tweetlake.text.times import parse_time, parse_times, snowflake_time

_BLANK_IS_NULL = ("lang", "author_name", "author_description", "author_location", "place")
_AS_DECODED = pa.struct(column.with_type(pa.string()) if column.type == TIME else column for column in DECODED)


class Reject(NamedTuple):
    line: int
    reason: str
    record: bytes


class Notice(NamedTuple):
    line: int
    kind: str
    id: str | None
    record: bytes
    at: datetime | None
    up_to: int | None = None


@dataclass
class Findings:
    """What decoding one piece found: counts, rejects and notices. Lines count from 0 at the piece's start."""

    posts: int = 0
    lines: int = 0
    rejects: list[Reject] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    # What a record says besides its posts, such as a page's errors. They are kept as notices, but are not records.
    remarks: list[Notice] = field(default_factory=list)
    # How many of the rejects are valid records of something other than posts.
    foreign: int = 0
    formats: Counter[str] = field(default_factory=Counter)
    cut_short: bool = False
    # The places, among the piece's posts, of those whose ids are made up.
    made_up: list[int] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    # For a table, which column became what.
    columns: str | None = None
    # What the source says about its collection.
    about: dict[str, Any] = field(default_factory=dict)
    # Names by which a later notice of the same source may call a post, each with the post's id.
    aliases: dict[str, str] = field(default_factory=dict)

    @property
    def kept_bytes(self) -> int:
        """Roughly how much memory the rejects and notices take."""
        records = [reject.record for reject in self.rejects] + [notice.record for notice in self.notices]
        records += [remark.record for remark in self.remarks]
        return sum(map(len, records)) + 200 * len(records)


class Batch:
    """Collects the decoded posts of several pieces into one table."""

    def __init__(self, options: ReadOptions | None = None) -> None:
        """Starts an empty batch. `options` apply to JSON objects that are really rows of a table."""
        self.options = options
        self.line = 0
        self.findings = Findings()
        self.posts: list[Post] = []
        # Of the posts of all pieces: the part of their fullness that comes from the kind of record.
        self.ranks: list[int] = []
        self._lines: list[int] = []
        self._formats: list[str] = []
        self._tables: list[pa.RecordBatch] = []
        self._ids_by_number: dict[str, set[str]] = {}
        self._replies: list[tuple[Post, str]] = []

    def add(self, post: Post, format_name: str, rank: int = FROM_API) -> None:
        """Adds a post. One without an id gets a made-up one."""
        if post.id is None:
            # The load appends how many equal posts came before.
            post.id = made_up_id(post)
            self.findings.made_up.append(len(self.posts))
        self.posts.append(post)
        self._lines.append(self.line)
        self._formats.append(format_name)
        self.ranks.append(rank)

    def link_by_number(self, post: Post, number: str | None, parent_number: str | None) -> None:
        """Notes a server's numbers for a post and its parent. A parent in the same piece then gives `reply_to_id`."""
        if number and post.id:
            self._ids_by_number.setdefault(number, set()).add(post.id)
        if parent_number:
            self._replies.append((post, parent_number))

    def notice(
        self,
        kind: str,
        subject: str | None,
        record: bytes,
        format_name: str,
        at: datetime | None = None,
        up_to: int | None = None,
    ) -> None:
        self.findings.notices.append(Notice(self.line, kind, subject, record, at, up_to))
        self._formats.append(format_name)

    def remark(
        self, kind: str, record: bytes, subject: str | None = None, at: datetime | None = None, up_to: int | None = None
    ) -> None:
        """Adds a notice that is only a part of a record, and so is not counted as one."""
        self.findings.remarks.append(Notice(self.line, kind, subject, record, at, up_to))

    def reject(self, reason: str, record: bytes, foreign: bool = False) -> None:
        self.findings.rejects.append(Reject(self.line, reason, record))
        self.findings.foreign += foreign

    def note(self, what: str, example: str) -> None:
        """Adds a note for the user about the source. Only the first example of each is kept."""
        self.findings.notes.setdefault(what, example)

    def name_format(self, format_name: str) -> None:
        self._formats = [format_name] * len(self._formats)

    def time_of_last_post(self) -> datetime | None:
        return parse_time(str(self.posts[-1].created_at)) if self.posts else None

    def end_piece(self, lines: int) -> Findings:
        for reply, number in self._replies:
            # Two servers may have given the number to different posts.
            if len(parents := self._ids_by_number.get(number, set())) == 1:
                (reply.reply_to_id,) = parents
        self._ids_by_number, self._replies = {}, []
        findings, self.findings = self.findings, Findings()
        findings.lines = lines
        findings.posts = len(self.posts)
        findings.formats = Counter(self._formats)
        # Converted now, while the objects are still in the processor's cache.
        rows = pa.array(list(map(msgspec.structs.astuple, self.posts)), _AS_DECODED)
        self._tables.append(pa.RecordBatch.from_struct_array(rows))
        self.posts, self._formats, self.line = [], [], 0
        return findings

    def table(self) -> pa.Table:
        """The posts of all pieces, with each one's `line` in its piece and its `fullness`."""
        table = pa.Table.from_batches(self._tables, pa.schema(_AS_DECODED))
        fullness = (
            np.array(self.ranks, np.int64)
            + WHOLE_TEXT * ~to_mask(table["truncated"])
            + NAMED_AUTHOR * to_ints(table["author"].is_valid())
        )
        for name in ("edited_at", "author_created_at", "event_at"):
            table = table.set_column(DECODED.get_field_index(name), name, parse_times(table[name].combine_chunks()))
        # Sources differ on whether a blank is "" or null, and CSV cannot tell them apart.
        for name in _BLANK_IS_NULL:
            if pc.min(pc.binary_length(table[name])).as_py() == 0:
                column = pc.if_else(pc.equal(table[name], ""), None, table[name])
                table = table.set_column(DECODED.get_field_index(name), name, column)
        return (
            table.set_column(DECODED.get_field_index("created_at"), "created_at", _times(table))
            .append_column("line", pa.array(self._lines, pa.int64()))
            .append_column("fullness", pa.array(fullness, pa.int8()))
        )


def _times(table: pa.Table) -> pa.Array:
    times = parse_times(table["created_at"].combine_chunks())
    if not times.null_count:
        return times
    is_tweet_id = pc.and_not(pc.equal(table["platform"], "twitter"), table["local_id"])
    ids = pc.if_else(pc.and_(times.is_null(), is_tweet_id), table["id"], None)
    return pc.coalesce(times, pa.array(map(snowflake_time, ids.to_pylist()), TIME))
