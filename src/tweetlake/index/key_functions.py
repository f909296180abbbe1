"""The functions that built-in definitions name. Each takes a batch and gives a key, or a list, for each post."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.definitions import LOCAL_ID, TRAITS, WORDING_INDEXES, Definition
from tweetlake.model.post import PRIVATE_VISIBILITIES
from tweetlake.runtime.arrays import INT64_MAX, Mask, offsets_of, ranges, to_arrow, to_ints, to_mask, whole
from tweetlake.text.appended_quotes import has_appended_quote
from tweetlake.text.words import words

_HOST = r"^(?:[A-Za-z][A-Za-z0-9+.-]*://)?(?:[^/?#@]*@)?(?:[Ww]{3}\.)?(?P<host>[^/?#:\s]*[^/?#:\s.])"


def keys_of(definition: Definition, posts: pa.Table) -> pa.Array:
    if definition.function:
        return _FUNCTIONS[definition.function](posts.select(definition.columns))
    return whole(posts[definition.columns[0]])


def _domains(posts: pa.Table) -> pa.Array:
    urls = whole(posts["urls"])
    return pa.ListArray.from_arrays(urls.offsets, hosts_of(urls.values))


def hosts_of(urls: pa.Array) -> pa.Array:
    # Matching is slow, so it runs once for each distinct start of a URL, up to its third slash.
    starts = pc.binary_join(pc.list_slice(pc.split_pattern(urls, "/", max_splits=3), 0, 3), "/")
    encoded = starts.dictionary_encode()
    hosts = pc.struct_field(pc.extract_regex(encoded.dictionary, _HOST), "host")
    return hosts.take(encoded.indices)


def _pairs(posts: pa.Table) -> pa.Array:
    """Joins two list columns item by item, with a tab between the items."""
    first, second = map(whole, posts.columns)
    joined = pc.binary_join_element_wise(first.flatten(), second.flatten(), "\t", null_handling="replace")
    return pa.LargeListArray.from_arrays(to_arrow(offsets_of(to_ints(second.value_lengths(), 0))), joined)


def wordings(posts: pa.Table) -> pa.Table:
    """A hash of a text's words without links and handles, alone and with its author. Retweets have none.

    Many people write the same few words, so without an author a short text has none.
    """
    from tweetlake.runtime.kernels import hashes_of

    texts = pc.if_else(_any_known(posts, "retweet_of"), "", posts["text"])
    lists = words(whole(pc.replace_substring_regex(texts, r"@\w+", "")))
    offsets, codes = to_ints(lists.offsets), to_ints(lists.values.indices)
    positions = ranges(np.ones(len(posts), np.int64), lengths := np.diff(offsets))
    # Sums wrap round, as a hash should.
    sums = np.diff(offsets_of(hashes_of(lists.values.dictionary)[codes] * (2 * positions + 1))[offsets])
    authors = whole(pc.coalesce(posts["author_id"], pc.utf8_lower(posts["author"])))
    of_author = pa.array(
        (sums + hashes_of(authors)) >> 1 & INT64_MAX, mask=(lengths == 0) | ~to_mask(authors.is_valid())
    )
    return pa.table([pa.array(sums >> 1 & INT64_MAX, mask=lengths < 5), of_author], list(WORDING_INDEXES))


def appended_quotes(posts: pa.Table) -> pa.Table:
    is_appended, quoted = has_appended_quote(posts["text"]), posts.drop_columns("text")
    return pa.table({f"appended {name}": pc.if_else(is_appended, quoted[name], None) for name in quoted.column_names})


def _any_known(posts: pa.Table, prefix: str | tuple[str, ...]) -> Mask:
    known: Mask = np.any([to_mask(posts[name].is_valid()) for name in posts.column_names if name.startswith(prefix)], 0)
    return known


def _kinds(posts: pa.Table) -> pa.Array:
    codes = np.select([_any_known(posts, prefix) for prefix in ("retweet_of", "reply_to", "quote_of")], [1, 2, 3])
    return pa.DictionaryArray.from_arrays(to_arrow(codes), ["original", "retweet", "reply", "quote"])


def _traits(posts: pa.Table) -> pa.Array:
    traits = {
        "is:retweet": _any_known(posts, "retweet_of"),
        "is:reply": _any_known(posts, "reply_to"),
        "is:quote": _any_known(posts, "quote_of"),
        "has:geo": _any_known(posts, ("lat", "place")),
        "is:promoted": to_mask(posts["promoted"]),
        "is:edited": _any_known(posts, ("edited_at", "first_id")),
        "is:private": to_mask(pc.is_in(posts["visibility"], pa.array(PRIVATE_VISIBILITIES))),
        "is:withheld": to_mask(posts["withheld"]),
        LOCAL_ID: to_mask(posts["local_id"]),
    }
    for trait, column in (("links", "urls"), *((name, name) for name in ("hashtags", "cashtags", "mentions", "media"))):
        traits[f"has:{trait}"] = to_ints(pc.list_value_length(posts[column])) > 0
    return to_arrow(np.sum([traits[name] * bit for name, bit in TRAITS.items()], axis=0))


_FUNCTIONS: dict[str, Callable[[pa.Table], pa.Array]] = {
    "words": lambda posts: words(whole(posts.column(0))),
    "as_text": lambda posts: whole(posts.column(0)).cast(pa.string()),
    "domains": _domains,
    "pairs": _pairs,
    "kinds": _kinds,
    "traits": _traits,
    "where_true": lambda posts: pc.if_else(whole(posts.column(0)), 1, None),
}
