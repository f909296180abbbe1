"""The tally of one source during a load, and the bookmark that lets a later load skip what is done."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.batch import Findings
from tweetlake.formats.read_options import ReadOptions
from tweetlake.ingest.deduplication import Tail
from tweetlake.ingest.twins import Twins
from tweetlake.query.snapshot import Snapshot
from tweetlake.sources.files import NO_FINGERPRINT, End, Fingerprint, LiveSource, Read, Source
from tweetlake.store.tables import LEDGER, OUTCOMES

_MAX_ALIASES = 1_000_000
_COUNTED = [*OUTCOMES, "kept"]
_UNFINISHED = "was not read to its end by this load"


class Progress(msgspec.Struct, frozen=True):
    """How much of a source lies before some point."""

    position: int = 0
    lines: int = 0
    posts: int = 0
    notices: int = 0
    rejected: int = 0

    def after(self, findings: Findings, position: int) -> "Progress":
        return Progress(
            position,
            self.lines + findings.lines,
            self.posts + findings.posts,
            self.notices + len(findings.notices),
            self.rejected + len(findings.rejects),
        )


class Bookmark(msgspec.Struct, frozen=True):
    """How far a source has been read. It holds for any file that starts with the bytes of `fingerprint`."""

    fingerprint: Fingerprint
    resume: Progress
    # Set once the source has been read to its end.
    total: Progress | None
    format: str | None
    problem: str | None
    load: int
    options: ReadOptions = ReadOptions()
    cursor: str | None = None
    # The last of the `total` posts.
    tail: Tail | None = None


# For each collection and source, its latest bookmark as JSON.
Bookmarks = dict[tuple[str, str], str]


def latest_bookmarks(snapshot: Snapshot, collections: Collection[str] | None = None) -> Bookmarks:
    """The latest bookmark of each collection's sources, in the order in which they were written."""
    columns = ["collection", "source", "bookmark"]
    entries = LEDGER.read(snapshot.folder, LEDGER.files(snapshot.manifest), [*columns, "entry"])
    if collections is not None:
        entries = entries.filter(pc.is_in(entries["collection"], pa.array(collections, pa.string())))
    bookmarks: Bookmarks = {}
    for collection, source, bookmark in zip(
        *entries.sort_by("entry").select(columns).to_pydict().values(), strict=True
    ):
        bookmarks.pop((collection, source), None)
        bookmarks[collection, source] = bookmark
    return bookmarks


def saved_cursor(saved: str | None) -> str | None:
    return msgspec.json.decode(saved, type=Bookmark).cursor if saved else None


def agreed(details: list[dict[str, Any]]) -> dict[str, Any]:
    """The details of a collection on which all its sources agree, so that one file cannot name the whole."""
    return {
        name: value
        for name, value in (details[0] if details else {}).items()
        if value is not None and all(other.get(name) == value for other in details)
    }


def counted(added: int, greater: int, lesser: int, equal: int) -> dict[str, int]:
    """The outcomes of deduplication under the ledger's names."""
    return {"added": added, "replaced": greater, "duplicates": lesser + equal, "kept": lesser}


