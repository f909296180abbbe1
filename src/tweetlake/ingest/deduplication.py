"""Deciding, in the order of the sources, whether each capture is of a new post, stands for an old one, or is equal.

Most captures have nothing to do with any other, as arrays show for a whole block. The rest go one by one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.lookup import Lookup
from tweetlake.index.reading import IndexFile
from tweetlake.ingest.captures import SECOND, Capture, as_captures, of_rows, seconds_of, wordings_of
from tweetlake.ingest.identity import KnownPosts
from tweetlake.model.notices import REPLACED
from tweetlake.model.post import MADE_UP
from tweetlake.runtime.arrays import Ints, Mask, join, ranges, to_arrow, to_ints, to_mask, unique, whole, with_column
from tweetlake.store.tables import FINAL, MARKS

# A capture is of a new post, outranks the one that stood, differs but does not, or equals one and is not stored.
ADDED, GREATER, LESSER, EQUAL = range(4)
# In `_names`: the capture is already among the known posts.
_KNOWN = -1


class Decisions(NamedTuple):
    outcomes: Ints
    # Whether another collection holds the post.
    repeated: Mask
    post_keys: pa.Array

    def applied_to(self, posts: pa.Table, load: int) -> pa.Table:
        """The posts that are stored, with the columns that say what was decided."""
        posts = with_column(posts, "post_key", self.post_keys)
        posts = with_column(posts, "repeated", pa.array(self.repeated))
        posts = with_column(posts, "replaced_in", pa.array(np.full(len(posts), load), mask=self.outcomes != LESSER))
        return posts if (is_stored := self.outcomes != EQUAL).all() else posts.filter(is_stored)

    def slice(self, start: int, length: int) -> "Decisions":
        rows = slice(start, start + length)
        return Decisions(self.outcomes[rows], self.repeated[rows], self.post_keys[rows])


class Tail(NamedTuple):
    """The last capture that an earlier load read from a file that has grown since. It may have been half written."""

    id: str
    digest: int


class Deduplicator:
    """Deduplicates the captures of one commit, against the lake and against each other."""

    def __init__(self, files: Sequence[IndexFile], keeps_equal: bool = False) -> None:
        """`keeps_equal` is for captures that the lake has stored already, and so must not lose."""
        self._keeps_equal = keeps_equal
        self._lake, self._collection, self._load = Lookup(files), "", 0
        self._known = KnownPosts()
        self._known_sequences: set[int] = set()
        # Every id and key that the commit has met. A capture that needed no decision is listed with its place.
        self._names: dict[str, int] = {}
        self._blocks: list[pa.Table] = []
        self._has_made_up = False
        self._marks: list[tuple[object, ...]] = []

    def start_collection(self, collection: str, load: int) -> None:
        self._collection, self._load = collection, load

    def decide(
        self, captures: pa.Table, sequences: Ints, skipped: Mask | None = None, tails: Mapping[int, Tail] = {}
    ) -> Decisions:
        """`skipped` captures are not stored, and `tails` gives the places of those that may complete an earlier one."""
        count = len(captures)
        captures = (
            captures.append_column("load", pa.repeat(self._load, count))
            .append_column("sequence", to_arrow(sequences))
            .append_column("collection", pa.repeat(self._collection, count))
            .append_column("is_replaced", pa.repeat(False, count))
        )
        outcomes, repeated = np.full(count, ADDED), np.zeros(count, bool)
        places, rows = self._lake.find("id", captures["id"])
        is_equal = self._lake.values("digest", rows) == to_ints(captures["digest"])[places]
        is_equal &= to_mask(pc.equal(self._lake.texts("collection", rows), self._collection))
        if not self._keeps_equal:
            outcomes[places[is_equal]] = EQUAL
        if skipped is not None:
            outcomes[skipped] = EQUAL
        is_open = outcomes != EQUAL

        is_related = self._related_in_lake(captures, is_open, places, rows, tails)
        is_related = self._related_in_commit(captures, is_open, is_related)
        post_keys = whole(captures["other_key"])
        if len(related := np.flatnonzero(is_related)):
            keys = []
            for place, capture in zip(related.tolist(), as_captures(captures.take(related)), strict=True):
                outcomes[place], repeated[place], key = self._decide_one(capture, tails.get(place))
                keys.append(None if key == capture.id else key)
            post_keys = pc.replace_with_mask(post_keys, pa.array(is_related), pa.array(keys, pa.string()))
        return Decisions(outcomes, repeated, post_keys)

    def marks(self) -> pa.Table:
        return MARKS.table_of(self._marks)

    def _decide_one(self, capture: Capture, tail: Tail | None) -> tuple[int, bool, str]:
        namesakes = self._known.by_id.get(tail.id, ()) if tail else ()
        begun = next(
            (other for other in namesakes if tail and other.digest == tail.digest and self._is_here(other)), None
        )
        key = begun.key if begun else self._known.key_for(capture)
        others = self._known.by_key.get(key, ())
        here = [other for other in others if self._is_here(other)]
        if not self._keeps_equal and any(other.digest == capture.digest for other in here):
            return EQUAL, False, key
        # A capture that comes to stand is newer than the one that stood.
        standing = max(
            (other for other in here if not other.is_replaced),
            key=lambda other: (other.load, other.sequence),
            default=None,
        )
        outcome = ADDED if not standing else GREATER if capture.rank > standing.rank or standing is begun else LESSER
        if standing and outcome == GREATER:
            load = self._load
            self._marks.append((REPLACED, standing.id, self._collection, standing.sequence, load, load, FINAL, 0, True))
        is_repeated = len(here) < len(others)
        self._remember(capture._replace(other_key=key, is_replaced=outcome == LESSER))
        return outcome, is_repeated, key

    def _is_here(self, capture: Capture) -> bool:
        return capture.collection == self._collection

    def _remember(self, capture: Capture) -> None:
        if capture.sequence not in self._known_sequences:
            self._known_sequences.add(capture.sequence)
            self._known.add(capture)
            self._names[capture.id] = _KNOWN
            self._names.setdefault(capture.key, _KNOWN)

    def _related_in_lake(
        self, captures: pa.Table, is_open: Mask, places: Ints, rows: Ints, tails: Mapping[int, Tail]
    ) -> Mask:
        """Which captures may be of a post that the lake holds. Those posts become known."""
        lake, is_related = self._lake, np.zeros(len(captures), bool)
        pairs = [(places, rows), lake.find("post_key", pc.coalesce(captures["other_key"], captures["id"]))]
        if captures["other_key"].null_count < len(captures):
            pairs.append(lake.find("id", captures["other_key"]))
        if tails:
            found, tail_rows = lake.find("id", pa.array([tail.id for tail in tails.values()]))
            pairs.append((np.array(list(tails))[found], tail_rows))
        pairs += self._twins_in_lake(captures, is_open)
        places, rows = map(join, map(list, zip(*pairs, strict=True)))
        is_related[places] = True
        if len(rows := rows[is_open[places]]):
            for capture in as_captures(of_rows(lake, lake.with_siblings(rows))):
                self._remember(capture)
        return is_related & is_open

    def _twins_in_lake(self, captures: pa.Table, is_open: Mask) -> list[tuple[Ints, Ints]]:
        """Pairs of a capture and a row of the same second and text, where either has a made-up id."""
        is_made_up, seconds = _are_made_up(captures), to_ints(captures["second"])
        wordings, pairs = _wordings(captures), []
        for number, file in enumerate(self._lake.files):
            has_made_up = bool(file["id"].keys.starting_with(MADE_UP))
            if len(places := np.flatnonzero(is_open & (is_made_up | has_made_up))):
                distinct = unique(seconds[places])
                starts = file.times.searchsorted(distinct)
                rows = ranges(starts, file.times.searchsorted(distinct + SECOND) - starts)
                theirs = wordings_of(seconds_of(file.times[rows]), file.values("text_hash", rows))
                # Many equal rows on both sides would make too many pairs, so each side is only paired with one.
                places, rows = places[np.isin(wordings[places], theirs)], rows[np.isin(theirs, wordings[places])]
                size = max(len(places), len(rows))
                pairs.append((np.resize(places, size), number << 32 | np.resize(rows, size)))
        return pairs

    def _related_in_commit(self, captures: pa.Table, is_open: Mask, is_related: Mask) -> Mask:
        """Adds the captures that share an id, or a second and text, with another of this commit."""
        ids: list[str] = captures["id"].to_pylist()
        start = sum(map(len, self._blocks))
        self._blocks.append(captures)
        is_later_version = to_mask(captures["other_key"].is_valid()) & ~to_mask(captures["local_id"])
        first_ids = set(captures["other_key"].filter(is_later_version).to_pylist())
        is_related = is_related | is_later_version
        places = dict(zip(ids, range(start, start + len(ids)), strict=True))
        shared = first_ids | (places.keys() & self._names.keys())
        if len(places) < len(ids):
            shared |= {name for name, times in Counter(ids).items() if times > 1}
        if shared:
            is_related |= np.fromiter(map(shared.__contains__, ids), bool, len(ids))
        wanted = [self._names.get(name, _KNOWN) for name in shared]
        self._has_made_up = self._has_made_up or bool(_are_made_up(captures).any())
        if self._has_made_up and len(twins := self._twins_in_commit()):
            is_related[twins[twins >= start] - start] = True
            earlier = twins[twins < start]
            names = pa.concat_tables(self._blocks)["id"].take(earlier).to_pylist()
            wanted += [
                place for place, name in zip(earlier.tolist(), names, strict=True) if self._names.get(name) == place
            ]
        if wanted := [place for place in wanted if place != _KNOWN]:
            for capture in as_captures(pa.concat_tables(self._blocks).take(wanted)):
                self._remember(capture)
        for place in np.flatnonzero(is_related | ~is_open).tolist():
            places.pop(ids[place], None)
        self._names |= places
        return is_related & is_open

    def _twins_in_commit(self) -> Ints:
        """The places of the captures with a made-up id that share a second and text with one without, and of those."""
        captures = pa.concat_tables(self._blocks)
        if (is_made_up := _are_made_up(captures)).all():
            return np.empty(0, np.int64)
        wordings = _wordings(captures)
        return np.flatnonzero(np.isin(wordings, np.intersect1d(wordings[is_made_up], wordings[~is_made_up])))


def _are_made_up(captures: pa.Table) -> Mask:
    return to_mask(pc.starts_with(captures["id"], MADE_UP))


def _wordings(captures: pa.Table) -> Ints:
    return wordings_of(to_ints(captures["second"]), to_ints(captures["text_hash"]))
