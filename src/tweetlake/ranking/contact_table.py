"""Who replied to and retweeted whom, with each user's hashtags and profiles."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.record_fields import retweeted_description
from tweetlake.index.encoding import fold_all, id_numbers
from tweetlake.model.post import FROM_API
from tweetlake.runtime.arrays import INT64_MAX, Numbers, join, text_buffers, to_ints, to_mask, unique, whole
from tweetlake.runtime.kernels import hashes_of, read_only

LANGUAGES = ("ar", "en", "fr", "in", "pt", "es", "tr", "ja")
CONTACT_COLUMNS = (
    *("id", "created_at", "text", "lang", "hashtags", "author_id", "author", "author_description", "fullness"),
    *("reply_to_author_id", "retweet_of_author_id", "retweet_of_author", "raw", "context"),
)
REPLY, RETWEET = 1, 2


class ContactTable(NamedTuple):
    """The arrays that similar users are scored from.

    Users and tags are hashes. Only the posts that count are here, numbered in the order given.
    """

    # Ascending, each with the start of its contacts, uses and profiles. The last row only ends them.
    users: Numbers
    # The first user for each value of a hash's top bits.
    buckets: Numbers
    # The other user, and the post.
    contacts: Numbers
    # A tag, ascending for each user, and the post.
    uses: Numbers
    # A post, how much of the user it shows, and the codes of id, handle and description. A user's best comes last.
    profiles: Numbers
    # Time, id, kind of contact, code of the text, and start of its tags.
    posts: Numbers
    tags: Numbers
    text_offsets: Numbers
    text_bytes: Numbers
    # Each post's place among those given.
    places: Numbers
    # For each post, whether to skip it. Empty if none is skipped.
    hidden: Numbers


def contact_table(batches: Iterable[pa.Table]) -> ContactTable:
    kept, places, given = [], [], 0
    for batch in batches:
        counts = _counts(batch)
        places.append(np.flatnonzero(counts) + given)
        kept.append(_with_retweeted_description(batch.filter(counts)))
        given += len(batch)
    posts = pa.concat_tables(kept).combine_chunks()
    kinds = np.select(
        [to_mask(posts[f"{kind}_author_id"].is_valid()) for kind in ("retweet_of", "reply_to")], [RETWEET, REPLY]
    )
    pairs = np.flatnonzero(kinds)
    paired = posts.take(pairs)
    other_ids = whole(pc.coalesce(paired["retweet_of_author_id"], paired["reply_to_author_id"]))
    authors, others = hashes_of(posts["author_id"]), hashes_of(other_ids)
    other_handles = pc.if_else(kinds[pairs] == RETWEET, paired["retweet_of_author"], None)

    columns = [posts["author_id"], other_ids, posts["author"], other_handles]
    columns += [posts["author_description"], paired["retweeted_description"], paired["text"]]
    pool = pa.concat_arrays([whole(column).cast(pa.large_string()) for column in columns]).dictionary_encode()
    seen = len(posts) + len(pairs)
    codes = to_ints(pool.indices)
    text_codes = np.full(len(posts), -1)
    text_codes[pairs] = codes[3 * seen :]
    times, ids = to_ints(posts["created_at"]), id_numbers(whole(posts["id"]), INT64_MAX)

    # A reply shows only its target's id, and a table's retweet no description. Neither may hide a whole profile.
    standing = join(
        [np.full(len(posts), 2), to_mask(other_handles.is_valid()) * (1 + (to_ints(paired["fullness"]) >= FROM_API))]
    )
    seen_users, seen_in = join([authors, others]), join([np.arange(len(posts)), pairs])
    by_rank = np.lexsort((-np.arange(seen), ids[seen_in], times[seen_in], standing, seen_users))
    profiles = np.column_stack([seen_in, standing, *codes[: 3 * seen].reshape(3, seen)])[by_rank]

    returned = pairs[is_other := authors[pairs] != others]
    owners = join([authors[pairs], others[is_other]])
    contacts = np.column_stack([join([others, authors[returned]]), join([pairs, returned])])[
        by_owner := np.argsort(owners)
    ]

    hashtags = whole(posts["hashtags"])
    tags, tag_starts = hashes_of(fold_all(hashtags.flatten())), to_ints(hashtags.offsets)
    used_in = np.repeat(np.arange(len(posts)), np.diff(tag_starts))
    by_user = np.lexsort((tags, authors[used_in]))

    users = np.append(unique(seen_users), INT64_MAX)
    starts = [
        ascending.searchsorted(users)
        for ascending in (owners[by_owner], authors[used_in][by_user], seen_users[by_rank])
    ]
    bits = len(users).bit_length()
    arrays = (
        np.column_stack([users, *starts]),
        (users[:-1] >> 63 - bits).searchsorted(np.arange(1 << bits)).astype(np.int32),
        contacts,
        np.column_stack([tags, used_in])[by_user],
        profiles.astype(np.int32),
        np.column_stack(
            [*(np.append(values, 0) for values in (times, ids, kinds, text_codes)), tag_starts - tag_starts[0]]
        ),
        *(tags, *text_buffers(pool.dictionary), join(places), np.zeros(0, bool)),
    )
    return ContactTable(*map(read_only, arrays))


def _counts(posts: pa.Table) -> Numbers:
    counts: Numbers = np.all(
        [
            to_mask(pc.is_in(pc.ascii_lower(posts["lang"]), pa.array(LANGUAGES))),
            to_ints(pc.list_value_length(posts["hashtags"])) > 0,
            to_ints(pc.binary_length(posts["text"])) > 0,
            to_mask(posts["author_id"].is_valid()),
            to_mask(posts["created_at"].is_valid()),
        ],
        axis=0,
    )
    return counts


def _with_retweeted_description(posts: pa.Table) -> pa.Table:
    is_retweet = whole(posts["retweet_of_author_id"].is_valid())
    retweets = posts.select(["raw", "context", "retweet_of_author_id"]).filter(is_retweet)
    found = pa.array(map(retweeted_description, *retweets.to_pydict().values()), pa.string())
    descriptions = pc.replace_with_mask(pa.nulls(len(posts), pa.string()), is_retweet, found)
    return posts.drop_columns(["raw", "context"]).append_column("retweeted_description", descriptions)
