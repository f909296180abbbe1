"""The edges that the selected posts make."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import UsageError
from tweetlake.graph.accounts import Accounts, Sightings, sightings, united
from tweetlake.graph.model import MAX_PAIRS, Edges, Nodes, Texts
from tweetlake.index.keys import Keys
from tweetlake.query.fetch import fetch_shown
from tweetlake.query.matchers import Without
from tweetlake.query.plan import having
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import LOW_HALF, NO_INTS, Ints, from_parts, join, offsets_of, ranges, unique, whole

_ROLES = {"retweet": "retweet_of", "reply": "reply_to", "quote": "quote_of"}
_NAME_CHARACTERS = 80


def post_edges(selected: Selected, kind: str, window: float, with_retweets: bool, with_hashtags: bool) -> Edges:
    if kind == "hashtag":
        return _hashtags(selected)
    if kind == "coshare":
        from tweetlake.graph.coshares import coshares

        return coshares(selected, window)
    if kind == "social":
        return _social(selected, with_retweets, with_hashtags)
    acting = _mentioning(selected, with_retweets) if kind == "mention" else selected.narrowed(having(f"is:{kind}"))
    role = _ROLES.get(kind, kind)
    seen = {"author": sightings(acting, "author"), role: sightings(acting, role)}
    accounts = Accounts(selected, seen)
    return Edges.counted(accounts.nodes(), *_contacts(accounts, seen, role), directed=True)


def keys_by_post(selected: Selected, index: str) -> tuple[Keys, Ints, Ints]:
    """Returns an index's keys in the selected posts, then the post's number and the key's code for each use."""
    found = [(file[index].keys, *file[index].codes_of(rows.array())) for file, rows in selected.by_file()]
    keys, codes = united([(keys, codes) for keys, _, codes in found])
    starts = offsets_of(np.array([rows.size for _, rows in selected.by_file()]))
    return keys, join([places + start for (_, places, _), start in zip(found, starts, strict=False)]), join(codes)


def _mentioning(selected: Selected, with_retweets: bool) -> Selected:
    selected = selected.narrowed(having("has:mentions"))
    return selected if with_retweets else selected.narrowed(Without(having("is:retweet")))


def _contacts(accounts: Accounts, seen: dict[str, list[Sightings]], role: str) -> tuple[Ints, Ints]:
    """The author and the account in that role, for each sighting where both are known."""
    authors = {
        sighted.file: (sighted.rows, numbers)
        for sighted, numbers in zip(seen["author"], accounts.numbers["author"], strict=True)
    }
    sources, targets = [], []
    for sighted, others in zip(seen[role], accounts.numbers[role], strict=True):
        rows, actors = authors[sighted.file]
        if role == "mention":
            # One post may spell a handle in two ways.
            pairs = unique((rows.searchsorted(sighted.rows) << 32 | others)[others >= 0])
            actors, others = actors[pairs >> 32], pairs & LOW_HALF
        elif len(rows) != len(sighted.rows):
            actors = actors[rows.searchsorted(sighted.rows)]
        known = (actors >= 0) & (others >= 0)
        sources.append(actors[known])
        targets.append(others[known])
    return join(sources), join(targets)


def _hashtags(selected: Selected) -> Edges:
    keys, posts, codes = keys_by_post(selected.narrowed(having("has:hashtags")), "hashtag")
    later = posts.searchsorted(posts, "right") - np.arange(len(posts)) - 1
    if later.sum() > MAX_PAIRS:
        raise UsageError(f"The posts hold more than the limit of {MAX_PAIRS:,} pairs of hashtags. Narrow the query.")
    nodes = Nodes(len(keys), keys.texts_at, keys.texts_at)
    return Edges.counted(
        nodes, np.repeat(codes, later), codes[ranges(np.arange(len(posts)) + 1, later)], directed=False
    )


def _social(selected: Selected, with_retweets: bool, with_hashtags: bool) -> Edges:
    retweets = selected.narrowed(having("is:retweet"))
    seen = {"author": sightings(selected, "author"), "retweet_of": sightings(retweets, "retweet_of")}
    seen["mention"] = sightings(_mentioning(selected, with_retweets), "mention")
    accounts = Accounts(selected, seen)
    selected_ids, _, selected_codes = keys_by_post(selected, "id")
    original_ids, retweeting, original_codes = keys_by_post(selected, "retweet_of_id")
    post_ids, (posts, originals) = united([(selected_ids, selected_codes), (original_ids, original_codes)])
    urls, linking, url_codes = keys_by_post(selected, "url")
    tags, tagged, tag_codes = keys_by_post(selected, "hashtag") if with_hashtags else (Keys.of(), NO_INTS, NO_INTS)

    # In the order of their prefixes, so that nodes sort as their ids do.
    keys = {"hashtag": tags, "post": post_ids, "url": urls, "user": accounts.keys}
    starts = offsets_of(np.array([len(of_kind) for of_kind in keys.values()]))
    _, first_post, first_url, first_user, size = starts.tolist()
    authors = join(accounts.numbers["author"])
    ends = [
        *(
            (source + first_user, target + first_user)
            for source, target in (_contacts(accounts, seen, role) for role in ("retweet_of", "mention"))
        ),
        (posts[retweeting] + first_post, originals + first_post),
        (authors[authors >= 0] + first_user, posts[authors >= 0] + first_post),
        (posts[linking] + first_post, url_codes + first_url),
        (posts[tagged] + first_post, tag_codes),
    ]

    def texts(by_kind: Sequence[Texts]) -> Texts:
        return lambda nodes: from_parts(
            by_kind, kinds := starts.searchsorted(nodes, "right") - 1, nodes - starts[kinds]
        )

    def prefixed(kind: str) -> Texts:
        return lambda codes: pc.binary_join_element_wise(kind, keys[kind].texts_at(codes).cast(pa.string()), ":")

    names = [tags.texts_at, _post_names(selected, posts, len(post_ids)), urls.texts_at, accounts.handles]
    nodes = Nodes(
        size,
        texts(list(map(prefixed, keys))),
        texts(names),
        kinds={kind: len(of_kind) for kind, of_kind in keys.items()},
    )
    return Edges.counted(
        nodes, join([source for source, _ in ends]), join([target for _, target in ends]), directed=False
    )


def _post_names(selected: Selected, posts: Ints, count: int) -> Texts:
    """The start of each post's text, read only for the nodes that are shown.

    An original that is not selected has none.
    """
    by_file = list(selected.by_file())
    file_of = np.repeat(np.arange(len(by_file)), [rows.size for _, rows in by_file])
    rows, numbers = join([rows.array() for _, rows in by_file]), np.full(count, -1)
    numbers[posts] = np.arange(len(posts))

    def starts_of_texts(wanted: Ints) -> pa.Array:
        text = fetch_shown(selected, [file for file, _ in by_file], file_of[wanted], rows[wanted], ["text"])["text"]
        return whole(pc.replace_substring_regex(pc.utf8_slice_codeunits(text, 0, _NAME_CHARACTERS), r"\s+", " "))

    return lambda codes: from_parts([starts_of_texts], np.where(numbers[codes] < 0, -1, 0), numbers[codes])
