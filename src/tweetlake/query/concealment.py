"""Concealing deleted, private and hidden posts inside other records, and scrubbed locations, on their way out.

Every door reads posts through a `Concealment`. The stored bytes stay as they are.
"""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.definitions import TRAITS
from tweetlake.index.sets import APPENDED_QUOTES
from tweetlake.model.notices import EFFECTS
from tweetlake.model.post import SOURCE_RECORD
from tweetlake.query.matchers import AnyOf, HasKey, Matcher, Without
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.arrays import Mask, is_among, to_ints, to_mask, with_column
from tweetlake.store.segments import RowGroup
from tweetlake.text.appended_quotes import TEXT_COLUMNS, has_appended_quote, without_appended_quotes
from tweetlake.text.id_tokens import may_hold, names_any

if TYPE_CHECKING:
    from tweetlake.query.concealed import Concealed

QUOTED = ["quote_of_id", "quote_of_author_id"]
# Only a post that refers to another holds a copy of one.
REFERENCES = ["quote_of_id", "retweet_of_id", "reply_to_id"]
# The columns that tell what becomes of a source record.
RECORD_INPUTS = list(dict.fromkeys(["id", "sequence", *QUOTED, *REFERENCES, *SOURCE_RECORD]))
# Matches every record in which a post or an account shows that it is private.
_SHOWS_PRIVATE = r"""protected[\\"']+: ?[tT]rue|visibility[\\"']+: ?[\\"']+(direct|private)"""
_STUB = b'{"concealed":true}'
_MOST_KEPT = 8

_KNOWN: "WeakKeyDictionary[Snapshot, dict[object, Concealed]]" = WeakKeyDictionary()
_LOCK = threading.Lock()
# Reads more columns of the same posts.
Reader = Callable[[Sequence[str]], pa.Table]


