"""The rows that a query has selected, in each index file of a snapshot."""

from collections.abc import Iterator
from typing import NamedTuple

from tweetlake.index.reading import IndexFile
from tweetlake.query.matchers import Matcher
from tweetlake.query.rows import Rows
from tweetlake.query.snapshot import Snapshot


def live_rows(file: IndexFile) -> Rows:
    return Rows(0, file.rows, file.dead_rows)


class Selected(NamedTuple):
    snapshot: Snapshot
    as_of: int | None
    # One for each of the snapshot's files.
    rows: list[Rows]
    # The kinds of `CONCEALING` mark that the query asked for. Posts with the others are stubs inside source records.
    revealed: frozenset[str] = frozenset()

    @classmethod
    def every_row(cls, snapshot: Snapshot, as_of: int | None = None) -> "Selected":
        """Every stored capture, hidden or not."""
        return cls(snapshot, as_of, [live_rows(file) for file in snapshot.files])

    @property
    def size(self) -> int:
        return sum(rows.size for rows in self.rows)

    def by_file(self) -> Iterator[tuple[IndexFile, Rows]]:
        return ((file, rows) for file, rows in zip(self.snapshot.files, self.rows, strict=True) if rows.size)

    def narrowed(self, matcher: Matcher) -> "Selected":
        pairs = zip(self.snapshot.files, self.rows, strict=True)
        return self._replace(rows=[matcher.step(file).narrow(rows) if rows.size else rows for file, rows in pairs])
