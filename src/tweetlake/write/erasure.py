"""What has been withdrawn, and taking it out of a batch of posts. Withdrawing, loading and restoring all use this."""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.bluesky import ACCOUNT_DELETED
from tweetlake.model.post import SOURCE_RECORD
from tweetlake.runtime.arrays import Mask, Numbers, to_mask, whole, with_column
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest
from tweetlake.store.tables import WITHDRAWALS, WITHDRAWN
from tweetlake.text.fold import fold
from tweetlake.write.redaction import APPENDED_QUOTE, outside_quote, redacted
from tweetlake.write.token_filter import holds_token, token_hash

POST, ACCOUNT, COLLECTION = "post", "account", "collection"
# Kinds of entry that are stored only as hashes.
# A wording finds the retweets that name no original, as a table's often do not.
HANDLE, WORDING = "handle", "wording"
# A retweet that was cut to 140 characters still has this many of its original's.
_WORDING_CHARACTERS = 100
# Shorter ids turn up in any record by chance, as counts and offsets.
_MIN_DISTINCTIVE_ID_LENGTH = 6
# Notices that a withdrawal leaves alone: they hold only ids, and the lake goes on obeying them.
OBEYED_NOTICES = pa.array(
    ["delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "user_delete", "user_undelete"]
)

# Notices that hold for the whole lake, whichever collection brought them.
LAKE_WIDE = pa.concat_arrays([OBEYED_NOTICES, pa.array([ACCOUNT_DELETED])])
_ENTITY_COLUMNS = ("hashtags", "cashtags", "mentions", "mention_ids", "urls", "media")
MATCHED_COLUMNS = [
    *("id", "text", "author_id", "author", "retweet_of_id", "quote_of_id"),
    *(f"{role}_{column}" for role in ("retweet_of", "quote_of", "reply_to") for column in ("author_id", "author")),
    *SOURCE_RECORD,
]


def hashed_handle(handle: str) -> str:
    return f"{token_hash(handle, first=True)}:{_digest(fold(handle))}"


def hashed_wording(handle: str, text: str, is_cut: bool) -> str:
    """A hash of an author and a text, by which retweets that name no original are found.

    An original is hashed both whole and cut. Only a retweet that was cut is matched by its start, which other posts may
    share.
    """
    return _digest(f"{is_cut} {fold(handle)} {text[:_WORDING_CHARACTERS] if is_cut else text}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _without_appended_quotes(posts: pa.Table, redacted: Mask) -> pa.Table:
    """Removes a quoted post from the text, and the columns made from it, where redaction took it from the record."""
    lost_quote = (
        redacted
        & to_mask(pc.match_substring_regex(posts["text"], APPENDED_QUOTE.pattern))
        & ~to_mask(pc.match_substring_regex(posts["raw"], r"«|\\u00ab"))
    )
    if not lost_quote.any():
        return posts
    entity_columns = [name for name in _ENTITY_COLUMNS if name in posts.column_names]
    shortened = posts.select(["text", *entity_columns]).filter(lost_quote).to_pylist()
    for post in shortened:
        if entity_columns:
            mentioned = dict(zip(post["mentions"], post["mention_ids"], strict=False))
            post |= {name: outside_quote(post[name], post["text"]) for name in entity_columns if name != "mention_ids"}
            post["mention_ids"] = [mentioned.get(handle) for handle in post["mentions"]]
        post["text"] = APPENDED_QUOTE.sub("", post["text"])
    for name in ("text", *entity_columns):
        values = pa.array([post[name] for post in shortened], posts[name].type)
        # Arrow's `replace_with_mask` takes no lists.
        order = np.where(lost_quote, len(posts) + np.cumsum(lost_quote) - 1, np.arange(len(posts)))
        posts = with_column(posts, name, pa.concat_arrays([whole(posts[name]), values]).take(order))
    return posts


class Erasure:
    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        """Takes the withdrawn things as pairs of a kind and an id."""
        self.ids: dict[str, set[str]] = {kind: set() for kind in (POST, ACCOUNT, HANDLE, WORDING, COLLECTION)}
        for kind, entry in entries:
            self.ids[kind].add(entry)
        self.posts, self.accounts = self.ids[POST], self.ids[ACCOUNT]

    @classmethod
    def of(cls, log: pa.Table) -> "Erasure":
        return cls(zip(log["kind"].to_pylist(), log["id"].to_pylist(), strict=True))

    @classmethod
    def of_lake(cls, folder: Folder, manifest: Manifest) -> "Erasure":
        return cls.of(WITHDRAWALS.read(folder, WITHDRAWALS.files(manifest)))

    def __bool__(self) -> bool:
        return bool(self.posts or self.accounts)

    def is_handle(self, handle: str) -> bool:
        return bool(self.ids[HANDLE]) and hashed_handle(handle) in self.ids[HANDLE]

    def erases(self, posts: pa.Table) -> Mask:
        """Which of the posts must go: the withdrawn ones, and their retweets."""
        gone = self._among(posts["id"], POST) | self._among(posts["retweet_of_id"], POST)
        gone |= self._by(posts, "author") | self._by(posts, "retweet_of_author")
        unnamed = np.flatnonzero(
            to_mask(posts["retweet_of_author"].is_valid()) & ~to_mask(posts["retweet_of_id"].is_valid())
        )
        if self.ids[WORDING]:
            for row, handle, text in zip(
                unnamed, *posts.select(["retweet_of_author", "text"]).take(unnamed).to_pydict().values(), strict=True
            ):
                original = re.sub(r"^RT @[\w.@-]+:? ?", "", text)
                is_cut = text.endswith(("…", "...")) or len(text) == 140
                gone[row] |= any(hashed_wording(handle, original, cut) in self.ids[WORDING] for cut in {False, is_cut})
        return gone

    def cleaned(self, posts: pa.Table) -> tuple[pa.Table, Mask]:
        """The posts without their copies of withdrawn ones, and which of them changed. Their authors' words stay."""
        is_named = {role: self._by(posts, f"{role}_author") for role in ("quote_of", "reply_to")}
        quotes = self._among(posts["quote_of_id"], POST) | is_named["quote_of"]
        suspects = (
            quotes
            | is_named["reply_to"]
            | holds_token(posts["raw"], self._token_hashes)
            | holds_token(posts["context"], self._token_hashes)
        )
        changed, new = np.zeros(len(posts), bool), {}
        for row in np.flatnonzero(suspects).tolist():
            before = posts["raw"][row].as_py(), posts["context"][row].as_py()
            if (after := redacted(*before, self, bool(quotes[row]))) != before:
                changed[row], new[row] = True, after
        if changed.any():
            for place, name in enumerate(SOURCE_RECORD):
                records = pa.array([after[place] for after in new.values()], pa.binary())
                posts = with_column(posts, name, pc.replace_with_mask(whole(posts[name]), pa.array(changed), records))
            posts = _without_appended_quotes(posts, changed)
        for role, named in is_named.items():
            if not named.any():
                continue
            for name in (f"{role}_author", f"{role}_author_id"):
                posts = with_column(posts, name, pc.if_else(named, None, posts[name]))
            changed |= named
        return posts, changed

    def blanked(self, rows: pa.Table, texts: Iterable[bytes] = ()) -> pa.Table:
        """Rejects or notices, with the records that name something withdrawn made empty."""
        found = self._is_in(rows["record"])
        for text in texts:
            found = found | to_mask(pc.match_substring(rows["record"], text))
        if "kind" in rows.column_names:
            found = found & ~to_mask(pc.is_in(rows["kind"], OBEYED_NOTICES))
        for name, blank in (("record", b""), ("reason", WITHDRAWN)):
            if name in rows.column_names and found.any():
                rows = with_column(rows, name, pc.if_else(found, blank, rows[name]))
        return rows

    def _is_in(self, records: pa.Array | pa.ChunkedArray) -> Mask:
        """Which unreadable records, or notices, name something that is withdrawn."""
        found = holds_token(records, self._token_hashes)
        for row in np.flatnonzero(found).tolist():
            record = records[row].as_py().decode(errors="replace")
            words = set(re.findall(r"\w+", record))
            named = {
                *re.findall(r"""id(?:_str)?["']?\s*[:=]\s*["']?(\w+)""", record),
                *(word for word in words if len(word) >= _MIN_DISTINCTIVE_ID_LENGTH),
            }
            handles = re.findall(r"""(?:screen_name|username|handle|from_user|acct)"\s*:\s*"([^"]+)""", record)
            found[row] = not self._last_words.isdisjoint(named) or any(map(self.is_handle, handles))
        return found

    @cached_property
    def _last_words(self) -> set[str]:
        return {word for entry in self.posts | self.accounts for word in re.findall(r"\w+", entry)[-1:]}

    @cached_property
    def _token_hashes(self) -> Numbers:
        handles = (int(entry.partition(":")[0]) for entry in self.ids[HANDLE])
        return np.unique(np.array([*map(token_hash, self.posts | self.accounts), *handles], np.int64))

    @cached_property
    def _listed(self) -> dict[str, pa.Array]:
        return {kind: pa.array(self.ids[kind], pa.string()) for kind in (POST, ACCOUNT)}

    def _among(self, ids: pa.ChunkedArray, kind: str) -> Mask:
        if len(self.ids[kind]) > 4 * len(ids):
            return np.fromiter(map(self.ids[kind].__contains__, ids.to_pylist()), bool)
        return to_mask(pc.is_in(ids, self._listed[kind]))

    def _by(self, posts: pa.Table, column: str) -> Mask:
        """Which posts have a withdrawn account in this column.

        A handle counts only where there is no id, since someone else may have it now.
        """
        found = self._among(posts[f"{column}_id"], ACCOUNT)
        if self.ids[HANDLE]:
            handles = pc.if_else(posts[f"{column}_id"].is_valid(), None, posts[column])
            known = [handle for handle in pc.unique(handles).drop_null().to_pylist() if self.is_handle(handle)]
            found = found | to_mask(pc.is_in(handles, pa.array(known, pa.string())))
        return found
