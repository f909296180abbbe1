"""Merging the small segments that many small commits leave."""

from collections import defaultdict
from collections.abc import Iterable

from tweetlake.runtime.spark import Spark
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import SEGMENT_BYTES, SEGMENT_POSTS
from tweetlake.store.tiers import FAN_IN, due_merges
from tweetlake.write.rewriting import rewrite, rewrite_on_spark, unchanged
from tweetlake.write.transaction import Transaction

_USUAL_COMPRESSION = 6


def merge_small_segments(
    transaction: Transaction, collections: Iterable[str], thorough: bool, spark: Spark | None = None
) -> bool:
    """Merges what many small commits have left, by size tiers. Returns whether anything was due.

    Segments over a tenth full are merged only if `thorough`: an ordinary load leaves too few of them to matter.
    """
    runs = due_segment_merges(transaction, collections, thorough)
    if spark:
        rewrite_on_spark(spark, transaction, [(run, unchanged) for run in runs])
    else:
        rewrite(transaction, runs, unchanged)
    return bool(runs)


def due_segment_merges(transaction: Transaction, collections: Iterable[str], thorough: bool) -> list[list[Segment]]:
    small = small_segments(transaction, 0.5 if thorough else 1 / FAN_IN)
    return [run for collection in collections for run in due_merges(small[collection], share_filled, 1)]


def share_filled(segment: Segment) -> float:
    return max(segment.posts / SEGMENT_POSTS, segment.size * _USUAL_COMPRESSION / SEGMENT_BYTES)


def small_segments(transaction: Transaction, at_most: float) -> dict[str, list[Segment]]:
    small = defaultdict(list)
    for segment in sorted(transaction.manifest.segments.values(), key=lambda segment: segment.first_sequence):
        if share_filled(segment) <= at_most:
            small[segment.collection].append(segment)
    return small
