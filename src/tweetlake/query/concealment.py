"""Concealing deleted, private and hidden posts inside other records, and scrubbed locations, on their way out.

Every door reads posts through a `Concealment`. The stored bytes stay as they are.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.definitions import TRAITS
from tweetlake.index.sets import APPENDED_QUOTES
from tweetlake.model.notices import EFFECTS
from tweetlake.model.post import SOURCE_RECORD
from tweetlake.query.concealed_records import (
    QUOTED,
    SHOWS_PRIVATE,
    Reader,
    completed,
    may_hold_any,
    quoting,
    tests_of_quoted,
    with_concealed_records,
)
from tweetlake.query.matchers import AnyOf, HasKey, Matcher, Without
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import to_mask, with_column
from tweetlake.store.segments import RowGroup
from tweetlake.text.appended_quotes import TEXT_COLUMNS, has_appended_quote, without_appended_quotes
from tweetlake.text.id_tokens import names_any

if TYPE_CHECKING:
    from tweetlake.query.concealed import Concealed

_STUB = b'{"concealed":true}'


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
            from tweetlake.query.concealed import concealed_in

            self._concealed = concealed_in(self._selected.snapshot, self._selected.as_of, self._selected.revealed)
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
            posts = with_concealed_records(self.concealed, posts, read)
        if self._may_quote and any(name in TEXT_COLUMNS or self.is_made_from_text(name) for name in names):
            posts = self._with_texts(posts, read)
        return posts if posts.column_names == names else posts.select(names)

    def other_records(self, rows: pa.Table) -> pa.Table:
        """Rejects or notices. A record that is not JSON cannot lose a part, so it becomes a stub as a whole."""
        from tweetlake.formats.redaction import Redactor

        concealed, records = self.concealed, rows["record"]
        looks_private = to_mask(pc.match_substring_regex(records, SHOWS_PRIVATE))
        # Notices with an effect hold only ids.
        is_open = ~to_mask(pc.is_in(rows["kind"], pa.array(EFFECTS))) if "kind" in rows.column_names else True
        suspects, shown = is_open & (looks_private | may_hold_any(concealed, records)), []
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

        return self._selected.narrowed(Without(AnyOf([holding(*test) for test in tests_of_quoted(self.concealed)])))

    def _with_texts(self, posts: pa.Table, read: Reader) -> pa.Table:
        posts = completed(posts, ["text"], read)
        if not (due := has_appended_quote(posts["text"])).any() or not self.may_change_texts:
            return posts
        posts = completed(posts, [*QUOTED, *TEXT_COLUMNS], read)
        due = due & quoting(self.concealed, posts)
        for name in filter(self.is_made_from_text, posts.column_names):
            posts = with_column(posts, name, pc.if_else(due, pa.scalar(None, posts[name].type), posts[name]))
        return without_appended_quotes(posts, due)
