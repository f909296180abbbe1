"""The compiled loops that make edges from posts, and that count and reverse a graph's edges."""

import numpy as np

from tweetlake.query.fetch import in_threads
from tweetlake.runtime.arrays import Ints, Numbers
from tweetlake.runtime.kernels import kernel


@kernel
def close_pairs(items: Ints, times: Ints, accounts: Ints, window: int, most: int) -> Ints | None:
    """Each pair of accounts, once for every item that both shared within the window. None if there are over `most`.

    The shares come in order of item, then of time.
    """
    firsts, first, total = np.empty(len(items), np.int64), 0, 0
    for share in range(len(items)):
        while items[first] != items[share] or times[share] - times[first] > window:
            first += 1
        firsts[share] = first
        total += share - first
    if total > most:
        return None
    pairs, count, item_start = np.empty(total, np.int64), 0, 0
    last_item, has_repeats = np.full(accounts.max() + 1 if total else 0, -1), False
    for share in range(len(items) if total else 0):
        account = accounts[share]
        has_repeats |= last_item[account] == items[share]
        last_item[account] = items[share]
        for other in accounts[firsts[share] : share]:
            pairs[count] = min(account, other) << 32 | max(account, other)
            count += other != account
        if share + 1 == len(items) or items[share + 1] != items[share]:
            if has_repeats and count > item_start + 1:
                found = pairs[item_start:count][np.argsort(pairs[item_start:count], kind="mergesort")]
                count = item_start
                for place, pair in enumerate(found):
                    pairs[count] = pair
                    count += place == 0 or pair != found[place - 1]
            item_start, has_repeats = count, False
    return pairs[:count]


def count_sources(sources: Numbers, size: int) -> Ints:
    """Counts each node's outgoing edges. `np.bincount` would first copy the sources to twice their size."""
    counts: Ints = np.sum(list(in_threads(lambda half: _count(half, size), np.array_split(sources, 2))), 0, np.int64)
    return counts


@kernel
def both_ways(incoming: Ints, sources: Numbers, out_degrees: Ints) -> tuple[Ints, Numbers]:
    starts = incoming.copy()
    starts[1:] += np.cumsum(out_degrees)
    neighbours, ends = np.empty(starts[-1], np.int32), starts[1:].copy()
    for node in range(len(out_degrees)):
        for edge in range(incoming[node], incoming[node + 1]):
            neighbours[starts[node] + edge - incoming[node]] = sources[edge]
            ends[sources[edge]] -= 1
            neighbours[ends[sources[edge]]] = node
    return starts, neighbours


@kernel
def _count(sources: Numbers, size: int) -> Numbers:
    counts = np.zeros(size, np.int32)
    for source in sources:
        counts[np.uint32(source)] += 1
    return counts
