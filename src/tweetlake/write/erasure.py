"""What has been withdrawn, and taking it out of a batch of posts. Withdrawing, loading and restoring all use this."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.post_redaction import Redacted, with_redacted_records
from tweetlake.formats.redaction import Targets
from tweetlake.model.notices import EFFECTS
from tweetlake.model.post import SOURCE_RECORD
from tweetlake.runtime.arrays import NO_TIME, Ints, Mask, to_mask, with_column
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest
from tweetlake.store.tables import WITHDRAWALS, WITHDRAWN
from tweetlake.text.appended_quotes import TEXT_COLUMNS, has_appended_quote, without_appended_quotes
from tweetlake.text.id_tokens import DISTINCTIVE_ID_LENGTH, may_hold, names_any
from tweetlake.write.withdrawal_log import (
    ACCOUNT,
    HANDLE,
    LOCAL_ID,
    NO_ID,
    POST,
    SIGNATURE,
    SIGNED_COLUMNS,
    WORDING,
    Entries,
    Entry,
    hashed_handle,
    hashed_wording,
    id_kinds,
    signatures,
)
from tweetlake.write.wordings import retweeted, wording_of_retweet

# The kinds of notice that hold for the whole lake, whichever collection brought them.
LAKE_WIDE = pa.array(EFFECTS)
# The columns that `cleaned` may change.
CLEANED_COLUMNS = [
    *TEXT_COLUMNS,
    *SOURCE_RECORD,
    *(f"{role}_{column}" for role in ("quote_of", "reply_to") for column in ("author_id", "author")),
]
# Those that it and `erases` read.
MATCHED_COLUMNS = [
    *("first_id", "retweet_of_id", "retweet_of_author_id", "retweet_of_author", "quote_of_id"),
    *dict.fromkeys([*SIGNED_COLUMNS, *CLEANED_COLUMNS]),
]
_HANDLE_IN_RECORD = re.compile(rb"""(?:screen_name|username|handle|from_user|acct)"\s*:\s*"([^"]+)""")
# RE2 refuses a pattern that is too large.
_TEXTS_AT_ONCE = 50
# A table may give a time only to the minute or the day.
_TIME_UNITS = (1, 60, 86_400)


class Erasure(Targets):
    def __init__(self, look_up: Callable[[], Entries]) -> None:
        """Each process that gets an erasure calls `look_up` for itself, so a large log is not sent to workers."""
        self._look_up = look_up

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Erasure":
        return cls(partial(Entries.of, list(entries)))

    @classmethod
    def of_lake(cls, folder: Folder, manifest: Manifest) -> "Erasure":
        return cls(partial(Entries.of_files, folder, list(WITHDRAWALS.files(manifest))))

    def __reduce__(self) -> tuple[Any, ...]:
        return Erasure, (self._look_up,)

    @cached_property
    def log(self) -> Entries:
        return self._look_up()

    def __bool__(self) -> bool:
        return any(map(self.log.has_any, (POST, ACCOUNT, SIGNATURE)))

    def is_post(self, post_id: str) -> bool:
        return self.log.has(POST, post_id)

    def is_account(self, account_id: str) -> bool:
        return self.log.has(ACCOUNT, account_id)

    def is_handle(self, handle: str) -> bool:
        return self.log.has_any(HANDLE) and self.log.has(HANDLE, hashed_handle(handle))

    def erases(self, posts: pa.Table) -> Mask:
        """Which of the posts must go: the withdrawn ones in any version or table, and their retweets."""
        is_local = to_mask(posts["local_id"])
        gone = (self.log.among(POST, posts["id"]) & ~is_local) | self.log.among(POST, posts["first_id"])
        # A table that numbers its rows may refer to them by those numbers.
        is_short = to_mask(pc.less(pc.binary_length(posts["retweet_of_id"]), DISTINCTIVE_ID_LENGTH))
        gone |= self.log.among(POST, posts["retweet_of_id"]) & ~(is_local & is_short)
        gone |= self._by(posts, "author") | self._by(posts, "retweet_of_author")
        gone[self._signed(posts)] = True
        gone[self._unnamed_retweets(posts, is_local | ~to_mask(posts["retweet_of_id"].is_valid()))] = True
        return gone

    def cleaned(self, posts: pa.Table) -> Redacted:
        """The posts without their copies of withdrawn ones. Their authors' words stay."""
        is_named = {role: self._by(posts, f"{role}_author") for role in ("quote_of", "reply_to")}
        quoting = self.log.among(POST, posts["quote_of_id"]) | is_named["quote_of"]
        suspects = quoting | is_named["reply_to"] | self._may_be_in(posts["raw"]) | self._may_be_in(posts["context"])
        posts, changed, copies = with_redacted_records(posts, self, suspects, quoting)
        if changed.any():
            # If the record still has the quotation marks, they are its author's.
            is_in_record = to_mask(pc.match_substring_regex(posts["raw"], r"«|\\u00ab"))
            posts = without_appended_quotes(posts, changed & has_appended_quote(posts["text"]) & ~is_in_record)
        for role, named in is_named.items():
            for name in (f"{role}_author", f"{role}_author_id") if named.any() else ():
                posts = with_column(posts, name, pc.if_else(named, None, posts[name]))
            changed |= named
        return Redacted(posts, changed, copies)

    def blanked(self, rows: pa.Table, texts: Collection[bytes] = ()) -> pa.Table:
        """Rejects or notices, with the records that name something withdrawn, or hold one of the texts, made empty."""
        found = self._may_be_in(rows["record"]).copy()
        if "kind" in rows.column_names:
            # The lake goes on obeying these, and they hold only ids.
            found &= ~to_mask(pc.is_in(rows["kind"], LAKE_WIDE))
        found[found.copy()] = list(map(self._is_named_in, rows["record"].filter(found).to_pylist()))
        patterns = ["".join(f"\\x{byte:02x}" for byte in text) for text in texts]
        for start in range(0, len(patterns), _TEXTS_AT_ONCE):
            pattern = "|".join(patterns[start : start + _TEXTS_AT_ONCE])
            found |= to_mask(pc.match_substring_regex(rows["record"], pattern))
        for name, blank in (("record", b""), ("reason", WITHDRAWN)):
            if name in rows.column_names and found.any():
                rows = with_column(rows, name, pc.if_else(found, blank, rows[name]))
        return rows

    def _may_be_in(self, records: pa.ChunkedArray) -> Mask:
        return may_hold(records, lambda: self.log.tokens)

    def _is_named_in(self, record: bytes) -> bool:
        handles = (handle.decode(errors="replace") for handle in _HANDLE_IN_RECORD.findall(record))
        return names_any(record, self.log.id_tokens) or any(map(self.is_handle, handles))

    def _signed(self, posts: pa.Table) -> Ints:
        """The rows with a withdrawn post's text, and its id or else its author and time."""
        rows = np.flatnonzero(self.log.starts_alike(posts["text"]) if self.log.has_any(SIGNATURE) else [])
        alike = posts.select(SIGNED_COLUMNS).take(rows)
        same = [
            row
            for row, signature, second, kind in signatures(alike, id_kinds(alike))
            if any(_is_same_post(second, kind, *withdrawn) for withdrawn in self.log.signed(signature))
        ]
        return rows[same]

    def _unnamed_retweets(self, posts: pa.Table, names_no_original: Mask) -> list[int]:
        """The rows that retweet a withdrawn post by its author's handle and its text."""
        if not self.log.has_any(WORDING):
            return []
        is_retweet = to_mask(pc.or_(posts["retweet_of_author"].is_valid(), pc.starts_with(posts["text"], "RT @")))
        rows = np.flatnonzero(is_retweet & names_no_original)
        columns = posts.select(["retweet_of_author", "text"]).take(rows).to_pydict().values()
        return [
            row
            for row, author, text in zip(rows.tolist(), *columns, strict=True)
            if (handle := retweeted(author, text)[0])
            and self.log.has(WORDING, hashed_wording(handle, wording_of_retweet(text)))
        ]

    def _by(self, posts: pa.Table, column: str) -> Mask:
        """Which posts have a withdrawn account in this column.

        A handle counts only where there is no id, since someone else may have it now.
        """
        found = self.log.among(ACCOUNT, posts[f"{column}_id"])
        if self.log.has_any(HANDLE):
            handles = pc.if_else(posts[f"{column}_id"].is_valid(), None, posts[column])
            known = [handle for handle in pc.unique(handles).drop_null().to_pylist() if self.is_handle(handle)]
            found = found | to_mask(pc.is_in(handles, pa.array(known, pa.string())))
        return found


def _is_same_post(second: int, kind: int, withdrawn_second: int, withdrawn_kind: int) -> bool:
    """Whether a post is a withdrawn one that has the same author and text, by their times and kinds of id."""
    # Two platform ids are two posts, and so are two numbers of tables.
    if kind == withdrawn_kind != NO_ID:
        return False
    earlier, later = sorted((second, withdrawn_second))
    if earlier == NO_TIME:
        # A numbered row without a time does not say which of its author's posts it was.
        return withdrawn_kind != LOCAL_ID or kind == NO_ID
    return any(earlier == later - later % unit for unit in _TIME_UNITS)
