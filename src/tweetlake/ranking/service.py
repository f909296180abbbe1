"""The shards of one snapshot that `/q2` and `/q3` answer from, and how they are kept up to date."""

import time
from contextlib import suppress
from datetime import UTC
from pathlib import Path

import numpy as np

from tweetlake.query.concealment import Concealment
from tweetlake.query.fetch import schema_of
from tweetlake.query.select import select
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.ranking.shards import SHARD_POSTS, SHARD_PREFIX, Cover, write_shard
from tweetlake.ranking.similar import Contacts
from tweetlake.ranking.word_lists import word_lists
from tweetlake.ranking.word_loops import SEPARATOR, topics_in_range
from tweetlake.ranking.word_table import RANGE_COLUMNS, WordTable, word_table
from tweetlake.runtime.kernels import kernel_list
from tweetlake.runtime.workers import available_cores, map_in_workers, run_in_worker
from tweetlake.store.commits import GRACE_SECONDS
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head
from tweetlake.store.tiers import due_merges

_SEPARATOR = bytes([SEPARATOR])
# A worker takes about as long to start as preparing this many posts.
_SMALL_SHARD_POSTS = 100_000


class Ranker:
    def __init__(self, snapshot: Snapshot, cover: Cover) -> None:
        self.snapshot, self.cover = snapshot, cover
        lists = word_lists(snapshot.folder, snapshot.manifest)
        left_out = cover.left_out(Concealment(select(snapshot, parse(""), UTC, None)).without_concealed_quotes())
        self.contacts, self._mask = Contacts.prepared(cover, left_out, lists), lists.mask
        shown = [shard.table(WordTable, mask) for shard, mask in left_out.items()]
        self._listed = kernel_list(shown or [word_table([schema_of(RANGE_COLUMNS).empty_table()], lists.stop)])

    def topics(
        self, authors: tuple[int, int], seconds: tuple[int, int], words: int, posts: int, most: int
    ) -> bytes | None:
        """Answers a range of authors and times: a line of words and scores, then a line for each post.

        Returns None if there are over `most` posts to look at.
        """
        if (found := topics_in_range(self._listed, authors, seconds, words, posts, most)) is None:
            return None
        scores, impacts, packed = found
        texts = (joined := packed.tobytes()).split(_SEPARATOR)
        if self._mask.may_hold_banned(joined):
            # An id comes before a post's text, and stays as it is.
            cut = (text.decode().partition("\t") for text in texts)
            texts = [
                (f"{start}\t{self._mask(rest)}" if tab else self._mask(start)).encode() for start, tab, rest in cut
            ]
        # Formatting alone would not round half up.
        first = [b"%s:%.2f" % (word, int(score * 100 + 0.5) / 100) for score, word in zip(scores, texts, strict=False)]
        lines = [b"%d\t%s" % pair for pair in zip(impacts, texts[len(scores) :], strict=False)]
        return b"%s\n%s" % (b"\t".join(first), b"\n".join(lines)) if first else b""


def latest_ranker(folder: Folder, directory: Path, current: Ranker | None, awaited: list[Snapshot]) -> Ranker | None:
    """Returns a ranker for the newest snapshot whose shards are ready.

    `awaited` keeps the snapshots that were not, so that a lake which never stops growing is still followed.
    """
    newest = Snapshot.latest(folder, awaited[-1] if awaited else current.snapshot if current else None)
    if not awaited or newest is not awaited[-1]:
        # Older answers will do for a moment, but not with a post that has since been withdrawn or concealed.
        awaited[:] = [*(older for older in awaited[-7:] if _decisions(older) == _decisions(newest)), newest]
    opened = list(current.cover.shards) if current else []

    def cover_of(snapshot: Snapshot) -> Cover:
        return Cover(directory, snapshot.manifest, word_lists(folder, snapshot.manifest).stop, opened)

    for place, snapshot in reversed(list(enumerate(awaited))):
        if not (cover := cover_of(snapshot)).missing:
            del awaited[: place + 1]
            is_same = current and current.snapshot is snapshot and current.cover.shards == cover.shards
            return current if is_same else Ranker(snapshot, cover)
    if not current or _decisions(current.snapshot) == _decisions(newest):
        return current
    # If the lake has only grown, the new notices hold at once, and the new posts follow.
    cover, served = cover_of(newest), {name for names in current.cover.shards.values() for name in names}
    has_only_grown = served <= newest.manifest.segments.keys() - cover.missing.keys()
    return Ranker(newest, cover) if has_only_grown else None


def _decisions(snapshot: Snapshot) -> object:
    """Changes whenever a post may have been erased or concealed."""
    manifest = snapshot.manifest
    return manifest.revisions, *(manifest.tables.get(name) for name in ("withdrawals", "notices", "marks"))


def prepare_new_segments(folder: Folder, directory: Path) -> None:
    """Writes shards for the segments that lack one, and removes the shards that are out of use."""
    before = list(directory.glob("*.index"))
    manifest = read_head(folder).manifest
    stop = word_lists(folder, manifest).stop
    cover = Cover(directory, manifest, stop)
    posts = sum(cover.missing.values())
    # Shards of equal size, in a multiple of the cores, keep every core busy to the end.
    cores = available_cores() if posts > _SMALL_SHARD_POSTS else 1
    count = cores * -(-posts // (cores * SHARD_POSTS))
    runs: dict[int, dict[str, int]] = {}
    for (name, size), end in zip(cover.missing.items(), np.cumsum(list(cover.missing.values())), strict=True):
        runs.setdefault((end - size // 2 - 1) * count // posts, {})[name] = size
    list(map_in_workers(write_shard, [(directory, folder, run, stop) for run in runs.values()], cores))
    for path in set(before) - {shard.path for shard in cover.shards}:
        with suppress(FileNotFoundError):
            if path.name.startswith(f"{SHARD_PREFIX}-") or path.stat().st_mtime < time.time() - GRACE_SECONDS:
                path.unlink()


def merge_shards(folder: Folder, directory: Path) -> None:
    manifest = read_head(folder).manifest
    stop = word_lists(folder, manifest).stop
    cover = Cover(directory, manifest, stop)
    served = {shard: {name: shard.segments[name] for name in names} for shard, names in cover.shards.items()}
    runs = due_merges(served, lambda shard: sum(served[shard].values()), SHARD_POSTS)
    runs += [[shard] for shard, segments in served.items() if sum(segments.values()) * 2 < shard.size]
    if runs:
        segments = {name: size for shard in runs[0] for name, size in served[shard].items()}
        if sum(segments.values()) > _SMALL_SHARD_POSTS:
            run_in_worker(write_shard, directory, folder, segments, stop)
        else:
            write_shard(directory, folder, segments, stop)
