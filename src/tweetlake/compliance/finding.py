"""Finding every copy of what a withdrawal names, and working out what its carriers become."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.compliance.choosing import Chosen, Original, entries_of_originals, entries_of_posts
from tweetlake.formats.redaction import Copy
from tweetlake.formats.tweet_text import unescape
from tweetlake.index.lookup import Lookup
from tweetlake.index.posts import post_keys
from tweetlake.index.token_filters import candidates
from tweetlake.model.post import MADE_UP
from tweetlake.query.fetch import schema_of
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.arrays import join, to_ints
from tweetlake.runtime.workers import map_in_workers, processes_for
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import ROW_GROUP_POSTS, in_runs, row_groups
from tweetlake.write.erasure import CLEANED_COLUMNS, MATCHED_COLUMNS, Erasure
from tweetlake.write.withdrawal_log import ACCOUNT, HANDLE, PLATFORM_ID, POST, Entry, id_kinds

_ORIGIN = ["id", "post_key", "sequence", "collection", "load", "source"]
_ERASED = [*_ORIGIN, "local_id", "text", "author", "author_id", "retweet_of_id", "retweet_of_author"]
_ENDS_IN_NUMBER = re.compile(r"(?:^|\W)[0-9]\w*\W*$", re.ASCII)


class Found(NamedTuple):
    """Where a lake, or one segment, holds what is to be erased."""

    # The captures that go.
    erased: pa.Table
    # The captures that stay but carry a copy, with what their `CLEANED_COLUMNS` become.
    carriers: pa.Table
    copies: list[Copy]


_NOTHING = Found(schema_of(_ERASED).empty_table(), schema_of([*_ORIGIN, *CLEANED_COLUMNS]).empty_table(), [])


def count_posts(captures: pa.Table) -> int:
    return len(post_keys(captures).unique())


class Search:
    """Remembers what each segment held, so that only new segments are searched under the write lock."""

    def __init__(self, chosen: Chosen, is_filtered: bool = True) -> None:
        self.entries, self._absent = dict.fromkeys(chosen.entries), chosen.absent
        self.erasure, self._is_filtered = Erasure.of(self.entries), is_filtered
        self.by_segment: dict[str, Found] = {}

    def run(self, snapshot: Snapshot) -> Found:
        """What it finds may name more, such as the id of a post that was matched by its words. Then it looks again."""
        while True:
            self._search(snapshot)
            found = _joined([self.by_segment.get(name, _NOTHING) for name in snapshot.manifest.segments])
            if not (more := [entry for entry in self._learned(snapshot, found) if entry not in self.entries]):
                return found
            self.entries |= dict.fromkeys(more)
            self.erasure, self.by_segment = Erasure.of(self.entries), {}

    def _search(self, snapshot: Snapshot) -> None:
        segments = snapshot.manifest.segments
        if not (new := [segment for name, segment in segments.items() if name not in self.by_segment and self.erasure]):
            return
        groups: dict[Segment, list[int] | None] = dict.fromkeys(new)
        if self._is_filtered and all(map(_is_in_filters, self.entries)):
            groups = candidates(snapshot.folder, new, join([self.erasure.log.id_tokens, self.erasure.log.text_starts]))
        sizes = {
            segment: segment.posts if numbers is None else min(segment.posts, len(numbers) * ROW_GROUP_POSTS)
            for segment, numbers in groups.items()
            if numbers != []
        }
        calls = [({segment: groups[segment] for segment in run},) for run in in_runs(sizes)]
        work = partial(_in_segments, snapshot.folder, self.erasure)
        found = {segment.name: _NOTHING for segment in new}
        for in_run in map_in_workers(work, calls, processes_for(sum(sizes.values()))):
            found |= in_run
        self.by_segment |= found

    def _learned(self, snapshot: Snapshot, found: Found) -> list[Entry]:
        erased, lookup = found.erased, Lookup(snapshot.files)
        is_original = pc.and_(erased["retweet_of_id"].is_null(), erased["retweet_of_author"].is_null())
        ids = erased["id"].filter(pc.and_(is_original, pa.array(id_kinds(erased) == PLATFORM_ID)))
        originals = {
            Original(post_id, copy.author, None, unescape(copy.text))
            for copy in found.copies
            for post_id in copy.ids & self._absent
        }
        # One capture of a post may show what another does not, such as that it is a retweet.
        sequences, namesakes = to_ints(erased["sequence"]), lookup.find("id", erased["id"].unique())[1]
        captures = lookup.with_siblings(namesakes[np.isin(lookup.values("sequence", namesakes), sequences)])
        missed = captures[~np.isin(lookup.values("sequence", captures), sequences)]
        return [
            *((POST, post_id) for post_id in ids.to_pylist()),
            *entries_of_originals(list(originals)),
            *entries_of_posts(snapshot, missed),
        ]


def _is_in_filters(entry: Entry) -> bool:
    """Filters hold no handles, and only the ids that end in a number. A made-up id is found by its text."""
    kind, name = entry
    if kind == POST:
        return name.startswith(MADE_UP) or bool(_ENDS_IN_NUMBER.search(name))
    return kind not in (ACCOUNT, HANDLE)


def _in_segments(folder: Folder, erasure: Erasure, groups: dict[Segment, list[int] | None]) -> dict[str, Found]:
    columns, found = list(dict.fromkeys([*MATCHED_COLUMNS, *_ORIGIN])), {}
    for segment, numbers in groups.items():
        findings = []
        for group in row_groups(folder, segment.name):
            if numbers is None or group.number in numbers:
                gone = erasure.erases(posts := group.read(columns))
                cleaned, changed, copies = erasure.cleaned(posts.filter(~gone) if gone.any() else posts)
                carriers = cleaned.select(_NOTHING.carriers.column_names).filter(changed)
                findings.append(Found(posts.select(_ERASED).filter(gone), carriers, copies))
        found[segment.name] = _joined(findings)
    return found


def _joined(findings: list[Found]) -> Found:
    erased, carriers, copies = zip(_NOTHING, *(found for found in findings if found is not _NOTHING), strict=True)
    return Found(pa.concat_tables(erased), pa.concat_tables(carriers), [copy for listed in copies for copy in listed])
