"""Folding notices into a commit: the one place where a notice becomes marks on captures.

A notice holds for the whole lake, and may come before or after its post. So a commit joins its new notices to all
captures, and all notices to its new captures. A mark then spreads to the post's other captures, and to its retweets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.definitions import LOCAL_ID, TRAITS
from tweetlake.index.encoding import encode, id_numbers
from tweetlake.index.keys import Keys
from tweetlake.index.lookup import Lookup
from tweetlake.index.reading import IndexFile
from tweetlake.model.notices import ACCOUNT_ACTIVE, CONCEALING, DELETE, PRIVATE, SCRUBBED
from tweetlake.model.post import LOCATION
from tweetlake.runtime.arrays import (
    INT64_MAX,
    Ints,
    Mask,
    equal_pairs,
    join,
    run_starts,
    to_arrow,
    to_mask,
    unique,
    with_column,
)
from tweetlake.store.manifest import Segment
from tweetlake.store.tables import FINAL, MARKS, UNTIMED
from tweetlake.write.notice_lookup import NoticeLookup, Notices
from tweetlake.write.rewriting import rewrite
from tweetlake.write.transaction import Transaction
from tweetlake.write.wordings import wording_of_retweet, wordings_of_original

# For a notice about a post and one about an account: the indexes that hold its subject in the posts that it names, and
# the index that holds it in their retweets.
_NAMING = {"id": (("id", "post_key", "alias"), "retweet_of_id"), "account": (("author_id",), "retweeted_account")}


class _Hits(NamedTuple):
    """Pairs of a notice, by its place, and a row that it applies to."""

    notices: Ints
    rows: Ints
    # Whether no earlier commit can have marked the row for that notice.
    is_fresh: Mask

    def where(self, chosen: Mask | Ints) -> "_Hits":
        return _Hits(self.notices[chosen], self.rows[chosen], self.is_fresh[chosen])


def fold(transaction: Transaction, new_files: Sequence[IndexFile], new_notices: pa.Table) -> None:
    """Adds the marks that a commit needs. The transaction already lists its new segments and notices."""
    old_files = [file for file in transaction.live_files() if file.path not in {new.path for new in new_files}]
    notices = NoticeLookup(transaction.folder, transaction.manifest, new_notices)
    if notices or any(map(_private_codes_in, [*old_files, *new_files])):
        _Fold(transaction, old_files, new_files, notices).run()


def _private_codes_in(file: IndexFile) -> list[int]:
    codes: list[int] = np.flatnonzero(file["traits"].keys.numbers & TRAITS["is:private"]).tolist()
    return codes


class _Fold:
    def __init__(
        self, transaction: Transaction, old_files: list[IndexFile], new_files: Sequence[IndexFile], held: NoticeLookup
    ) -> None:
        self._transaction, self._new_files, self._held = transaction, new_files, held
        self._old, self._all = Lookup(old_files), Lookup([*old_files, *new_files])
        self._first_new_row = len(old_files) << 32

    def run(self) -> None:
        related = self._related_old_rows()
        self._notices, hits = self._direct_hits(related)
        hits = self._spread(hits, *self._all.siblings(hits.rows))
        concealing = hits.where(self._marking(*CONCEALING)[hits.notices])
        retweets = _joined([self._to_named_retweets(concealing), self._to_unnamed_retweets(concealing)])
        hits = _joined([hits, self._spread(retweets, *self._all.siblings(retweets.rows))])
        hits = self._distinct(hits.where(hits.is_fresh))
        hits = hits.where(self._applies(hits))
        self._add_marks(hits)
        self._empty_locations(unique(hits.rows[self._marking(SCRUBBED)[hits.notices]]))

    def _related_old_rows(self) -> Ints:
        """The captures that the lake held of the new posts and of their originals, whose marks they inherit."""
        found = []
        for file in self._new_files if self._old.files else ():
            for name in ("id", "post_key", "retweet_of_id"):
                found += [self._old.with_keys(index, file[name].keys) for index in ("id", "post_key")]
            handles = file["retweets_of"]
            rows = handles.pairs(range(len(handles.keys)))[1]
            unnamed = unique(handles.code_of(rows[file["retweet_of_id"].code_of(rows) < 0]))
            found.append(self._old.with_keys("author", handles.keys.subset(unnamed)))
        has_other_keys = any(len(file["post_key"].keys) for file in self._old.files)
        return self._old.with_siblings(join(found)) if has_other_keys else unique(join(found))

    def _direct_hits(self, related: Ints) -> tuple[Notices, _Hits]:
        every, hits, count = [], [], 0
        for index, (naming, in_retweets) in _NAMING.items():
            subjects = [file[name].keys for file in self._new_files for name in (*naming, in_retweets)]
            subjects += [self._keys_of(name, related) for name in naming] if self._held else []
            notices = self._held.naming(index, subjects)
            for name in (*naming, in_retweets):
                places, rows = self._all.find(name, notices.subjects)
                if name == "id":
                    # A table's own number is not the id that a platform's notice means.
                    kept = ~self._all.have(LOCAL_ID, rows)
                else:
                    kept = to_mask(pc.is_in(notices.marks, pa.array(CONCEALING)))[places] | (name != in_retweets)
                if index == "account":
                    kept &= self._is_up_to(rows, notices.up_to[places])
                is_fresh = notices.is_new[places] | (rows >= self._first_new_row)
                hits.append(_Hits(places + count, rows, is_fresh).where(kept))
            every.append(notices)
            count += len(notices.loads)
        private, rows = self._private_by_record(related)
        hits.append(_Hits(np.arange(len(rows)) + count, rows, rows >= self._first_new_row))
        columns = zip(*every, private, strict=True)
        joined = (
            pa.concat_arrays(parts) if isinstance(parts[0], pa.Array) else np.concatenate(parts) for parts in columns
        )
        return Notices(*joined), _joined(hits)

    def _keys_of(self, name: str, rows: Ints) -> Keys:
        return encode(self._all.texts(name, rows), "id")[0]

    def _is_up_to(self, rows: Ints, last_ids: Ints) -> Mask:
        """Which rows have an id up to the one that their notice gives, if it gives one."""
        is_within: Mask = last_ids == 0
        bounded = np.flatnonzero(~is_within)
        is_within[bounded] = id_numbers(self._all.texts("id", rows[bounded]), INT64_MAX) <= last_ids[bounded]
        return is_within

    def _private_by_record(self, related: Ints) -> tuple[Notices, Ints]:
        """A capture that says it is private acts as a notice on its post's other captures and its retweets."""
        found = [related[self._all.have("is:private", related)]]
        for number, file in enumerate(self._new_files, len(self._old.files)):
            found.append(number << 32 | file["traits"].pairs(np.array(_private_codes_in(file), np.int64))[1])
        count = len(rows := join(found))
        kinds, zeros, yes = pa.repeat(PRIVATE, count), np.zeros(count, np.int64), np.ones(count, bool)
        return Notices(
            kinds, kinds, kinds, yes, zeros + FINAL, self._all.numbers("load", rows), zeros, zeros, ~yes
        ), rows

    def _spread(self, hits: _Hits, places: Ints, rows: Ints) -> _Hits:
        """The hits' notices on other rows. `places` says which hit leads to each."""
        return _Hits(hits.notices[places], rows, hits.is_fresh[places] | (rows >= self._first_new_row))

    def _to_named_retweets(self, hits: _Hits) -> _Hits:
        hits = hits.where(~self._all.have(LOCAL_ID, hits.rows))
        return self._spread(hits, *self._all.find("retweet_of_id", self._all.texts("id", hits.rows)))

    def _to_unnamed_retweets(self, hits: _Hits) -> _Hits:
        """A table's retweet often names no original, and is known by its handle and text."""
        lookup, folder = self._all, self._transaction.folder
        hits = hits.where(~lookup.have("is:retweet", hits.rows))
        handles = pc.unique(lookup.texts("author", hits.rows))
        retweets = lookup.find("retweets_of", handles, "text")[1]
        retweets = retweets[~to_mask(lookup.texts("retweet_of_id", retweets).is_valid())]
        retweeted = lookup.texts("retweets_of", retweets)
        with_fresh_hits = lookup.texts("author", hits.rows[hits.is_fresh])
        is_due = (retweets >= self._first_new_row) | to_mask(pc.is_in(retweeted, with_fresh_hits))
        retweets, retweeted = retweets[is_due], retweeted.filter(is_due)
        originals = unique(hits.rows[to_mask(pc.is_in(lookup.texts("author", hits.rows), retweeted))])
        by_wording: dict[tuple[str, str], list[int]] = {}
        for row, handle, text in zip(
            retweets.tolist(), retweeted.to_pylist(), lookup.stored_texts(folder, retweets), strict=True
        ):
            by_wording.setdefault((handle, wording_of_retweet(text)), []).append(row)
        authors, texts = lookup.texts("author", originals).to_pylist(), lookup.stored_texts(folder, originals)
        pairs = [
            (original, retweet)
            for original, handle, text in zip(originals.tolist(), authors, texts, strict=True)
            for wording in wordings_of_original(text)
            for retweet in by_wording.get((handle, wording), ())
        ]
        sources, targets = np.array(pairs, np.int64).reshape(-1, 2).T
        places, found = equal_pairs(hits.rows, sources)
        return self._spread(hits, places, targets[found])

    def _marking(self, *kinds: str) -> Mask:
        """Which notices give marks of these kinds."""
        return to_mask(pc.is_in(self._notices.marks, pa.array(kinds)))

    def _distinct(self, hits: _Hits) -> _Hits:
        order = np.lexsort((hits.notices, hits.rows))
        return hits.where(order[run_starts(hits.rows[order]) | run_starts(hits.notices[order])])

    def _applies(self, hits: _Hits) -> Mask:
        """Leaves out what `EFFECTS` says that a notice spares, and marks that would change nothing."""
        lookup, notices = self._all, self._notices

        def of_kind(kind: str) -> Mask:
            return to_mask(pc.equal(notices.kinds, kind))[hits.notices]

        at, event_at = notices.orders[hits.notices], lookup.numbers("event_at", hits.rows)
        was_made_again = of_kind(DELETE) & (event_at > at)
        was_erased = of_kind(ACCOUNT_ACTIVE) & (at < UNTIMED) & (np.maximum(event_at, lookup.times(hits.rows)) < at)
        says_so_itself = of_kind(PRIVATE) & lookup.have("is:private", hits.rows)
        has_no_location = self._marking(SCRUBBED)[hits.notices] & ~lookup.have("has:geo", hits.rows)
        return ~(was_made_again | was_erased | says_so_itself | has_no_location)

    def _add_marks(self, hits: _Hits) -> None:
        if not len(hits.rows):
            return
        lookup, notices, transaction = self._all, self._notices, self._transaction
        causes = notices.loads[hits.notices]
        # An old notice that only now reaches an old capture must not change what earlier steps select.
        is_late = (hits.rows < self._first_new_row) & (causes <= transaction.snapshot.manifest.finished_step)
        marks = {
            "kind": notices.marks.take(to_arrow(hits.notices)),
            "id": lookup.texts("id", hits.rows),
            "collection": lookup.texts("collection", hits.rows),
            "sequence": lookup.values("sequence", hits.rows),
            "load": np.where(is_late, transaction.number(), causes),
            "cause": causes,
            "reason": notices.reasons[hits.notices],
            "order": notices.orders[hits.notices],
            "sets": notices.sets[hits.notices],
        }
        MARKS.append(transaction.folder, transaction.manifest, pa.table(marks))

    def _empty_locations(self, rows: Ints) -> None:
        """A scrub holds for every step and for other Delta readers, so the columns themselves are emptied."""
        scrubbed: dict[str, Ints] = {}
        for file, _, listed in self._all.by_file(rows):
            scrubbed |= file.by_segment(np.sort(file.places(listed)))

        def edit(segment: Segment, start: int, posts: pa.Table) -> pa.Table:
            is_scrubbed = np.isin(np.arange(start, start + len(posts)), scrubbed[segment.name])
            for name in LOCATION:
                posts = with_column(posts, name, pc.if_else(is_scrubbed, None, posts[name]))
            return posts

        segments = self._transaction.manifest.segments
        rewrite(self._transaction, [[segments[name]] for name in scrubbed if name in segments], edit)


def _joined(hits: Sequence[_Hits]) -> _Hits:
    return _Hits(*map(np.concatenate, zip(*hits, strict=True)))
