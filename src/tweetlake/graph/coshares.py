"""The accounts that share the same post or link at about the same time."""

from collections.abc import Sequence

import numpy as np

from tweetlake.errors import UsageError
from tweetlake.graph.accounts import Accounts, sightings, used_keys
from tweetlake.graph.loops import close_pairs
from tweetlake.graph.model import MAX_PAIRS, Edges
from tweetlake.index.keys import Keys
from tweetlake.query.fetch import in_threads
from tweetlake.query.matchers import During, Without
from tweetlake.query.plan import having
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import LOW_HALF, NO_INTS, Ints, join, offsets_of, to_arrow, to_ints
from tweetlake.runtime.kernels import hashes_of


def coshares(selected: Selected, window: float) -> Edges:
    """Joins accounts that shared the same item within the window. A retweet shares its original, others their links."""
    timed = selected.narrowed(During(-(2**62), 2**62))
    retweets = timed.narrowed(having("is:retweet"))
    linking = timed.narrowed(having("has:links")).narrowed(Without(having("is:retweet")))

    shares = list(in_threads(lambda job: _close_shares(*job, window), [(retweets, "retweet_of_id"), (linking, "url")]))
    accounts = Accounts(selected, {str(n): sightings(share[3], "author") for n, share in enumerate(shares)})
    pairs = []
    for (items, times, posts, _), authors in zip(shares, accounts.numbers.values(), strict=True):
        known = np.flatnonzero((sharers := join(authors)[posts]) >= 0)
        found = close_pairs(items[known], times[known], sharers[known], int(window * 1e6), MAX_PAIRS)
        if found is None:
            raise UsageError(
                f"The posts hold more than the limit of {MAX_PAIRS:,} pairs of shares. "
                f"Shorten --window, or narrow the query."
            )
        pairs.append(found)
    return Edges.of_pairs(accounts.nodes(), join(pairs), directed=False)


def _close_shares(sharing: Selected, index: str, window: float) -> tuple[Ints, Ints, Ints, Selected]:
    """Finds the shares that have another of the same item within the window.

    Returns their items, times and posts, sorted by item and time, and a selection of just those posts.
    """
    by_file = [(file, rows.array()) for file, rows in sharing.by_file()]
    found = [file[index].codes_of(rows) for file, rows in by_file]
    items = _across_files([(file[index].keys, codes) for (file, _), (_, codes) in zip(by_file, found, strict=True)])
    times = join([file.times[rows[places]] for (file, rows), (places, _) in zip(by_file, found, strict=True)])
    starts = offsets_of(np.array([len(rows) for _, rows in by_file]))
    posts = join([places + start for (places, _), start in zip(found, starts, strict=False)])
    by_time = np.argsort(times, kind="stable")
    packed = np.sort(items[by_time] << 32 | np.arange(len(items)))
    items, order = packed >> 32, by_time[packed & LOW_HALF]
    times = times[order]
    is_close = (items[1:] == items[:-1]) & (np.diff(times) <= window * 1e6)
    kept = np.flatnonzero(np.append(is_close, False) | np.append(False, is_close)) if len(items) else NO_INTS
    is_kept = np.zeros(sharing.size, bool)
    is_kept[posts := posts[order[kept]]] = True
    rows_of = {
        file: rows[is_kept[start : start + len(rows)]] for (file, rows), start in zip(by_file, starts, strict=False)
    }
    narrowed = [
        rows.only(rows_of.get(file, NO_INTS)) for file, rows in zip(sharing.snapshot.files, sharing.rows, strict=True)
    ]
    return items[kept], times[kept], (np.cumsum(is_kept) - 1)[posts], sharing._replace(rows=narrowed)


def _across_files(coded_keys: Sequence[tuple[Keys, Ints]]) -> Ints:
    # Only equality matters here, and hashing is several times quicker than sorting the links of all files.
    used = [used_keys(*pair) for pair in coded_keys]
    values = [join([keys.numbers, -hashes_of(keys.texts)]) for keys, _ in used]
    numbered = np.split(to_ints(to_arrow(join(values)).dictionary_encode().indices), np.cumsum([*map(len, values)]))
    return join([numbers[codes] for numbers, (_, codes) in zip(numbered, used, strict=False)])
