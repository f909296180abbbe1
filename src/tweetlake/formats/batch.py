"""What decoders find in pieces of sources: posts, notices and rejects."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.identity import made_up_id
from tweetlake.formats.post_columns import AS_DECODED, columns_of
from tweetlake.formats.read_options import ReadOptions
from tweetlake.formats.shaped_posts import ColumnRules, Shaped, ShapedPosts
from tweetlake.model.post import DECODED, FROM_API, NAMED_AUTHOR, TIME, WHOLE_TEXT, WITH_NOTE, Post
from tweetlake.runtime.arrays import to_arrow, to_ints, to_mask, with_column
from tweetlake.text.times import parse_time, parse_times, snowflake_time

_BLANK_IS_NULL = ("lang", "author_name", "author_description", "author_location", "place")
OWNER_COLUMNS = ("author_id", "author", "author_name")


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

    def __init__(self, options: ReadOptions | None = None, is_compiled: bool = False) -> None:
        """Starts an empty batch. `options` apply to JSON objects that are really rows of a table."""
        self.options, self.is_compiled = options, is_compiled
        self.line = 0
        self.findings = Findings()
        # The posts of this piece that were added one by one. The others wait in `shaped`.
        self.posts: list[Post] = []
        self.shaped: dict[ColumnRules, ShapedPosts] = {}
        # The time of this piece's last post, as its record wrote it.
        self.last_time: object = None
        # How many posts the earlier pieces had.
        self._earlier = 0
        self._owners: list[tuple[slice, tuple[str | None, ...]]] = []
        self._deferred: dict[Callable[[list[Any]], None], list[Any]] = {}
        # Of the posts of all pieces: the part of their fullness that comes from the kind of record.
        self.ranks: list[int] = []
        self._lines: list[int] = []
        self._formats: list[str] = []
        self._tables: list[pa.Table] = []
        self._piece_ends: list[int] = []

    def add(self, post: Post, format_name: str, rank: int = FROM_API) -> None:
        """Adds a post. One without an id gets a made-up one."""
        is_made_up = post.id is None
        if is_made_up:
            post.id = made_up_id(post)
        self.posts.append(post)
        self._count(format_name, rank, post.created_at, is_made_up)

    def posts_by(self, rules: ColumnRules) -> ShapedPosts:
        if rules not in self.shaped:
            self.shaped[rules] = ShapedPosts(rules, self.is_compiled)
        return self.shaped[rules]

    def add_shaped(
        self, rules: ColumnRules, shaped: Shaped, format_name: str, rank: int, time: str | None, is_made_up: bool
    ) -> None:
        """Adds a post whose columns the rules will give."""
        posts = self.posts_by(rules)
        posts.decoded.append(shaped)
        posts.decoded_places.append(len(self.ranks))
        self._count(format_name, rank, time, is_made_up)

    def add_read(self, rules: ColumnRules, lines: list[int], format_name: str) -> None:
        """Gives their lines to the next posts that `ShapedPosts.read` has taken."""
        self.posts_by(rules).read_places += range(len(self.ranks), len(self.ranks) + len(lines))
        self._lines += lines
        self._formats += [format_name] * len(lines)
        self.ranks += [FROM_API] * len(lines)

    def _count(self, format_name: str, rank: int, time: object, is_made_up: bool) -> None:
        if is_made_up:
            # The load appends how many equal posts came before.
            self.findings.made_up.append(len(self.ranks) - self._earlier)
        self._lines.append(self.line)
        self._formats.append(format_name)
        self.ranks.append(rank)
        self.last_time = time

    def defer(self, work: Callable[[list[Any]], None], item: object) -> None:
        """Has `work` called once, at the end of the piece, with all the items that it was given."""
        self._deferred.setdefault(work, []).append(item)

    def name_owner(self, owner: tuple[str | None, ...]) -> None:
        """Gives the `OWNER_COLUMNS` of those of the piece's posts that name no author."""
        self._owners.append((slice(self._earlier, len(self.ranks)), owner))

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
        return parse_time(str(self.last_time)) if self.last_time else None

    def end_piece(self, lines: int) -> Findings:
        for work, items in self._deferred.items():
            work(items)
        self._deferred = {}
        self._piece_ends.append(len(self.ranks))
        findings, self.findings = self.findings, Findings()
        findings.lines = lines
        findings.posts, self._earlier = len(self.ranks) - self._earlier, len(self.ranks)
        findings.formats = Counter(self._formats)
        if self.posts:
            # Converted now, while the objects are still in the processor's cache.
            self._tables.append(columns_of(self.posts))
        self.posts, self._formats, self.line, self.last_time = [], [], 0, None
        return findings

    def table(self) -> pa.Table:
        """The posts of all pieces, with each one's `line` in its piece and its `fullness`."""
        table = self._in_order()
        for rows, owner in self._owners:
            is_unnamed = np.zeros(len(table), bool)
            is_unnamed[rows] = to_mask(table["author"][rows].is_null())
            for name, value in zip(OWNER_COLUMNS, owner, strict=True):
                table = with_column(table, name, pc.if_else(is_unnamed, pa.scalar(value, pa.string()), table[name]))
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

    def _in_order(self) -> pa.Table:
        singles = pa.concat_tables(self._tables or [AS_DECODED.empty_table()])
        shaped = [posts for posts in self.shaped.values() if posts.read_places or posts.decoded_places]
        if not shaped:
            return singles
        own_places = [np.array([*posts.read_places, *posts.decoded_places]) for posts in shaped]
        pieces = (np.searchsorted(self._piece_ends, places, "right") for places in own_places)
        tables = list(map(ShapedPosts.table, shaped, pieces))
        for posts, own, places in zip(shaped, tables, own_places, strict=True):
            for place in places[posts.with_notes(own)].tolist():
                self.ranks[place] |= WITH_NOTE
        table = pa.concat_tables([*tables, *([singles] if len(singles) else [])])
        places = np.concatenate(own_places)
        rows = np.full(len(table), -1)
        rows[places] = np.arange(len(places))
        rows[rows < 0] = np.arange(len(places), len(table))
        return table if (np.diff(rows) == 1).all() else table.take(to_arrow(rows))


def _times(table: pa.Table) -> pa.Array:
    times = parse_times(table["created_at"].combine_chunks())
    if not times.null_count:
        return times
    is_tweet_id = pc.and_not(pc.equal(table["platform"], "twitter"), table["local_id"])
    ids = pc.if_else(pc.and_(times.is_null(), is_tweet_id), table["id"], None)
    return pc.coalesce(times, pa.array(map(snowflake_time, ids.to_pylist()), TIME))
