"""Who replied to and retweeted whom, with each user's hashtags and profiles, and the loop that scores contacts."""

import heapq
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.arrays import INT64_MAX, Ints, Numbers, join, text_buffers, to_ints, to_mask, whole
from tweetlake.index.encoding import fold_all, id_numbers
from tweetlake.kernels import hashes_of, kernel, read_only
from tweetlake.post import FROM_API
from tweetlake.sources.kept_fields import retweeted_description

LANGUAGES = ("ar", "en", "fr", "in", "pt", "es", "tr", "ja")
CONTACT_COLUMNS = (
    *("id", "created_at", "text", "lang", "hashtags", "author_id", "author", "author_description", "fullness"),
    *("reply_to_author_id", "retweet_of_author_id", "retweet_of_author", "raw", "context"),
)
REPLY, RETWEET = 1, 2
# The columns of `ContactTable.users`, `posts` and `profiles`.
_CONTACTS, _USES, _PROFILES = 1, 2, 3
_TIME, _ID, _KIND, _TEXT, _TAGS = range(5)
_POST, _STANDING, _USER_ID = range(3)
# A result has four texts: id, handle, description and post.
FIELDS = 4


class ContactTable(NamedTuple):
    """Users and tags are hashes. Only the posts that count are here, numbered in the order given."""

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
    # For each post, whether to pass it over. Empty if none is.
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

    users = np.append(np.unique(seen_users), INT64_MAX)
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