class SourceTally:
    def __init__(self, collection: str, number: int, source: Source | LiveSource, options: ReadOptions) -> None:
        # `number` is the source's number within its load.
        self.collection, self.number, self.source, self.options = collection, number, source, options
        # None for what is not a file on disk.
        self.size = source.size if isinstance(source, Source) else None
        self.notes: dict[str, str] = {}
        self.columns: str | None = None
        self.about: dict[str, Any] = {}
        self.aliases: dict[str, str] = {}
        self._member: str | None = None
        self.load: int | None = None
        self.problem: str | None = None
        self.finished = self.is_endless = False
        self.progress = self._resume = self._skipped = Progress()
        self.fingerprint = NO_FINGERPRINT
        self._cursor: str | None = None
        self.twins = Twins()
        self.tail: Tail | None = None
        # For a file that has grown: the number of the last post that an earlier load read, and that post.
        self._earlier_tail: tuple[int, Tail] | None = None
        self.counts = dict.fromkeys(_COUNTED, 0)
        self._committed = dict(self.counts)
        self._formats: Counter[str] = Counter()
        self._foreign = 0
        self._first_reason: str | None = None

    def events(self, saved: str | None) -> Iterator[Read | End]:
        """What there is to read after the bookmark."""
        if not isinstance(self.source, Source):
            self._cursor = saved_cursor(saved)
            yield from self.source.events(self.options, self._cursor)
        elif (position := self._start_from(self.source, saved)) is not None:
            yield from self.source.read(self.options, position)

    def _start_from(self, source: Source, saved: str | None) -> int | None:
        """The position to read from, or None if an earlier load has read the whole source as it is now."""
        bookmark = msgspec.json.decode(saved, type=Bookmark) if saved else None
        if not bookmark or bookmark.options != self.options or not source.starts_with(bookmark.fingerprint):
            return 0
        if bookmark.format:
            self._formats[bookmark.format] = 0
        if bookmark.total and source.size == bookmark.fingerprint.size:
            self.progress = self._skipped = bookmark.total
            self.load, self.problem, self.finished = bookmark.load, bookmark.problem, True
            return None
        self.progress = self._resume = self._skipped = bookmark.resume
        self.tail = bookmark.tail
        if bookmark.total and bookmark.tail:
            self._earlier_tail = bookmark.total.posts - 1, bookmark.tail
        return bookmark.resume.position

    def locate(self, read: Read) -> tuple[str, int]:
        """The name that a piece's records carry as their source, and the number of its first line."""
        if (member := read.piece.member) != self._member:
            self._member, self.progress = member, msgspec.structs.replace(self.progress, lines=0)
        return f"{self.source.name}/{member}" if member else self.source.name, self.progress.lines + 1

    def tail_among(self, posts: int) -> tuple[int, Tail] | None:
        """If the next posts include the last one that an earlier load read: its place, and how it was then."""
        if self._earlier_tail and 0 <= (place := self._earlier_tail[0] - self.progress.posts) < posts:
            return place, self._earlier_tail[1]
        return None

    def count(self, added: int, greater: int, lesser: int, equal: int) -> None:
        for name, count in counted(added, greater, lesser, equal).items():
            self.counts[name] += count

    def add(self, read: Read, findings: Findings) -> None:
        self.fingerprint, self._cursor = read.fingerprint, read.cursor or self._cursor
        self.progress = self.progress.after(findings, read.piece.position or 0)
        # Made-up ids depend on all the records before them, so such a source is always read from its start.
        if read.piece.position is not None and not self.twins:
            self._resume = self.progress
        self.counts["notices"] += len(findings.notices)
        self.counts["rejected"] += len(findings.rejects)
        self._formats += findings.formats
        self._foreign += findings.foreign
        self.notes = findings.notes | self.notes
        self.columns = self.columns or findings.columns
        for name, value in findings.about.items():
            # A source of several tables has no one number.
            self.about[name] = value if self.about.get(name, value) == value else None
        if len(self.aliases) > _MAX_ALIASES:
            self.aliases = dict(islice(self.aliases.items(), _MAX_ALIASES // 2, None))
        self.aliases |= findings.aliases
        if findings.rejects and not self._first_reason:
            self._first_reason = findings.rejects[0].reason
        if findings.cut_short:
            self.problem = "is cut short: it ends in the middle of a record"

    def end(self, end: End) -> None:
        self.fingerprint, self.finished = end.fingerprint, True
        self.problem, self._cursor = end.problem or self.problem, end.cursor or self._cursor
        if isinstance(self.source, Source) and not (self.problem or self.progress.posts or self.progress.notices):
            self.problem = f"holds no posts ({self._first_reason or 'it has no records'})"

    @property
    def is_refused(self) -> bool:
        """Whether the source was read to its end and held only records of unknown formats."""
        found_nothing = not (self.progress.posts or self.progress.notices)
        return self.finished and found_nothing and self._foreign == self.progress.rejected

    @property
    def format(self) -> str | None:
        return max(self._formats, key=self._formats.__getitem__, default=None)

    def ledger_row(self, load: int, entry: int) -> tuple[Any, ...]:
        """The row for the next commit, with what has been counted since the last."""
        fresh = [self.counts[name] - self._committed[name] for name in _COUNTED]
        self._committed, self.load = dict(self.counts), load
        total = self.progress if self.finished else None
        bookmark = Bookmark(
            self.fingerprint,
            self._resume,
            total,
            self.format,
            self.problem,
            load,
            self.options,
            self._cursor,
            self.tail,
        )
        problem, sha256 = (
            (self.problem, self.fingerprint.sha256 or None)
            if self.finished
            else (None if self.is_endless else _UNFINISHED, None)
        )
        # A later version may know its format, so it must not be skipped.
        saved = None if self.is_refused else msgspec.json.encode(bookmark).decode()
        origin = self.collection, load, self.number, self.source.name
        return (*origin, self.format, *fresh, problem, sha256, datetime.now(UTC), entry, saved)

    def result_row(self) -> dict[str, Any]:
        """The source's row in the load's result. Skipped records count as if they had been read again."""
        counts = dict(self.counts)
        skipped = {
            "duplicates": self._skipped.posts,
            "notices": self._skipped.notices,
            "rejected": self._skipped.rejected,
        }
        for name, count in skipped.items():
            counts[name] += count
        head = {
            "source": self.source.name,
            "format": self.format,
            "load": self.load,
            "records": sum(counts[name] for name in OUTCOMES),
        }
        rest = {"problem": self.problem, "columns": self.columns, "collection": self.collection}
        return head | counts | {"skipped": sum(skipped.values())} | rest
