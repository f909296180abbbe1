"""Giving posts new values in their enriched columns.

Values are worked out first, and only the rewrite holds the write lock.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.model.post import ENRICHED
from tweetlake.query.fetch import in_threads
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import Ints, offsets_of, to_arrow, with_column
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import row_groups
from tweetlake.write.rewriting import Edit, annotated
from tweetlake.write.transaction import Transaction, open_transaction

# Memory grows with this, and so does the work that a kill costs.
ROUND_POSTS = 520_000


class Round(NamedTuple):
    """The selected posts that one commit annotates, as positions in each segment."""

    folder: Folder
    positions: dict[str, Ints]
    # Whether these are all the selected posts of their segments.
    is_whole: bool

    @property
    def size(self) -> int:
        return sum(map(len, self.positions.values()))

    def read(self, columns: Sequence[str]) -> pa.Table:
        folder = self.folder
        groups = (group for name, rows in self.positions.items() for group in row_groups(folder, name, rows))
        return pa.concat_tables(in_threads(lambda group: group.read(columns), groups))

    def are_in(self, other: Selected) -> np.ndarray:
        theirs = dict(positions_in(other))
        return np.concatenate([np.isin(rows, theirs.get(name, [])) for name, rows in self.positions.items()])

    def edit_with(self, values: Mapping[str, pa.Array]) -> Edit:
        starts = dict(zip(self.positions, offsets_of(np.array([*map(len, self.positions.values())])), strict=False))
        typed = {name: column.cast(ENRICHED.field(name).type) for name, column in values.items()}

        def edit(segment: Segment, start: int, posts: pa.Table) -> pa.Table:
            rows = self.positions[segment.name]
            low, high = rows.searchsorted([start, start + len(posts)])
            order = np.arange(len(posts))
            order[rows[low:high] - start] = len(posts) + np.arange(high - low)
            for name, column in typed.items():
                both = pa.concat_arrays([*posts[name].chunks, column.slice(starts[segment.name] + low, high - low)])
                posts = with_column(posts, name, both.take(to_arrow(order)))
            return posts

        return edit

    def write(self, values: Mapping[str, pa.Array], steps: Collection[str]) -> list[str]:
        """Commits the values, and returns the segments that now hold them.

        A segment that another writer has replaced meanwhile is left out.
        """
        with open_transaction(self.folder) as transaction:
            old = [segment for name in self.positions if (segment := transaction.manifest.segments.get(name))]
            edit = self.edit_with(values)
            return commit_annotated(
                transaction, old, in_threads(lambda segment: annotated(self.folder, segment, edit), old), steps
            )


def commit_annotated(
    transaction: Transaction, old: list[Segment], new: Iterable[Segment], steps: Collection[str]
) -> list[str]:
    successors = {before.name: after for before, after in zip(old, new, strict=True)}
    transaction.swap(successors)
    transaction.manifest.enriched = sorted({*transaction.manifest.enriched, *steps})
    transaction.commit()
    return [segment.name for segment in successors.values()]


def positions_in(selected: Selected, passed: Collection[str] = ()) -> Iterator[tuple[str, Ints]]:
    for file, rows in selected.by_file():
        if any(name not in passed for name in file.segments):
            found = file.by_segment(np.sort(file.places(rows.array())))
            yield from ((name, positions) for name, positions in found.items() if name not in passed)


def next_round(selected: Selected, passed: Collection[str], most: int) -> Round | None:
    """The next posts to annotate: whole segments up to `most` posts, or the start of a segment that has more."""
    positions: dict[str, Ints] = {}
    for name, rows in positions_in(selected, passed):
        if len(rows) > most:
            return Round(selected.snapshot.folder, positions or {name: rows[:most]}, bool(positions))
        positions[name], most = rows, most - len(rows)
    return Round(selected.snapshot.folder, positions, True) if positions else None


def annotate_all(
    select: Callable[[], Selected],
    step: str,
    compute: Callable[[Callable[[Sequence[str]], pa.Table]], Mapping[str, pa.Array]],
) -> None:
    """Annotates all selected posts, a round at a time.

    `compute` is given a function that reads columns of the round's posts, and returns their new values.
    """
    passed: set[str] = set()
    while posts := next_round(select(), passed, ROUND_POSTS):
        passed.update(posts.write(compute(posts.read), [step]))