@kernel
def _find(users: Numbers, buckets: Numbers, user: int) -> int:
    place: int = buckets[user // ((1 << 62) // (len(buckets) >> 1))]
    while users[place, 0] < user:
        place += 1
    return place if users[place, 0] == user and place + 1 < len(users) else -1


@kernel
def _is_shown(hidden: Numbers, post: int) -> bool:
    return not len(hidden) or not hidden[post]


@kernel
def _occurrences(text: Numbers, phrase: Any) -> int:
    count = 0
    for start in range(len(text) - len(phrase) + 1 if len(phrase) else 0):
        same = 0
        while same < len(phrase) and text[start + same] == phrase[same]:
            same += 1
        count += same == len(phrase)
    return count


@kernel
def _shared_uses(tables: Sequence[ContactTable], other: int, own_tags: Ints) -> int:
    """For the tags that both have used, the uses of both. `own_tags` ascend, with repeats."""
    total, is_counted = 0, np.zeros(len(own_tags), np.bool_)
    for table in tables:
        place = _find(table.users, table.buckets, other)
        if place < 0:
            continue
        uses = table.uses[table.users[place, _USES] : table.users[place + 1, _USES]]
        theirs, mine, next_theirs = uses[:, 0], 0, 0
        # Each side leaps to the other's next tag, so the shorter one sets the cost.
        while mine < len(own_tags) and next_theirs < len(theirs):
            if own_tags[mine] < theirs[next_theirs]:
                mine = np.searchsorted(own_tags, theirs[next_theirs])
            elif own_tags[mine] > theirs[next_theirs]:
                next_theirs = np.searchsorted(theirs, own_tags[mine])
            else:
                own_end, end = (
                    np.searchsorted(own_tags, own_tags[mine], "right"),
                    np.searchsorted(theirs, own_tags[mine], "right"),
                )
                shown = end - next_theirs
                for use in range(next_theirs, end if len(table.hidden) else 0):
                    shown -= table.hidden[uses[use, 1]]
                if shown and not is_counted[mine]:
                    total, is_counted[mine] = total + own_end - mine, True
                total, mine, next_theirs = total + shown, own_end, end
    return total


@kernel
def _best_profile(tables: Sequence[ContactTable], user: int) -> tuple[int, int]:
    best, best_rank = (-1, -1), (-1, 0, 0)
    for number, table in enumerate(tables):
        place = _find(table.users, table.buckets, user)
        if place < 0:
            continue
        for profile in range(table.users[place + 1, _PROFILES] - 1, table.users[place, _PROFILES] - 1, -1):
            post = table.profiles[profile, _POST]
            if _is_shown(table.hidden, post):
                rank = (table.profiles[profile, _STANDING] + 0, table.posts[post, _TIME], table.posts[post, _ID])
                if rank > best_rank:
                    best, best_rank = (number, profile), rank
                break
    return best


@kernel
def _text(table: ContactTable, code: int) -> Numbers:
    return (
        table.text_bytes[table.text_offsets[code] : table.text_offsets[code + 1]] if code >= 0 else table.text_bytes[:0]
    )


@kernel
def _id_number(text: Numbers) -> int:
    number = 0
    for byte in text:
        if not 48 <= byte <= 57 or number > INT64_MAX // 10:
            return INT64_MAX
        number = number * 10 + byte - 48
    return number


@kernel
def _own_posts(tables: Sequence[ContactTable], user: int, popular: Ints, most: int) -> tuple[Ints, Ints, Ints] | None:
    """The user's contacts, beside each `table << 32 | post`, and the user's ascending tags. None if over `most`."""
    places, contact_count, use_count = np.empty(len(tables), np.int64), 0, 0
    for number, table in enumerate(tables):
        places[number] = place = _find(table.users, table.buckets, user)
        if place >= 0:
            contact_count += table.users[place + 1, _CONTACTS] - table.users[place, _CONTACTS]
            use_count += table.users[place + 1, _USES] - table.users[place, _USES]
    if contact_count + use_count // 16 > most:
        return None
    others, picks, tags = (
        np.empty(contact_count, np.int64),
        np.empty(contact_count, np.int64),
        np.empty(use_count, np.int64),
    )
    contact_count = use_count = 0
    for number, table in enumerate(tables):
        place = places[number]
        if place < 0:
            continue
        for other, post in table.contacts[table.users[place, _CONTACTS] : table.users[place + 1, _CONTACTS]]:
            if _is_shown(table.hidden, post):
                others[contact_count], picks[contact_count] = other, number << 32 | post
                contact_count += 1
        for tag, post in table.uses[table.users[place, _USES] : table.users[place + 1, _USES]]:
            if _is_shown(table.hidden, post) and popular[np.searchsorted(popular, tag)] != tag:
                tags[use_count] = tag
                use_count += 1
    return (
        others[:contact_count],
        picks[:contact_count],
        tags[:use_count][np.argsort(tags[:use_count], kind="mergesort")],
    )


@kernel
def score_contacts(
    tables: Sequence[ContactTable], user: int, kinds: int, phrase: Any, tag: int, popular: Ints, most: int
) -> tuple[Numbers, Numbers, Ints] | None:
    """The best first: their scores, their texts as lines with tabs between, and where each text starts.

    `popular` ascends, and ends with the largest number. None if the user has more than `most` posts with contacts.
    """
    own = _own_posts(tables, user, popular, most)
    if own is None:
        return None
    others, picks, own_tags = own
    order = np.argsort(others, kind="mergesort")
    found = [(0, 0, 0, 0, 0) for _ in range(0)]
    interactions, matches, latest, size = 0, 0, (-INT64_MAX, 0, -1), 0
    for step, contact in enumerate(order):
        table, post = tables[picks[contact] >> 32], picks[contact] & 0xFFFFFFFF
        interactions += 2 if table.posts[post, _KIND] == REPLY else 1
        if table.posts[post, _KIND] & kinds:
            matches += _occurrences(_text(table, table.posts[post, _TEXT]), phrase)
            for used in table.tags[table.posts[post, _TAGS] : table.posts[post + 1, _TAGS]]:
                matches += used == tag
            if (table.posts[post, _TIME], table.posts[post, _ID]) > latest[:2]:
                latest = (table.posts[post, _TIME], table.posts[post, _ID], picks[contact])
        if step + 1 < len(order) and others[order[step + 1]] == others[contact]:
            continue
        if latest[2] >= 0:
            shared = _shared_uses(tables, others[contact], own_tags) if others[contact] != user and len(own_tags) else 0
            score = np.log(1 + interactions) * (1 + np.log(max(1, shared - 9))) * (1 + np.log(matches + 1))
            number, profile = _best_profile(tables, others[contact])
            user_id = _id_number(_text(tables[number], tables[number].profiles[profile, _USER_ID]))
            heapq.heappush(found, (-int(score * 1e5 + 0.5), -user_id, number, profile, latest[2]))
        interactions, matches, latest = 0, 0, (-INT64_MAX, 0, -1)

    scores, starts = np.empty(len(found)), np.zeros(FIELDS * len(found) + 1, np.int64)
    texts = [tables[0].text_bytes for _ in range(0)]
    for place in range(len(scores)):
        negated, _, number, profile, pick = heapq.heappop(found)
        scores[place] = -negated / 1e5
        for code in tables[number].profiles[profile, _USER_ID:]:
            texts.append(_text(tables[number], code))
        texts.append(_text(tables[pick >> 32], tables[pick >> 32].posts[pick & 0xFFFFFFFF, _TEXT]))
    for place, text in enumerate(texts):
        starts[place + 1] = size = size + len(text) + 1
    lines = np.empty(size, np.uint8)
    for place, text in enumerate(texts):
        line = lines[starts[place] :]
        for offset, byte in enumerate(text):
            line[offset] = byte
        line[len(text)] = ord("\n") if place % FIELDS == FIELDS - 1 else ord("\t")
    return scores, lines, starts
