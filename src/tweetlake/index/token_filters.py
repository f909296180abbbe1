"""For each row group of a segment, the hashes of the ids and texts in it, so that a withdrawal reads few row groups.

A segment's filter is built when a withdrawal first needs it, and goes with the segment.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.catalog import is_writable
from tweetlake.index.container import Container, ContainerWriter
from tweetlake.index.row_values import text_hashes
from tweetlake.model.post import SOURCE_RECORD
from tweetlake.runtime.arrays import Ints, Numbers, is_among, join, unique, whole
from tweetlake.runtime.workers import map_in_workers, processes_for
from tweetlake.store.files import completing
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import in_runs, row_groups
from tweetlake.text.id_tokens import number_tokens, token_hashes

RETWEET_PREFIX = r"RT @([\w.@-]+):? ?"
# Fewer than a retweet keeps of its original when it is cut to 140 characters.
_START_CHARACTERS = 80
_ID_COLUMNS = ("id", "first_id", "retweet_of_id", "quote_of_id")
# Raised whenever what a filter holds changes.
_VERSION = 1


def text_starts(texts: pa.Array | pa.ChunkedArray) -> Ints:
    """A hash of each text's start, which a post shares with its retweets."""
    texts = whole(texts)
    is_retweet = pc.starts_with(texts, "RT @")
    originals = pc.replace_substring_regex(texts.filter(is_retweet), f"^(?:{RETWEET_PREFIX})+", "")
    texts = pc.replace_substring(pc.replace_with_mask(texts, is_retweet, originals), "\r\n", "\n")
    return text_hashes(pc.utf8_slice_codeunits(pc.utf8_ltrim_whitespace(texts), 0, _START_CHARACTERS))


def candidates(folder: Folder, segments: Sequence[Segment], hashes: Ints) -> dict[Segment, list[int] | None]:
    """The numbers of each segment's row groups that may hold one of the hashes, or None if any may.

    The hashes are those of `text_starts`, and of ids whose last word starts with a digit.
    """
    wanted = _fingerprints(hashes)
    found = {segment: _matching(folder, segment, wanted) for segment in segments}
    missing = {segment: segment.posts for segment, numbers in found.items() if numbers is None}
    if missing and is_writable(folder):
        calls = [(folder, list(run)) for run in in_runs(missing)]
        list(map_in_workers(_build, calls, processes_for(sum(missing.values()))))
        found |= {segment: _matching(folder, segment, wanted) for segment in missing}
    return found


def _matching(folder: Folder, segment: Segment, wanted: Numbers) -> list[int] | None:
    with suppress(OSError, ValueError):
        # A changed bit could hide a copy, so the whole file is checked.
        if (file := Container(_path(folder, segment))).is_intact():
            held = (file.plain(str(number)) for number in range(file.directory["row groups"]))
            return [number for number, keys in enumerate(held) if is_among(*sorted((wanted, keys), key=len)).any()]
    return None


def _build(folder: Folder, segments: list[Segment]) -> None:
    folder.filters.mkdir(parents=True, exist_ok=True)
    for segment in segments:
        with completing(_path(folder, segment)) as partial, partial.open("wb") as file:
            writer, groups = ContainerWriter(file), list(row_groups(folder, segment.name))
            writer.note("row groups", len(groups))
            for group in groups:
                posts = group.read([*_ID_COLUMNS, "text", *SOURCE_RECORD])
                writer.plain(str(group.number), _fingerprints(join(list(_hashes_in(posts)))))
            writer.finish()


def _hashes_in(posts: pa.Table) -> Iterator[Ints]:
    yield text_starts(posts["text"])
    yield from (token_hashes(posts[name]) for name in _ID_COLUMNS)
    yield from (number_tokens(posts[name]) for name in SOURCE_RECORD)


def _fingerprints(hashes: Ints) -> Numbers:
    """Four bytes of each hash, ascending. A row group then matches an absent hash about once in 100,000 times."""
    return unique((hashes ^ hashes >> 32).astype(np.uint32))


def _path(folder: Folder, segment: Segment) -> Path:
    return folder.filters / f"{segment.name}.v{_VERSION}.index"
