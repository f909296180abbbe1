"""The posts and accounts that are out of sight or scrubbed, also those that the lake has no capture of."""

import threading
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_hexdigest

from tweetlake.formats.redaction import Targets
from tweetlake.index.definitions import LOCAL_ID
from tweetlake.index.lookup import Lookup
from tweetlake.index.reading import IndexFile
from tweetlake.model.notices import (
    ACCOUNT,
    ACCOUNT_ACTIVE,
    CONCEALING,
    DELETE,
    EFFECTS,
    PRIVATE,
    SCRUB_GEO,
    SCRUBBED,
)
from tweetlake.model.post import MADE_UP
from tweetlake.runtime.arrays import INT64_MAX, Ints, join
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest
from tweetlake.store.tables import AS_READ, NOTICES
from tweetlake.text.id_tokens import token_hashes
from tweetlake.text.times import parse_time

_MOST_KEPT = 8
_KNOWN: "WeakKeyDictionary[Marked, dict[object, Concealed]]" = WeakKeyDictionary()
_LOCK = threading.Lock()


class Marked(Protocol):
    """A snapshot, as far as it tells what is concealed."""

    folder: Folder
    manifest: Manifest
    files: list[IndexFile]
    conceals_deleted: bool

    def marked(self, file: IndexFile, kind: str, as_of: int | None = None) -> Ints: ...


def concealed_in(snapshot: Marked, as_of: int | None, revealed: frozenset[str] = frozenset()) -> "Concealed":
    as_of = None if snapshot.conceals_deleted else as_of
    with _LOCK:
        known = _KNOWN.setdefault(snapshot, {})
        if (as_of, revealed) not in known:
            if len(known) >= _MOST_KEPT:
                known.clear()
            known[as_of, revealed] = Concealed(snapshot, as_of, revealed)
        return known[as_of, revealed]


class Concealed(Targets):
    stub = "concealed"

    def __init__(self, snapshot: Marked, as_of: int | None, revealed: Collection[str]) -> None:
        kinds, lookup = [kind for kind in CONCEALING if kind not in revealed], Lookup(snapshot.files)
        # A scrub holds at every step.
        scrubbed = _marked(snapshot, [SCRUBBED], None)
        self._posts = _platform_ids(lookup, _marked(snapshot, kinds, as_of))
        self._scrubbed_posts = _platform_ids(lookup, scrubbed)
        self.scrubbed_sequences: Ints = np.sort(lookup.values("sequence", scrubbed))
        self._accounts: set[str] = set()
        # When a Bluesky account came back, which left its earlier posts deleted.
        self._active_since: dict[str, datetime] = {}
        self._scrubbed_up_to: dict[str, int] = {}

        columns = ["kind", "id", "load", "part", "line", "at", "up_to"]
        notices = NOTICES.read(snapshot.folder, NOTICES.files(snapshot.manifest), columns)
        notices = notices.filter(notices["id"].is_valid())
        self._note_scrubs(notices.filter(pc.equal(notices["kind"], SCRUB_GEO)))
        concealing = pa.array([kind for kind, effect in EFFECTS.items() if effect.mark in kinds], pa.string())
        is_known = pc.less_equal(notices["load"], INT64_MAX if as_of is None else as_of)
        self._note_concealing(notices.filter(pc.and_(pc.is_in(notices["kind"], concealing), is_known)))

        self.takes_private = PRIVATE in kinds
        self.has_posts = bool(self._posts or self._accounts or self._active_since)
        self.scrubs = bool(len(scrubbed) or self._scrubbed_posts or self._scrubbed_up_to)

    def is_post(self, post_id: str) -> bool:
        return post_id in self._posts

    def is_author(self, account_id: str, written_at: str | None = None) -> bool:
        if account_id in self._accounts:
            return True
        since = self._active_since.get(account_id)
        return bool(since and written_at and (written := parse_time(written_at)) and written < since)

    def is_scrubbed(self, post_ids: Collection[str], author_ids: Collection[str]) -> bool:
        number = min((int(post_id) for post_id in post_ids if post_id.isdecimal() and len(post_id) < 20), default=0)
        is_named = not self._scrubbed_posts.isdisjoint(post_ids)
        return is_named or any(number <= self._scrubbed_up_to.get(author, -1) for author in author_ids)

    @cached_property
    def tokens(self) -> Ints:
        """The hashes of the words that a record with something to conceal must hold one of."""
        named = (self._posts, self._accounts, self._active_since, self._scrubbed_posts, self._scrubbed_up_to)
        ids = pa.chunked_array([list(ids) for ids in named], pa.string())
        return token_hashes(ids.filter(pc.invert(pc.starts_with(ids, MADE_UP))))

    @cached_property
    def state(self) -> str:
        """A name that changes whenever what is concealed does."""
        named = (
            self._posts,
            self._accounts,
            self._active_since.items(),
            self._scrubbed_posts,
            self._scrubbed_up_to.items(),
        )
        return xxh3_64_hexdigest(
            repr([sorted(map(str, items)) for items in named]).encode() + self.scrubbed_sequences.tobytes()
        )

    def _note_scrubs(self, notices: pa.Table) -> None:
        for subject, up_to in zip(notices["id"].to_pylist(), notices["up_to"].to_pylist(), strict=True):
            if subject.startswith(ACCOUNT):
                account = subject.removeprefix(ACCOUNT)
                self._scrubbed_up_to[account] = max(up_to or INT64_MAX, self._scrubbed_up_to.get(account, 0))
            else:
                self._scrubbed_posts.add(subject)

    def _note_concealing(self, notices: pa.Table) -> None:
        # Most notices are deletions, which nothing takes back.
        is_final = pc.equal(notices["kind"], DELETE)
        self._posts.update(notices["id"].filter(is_final).to_pylist())
        # As for marks, notices without a time come after those with one.
        in_order = notices.filter(pc.invert(is_final)).sort_by([("at", "ascending"), *AS_READ])
        holding = set()
        for kind, subject, at in zip(*in_order.select(["kind", "id", "at"]).to_pydict().values(), strict=True):
            mark, sets = EFFECTS[kind]
            if sets:
                holding.add((subject, mark))
            elif (subject, mark) in holding:
                holding.remove((subject, mark))
                if kind == ACCOUNT_ACTIVE and at:
                    self._active_since[subject.removeprefix(ACCOUNT)] = at
        for subject, _ in holding:
            (self._accounts if subject.startswith(ACCOUNT) else self._posts).add(subject.removeprefix(ACCOUNT))


def _marked(snapshot: Marked, kinds: Collection[str], as_of: int | None) -> Ints:
    files = enumerate(snapshot.files)
    return join([number << 32 | snapshot.marked(file, kind, as_of) for number, file in files for kind in kinds])


def _platform_ids(lookup: Lookup, rows: Ints) -> set[str]:
    """A table's own number names nothing in another record."""
    rows = rows[~lookup.have(LOCAL_ID, rows)]
    return {*lookup.texts("id", rows).to_pylist(), *lookup.texts("post_key", rows).drop_null().to_pylist()}