class Concealment:
    """What a selection must not show. That is worked out only once a record or an appended quote goes out."""

    def __init__(self, selected: Selected) -> None:
        self._selected, self._annotations = selected, selected.snapshot.indexes.at(selected.as_of).annotations()
        self._concealed: Concealed | None = None
        self._may_quote = selected.snapshot.may_conceal and any(
            (file["traits"].keys.numbers & TRAITS["is:quote"]).any() for file in selected.snapshot.files
        )

    def __getstate__(self) -> dict[str, Any]:
        # An executor has no snapshot.
        return vars(self) | {"_selected": None, "_concealed": self.concealed}

    @property
    def concealed(self) -> "Concealed":
        if self._concealed is None:
            from tweetlake.query.concealed import Concealed

            snapshot, revealed = self._selected.snapshot, self._selected.revealed
            as_of = None if snapshot.conceals_deleted else self._selected.as_of
            with _LOCK:
                known = _KNOWN.setdefault(snapshot, {})
                if (as_of, revealed) not in known:
                    if len(known) >= _MOST_KEPT:
                        known.clear()
                    known[as_of, revealed] = Concealed(snapshot, as_of, revealed)
                self._concealed = known[as_of, revealed]
        return self._concealed

    @property
    def may_change_texts(self) -> bool:
        return self._may_quote and self.concealed.has_posts

    def is_made_from_text(self, column: str) -> bool:
        """Whether the column is an annotation that is null for a post whose appended quote is concealed."""
        return any("text" in annotation.made_from for annotation in self._annotations.behind([column]))

    def read(self, group: RowGroup, columns: Sequence[str]) -> pa.Table:
        return self.applied(self._annotations.read(group, columns), group.read)

    def applied(self, posts: pa.Table, read: Reader) -> pa.Table:
        """The posts as they may be shown."""
        names = posts.column_names
        if any(name in SOURCE_RECORD for name in names):
            posts = self._with_records(posts, read)
        if self._may_quote and any(name in TEXT_COLUMNS or self.is_made_from_text(name) for name in names):
            posts = self._with_texts(posts, read)
        return posts if posts.column_names == names else posts.select(names)

    def other_records(self, rows: pa.Table) -> pa.Table:
        """Rejects or notices. A record that is not JSON cannot lose a part, so it becomes a stub as a whole."""
        from tweetlake.formats.redaction import Redactor

        concealed, records = self.concealed, rows["record"]
        looks_private = to_mask(pc.match_substring_regex(records, _SHOWS_PRIVATE))
        # Notices with an effect hold only ids.
        is_open = ~to_mask(pc.is_in(rows["kind"], pa.array(EFFECTS))) if "kind" in rows.column_names else True
        suspects, shown = is_open & (looks_private | self._may_hold_any(records)), []
        for record, is_private in zip(records.filter(suspects).to_pylist(), looks_private[suspects], strict=True):
            if (redacted := Redactor(concealed).other_record(record)) is None:
                redacted = _STUB if is_private or names_any(record, concealed.tokens) else record
            shown.append(redacted)
        patched = pc.replace_with_mask(records.combine_chunks(), pa.array(suspects), pa.array(shown, pa.binary()))
        return with_column(rows, "record", patched)

    def without_concealed_quotes(self) -> Selected:
        """The selection less the posts whose text holds a concealed quote, for answers made from indexes of texts."""
        if not self.may_change_texts:
            return self._selected
        self._selected.snapshot.indexes.attach(APPENDED_QUOTES)

        def holding(name: str, is_concealed: Callable[[str], bool]) -> Matcher:
            return HasKey(
                f"appended {name}", lambda keys: np.flatnonzero(list(map(is_concealed, keys.as_text().to_pylist())))
            )

        return self._selected.narrowed(Without(AnyOf([holding(*test) for test in self._tests_of_quoted()])))

    def quoting(self, posts: pa.Table) -> Mask:
        """Which posts quote a concealed one, by their `QUOTED` columns."""
        found = np.zeros(len(posts), bool)
        for name, is_concealed in self._tests_of_quoted() if self.concealed.has_posts else ():
            ids = [quoted for quoted in posts[name].unique().drop_null().to_pylist() if is_concealed(quoted)]
            found |= to_mask(pc.is_in(posts[name], pa.array(ids, pa.string())))
        return found

    def _tests_of_quoted(self) -> list[tuple[str, Callable[[str], bool]]]:
        return [("quote_of_id", self.concealed.is_post), ("quote_of_author_id", self.concealed.is_author)]

    def _with_records(self, posts: pa.Table, read: Reader) -> pa.Table:
        from tweetlake.formats.post_redaction import with_redacted_records

        concealed, posts = self.concealed, _completed(posts, REFERENCES, read)
        suspects = np.any([to_mask(posts[name].is_valid()) for name in REFERENCES], axis=0) & concealed.takes_private
        if suspects.any():
            posts = _completed(posts, SOURCE_RECORD, read)
            referring = posts.select(SOURCE_RECORD).filter(suspects).columns
            found = [to_mask(pc.match_substring_regex(records, _SHOWS_PRIVATE)) for records in referring]
            suspects[suspects.copy()] = np.any(found, axis=0)
        if not (suspects.any() or concealed.has_posts or concealed.scrubs):
            return posts
        posts = _completed(posts, RECORD_INPUTS, read)
        quoting, scrubbed = self.quoting(posts), is_among(to_ints(posts["sequence"]), concealed.scrubbed_sequences)
        suspects |= quoting | scrubbed | self._may_hold_any(posts["raw"]) | self._may_hold_any(posts["context"])
        return with_redacted_records(posts, concealed, suspects, quoting, scrubbed).posts

    def _with_texts(self, posts: pa.Table, read: Reader) -> pa.Table:
        posts = _completed(posts, ["text"], read)
        if not (due := has_appended_quote(posts["text"])).any() or not self.may_change_texts:
            return posts
        posts = _completed(posts, [*QUOTED, *TEXT_COLUMNS], read)
        due = due & self.quoting(posts)
        for name in filter(self.is_made_from_text, posts.column_names):
            posts = with_column(posts, name, pc.if_else(due, pa.scalar(None, posts[name].type), posts[name]))
        return without_appended_quotes(posts, due)

    def _may_hold_any(self, records: pa.ChunkedArray) -> Mask:
        if self.concealed.has_posts or self.concealed.scrubs:
            return may_hold(records, lambda: self.concealed.tokens)
        return np.zeros(len(records), bool)


def _completed(posts: pa.Table, columns: Sequence[str], read: Reader) -> pa.Table:
    if lacking := [name for name in columns if name not in posts.column_names]:
        more = read(lacking)
        for name in lacking:
            posts = posts.append_column(name, more[name])
    return posts
