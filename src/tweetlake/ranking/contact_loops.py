"""The compiled loops that score a user's contacts."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from tweetlake.ranking.contact_table import REPLY, ContactTable
from tweetlake.runtime.arrays import INT64_MAX, Ints, Numbers
from tweetlake.runtime.kernels import kernel

# The columns of `ContactTable.users`, `posts` and `profiles`.
_CONTACTS, _USES, _PROFILES = 1, 2, 3
_TIME, _ID, _KIND, _TEXT, _TAGS = range(5)
_POST, _STANDING, _USER_ID = range(3)
# A result has four texts: id, handle, description and post.
FIELDS = 4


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
def _places(tables: Sequence[ContactTable], users: Ints) -> Ints:
    """Each user's place in each table, or -1."""
    places = np.empty((len(tables), len(users)), np.int64)
    for number, table in enumerate(tables):
        known, buckets = table.users, table.buckets
        shift = 63 - int(np.log2(len(buckets)) + 0.5)
        # A separate loop lets the processor wait for all these reads at once.
        for asked, user in enumerate(users):
            places[number, asked] = buckets[user >> shift]
        for asked, user in enumerate(users):
            place = places[number, asked]
            while known[place, 0] < user:
                place += 1
            places[number, asked] = place if known[place, 0] == user and place + 1 < len(known) else -1
    return places


@kernel
def _shared_uses(tables: Sequence[ContactTable], places: Ints, user_tags: Ints) -> Ints:
    """Counts, for each user in `places`, the uses by both users of the tags that they share with `user_tags`."""
    last_slot = (4 << int(np.log2(len(user_tags) + 1))) - 1
    tags, user_uses = np.zeros(last_slot + 1, np.int64), np.zeros(last_slot + 1, np.int64)
    slots = [0 for _ in range(0)]
    for tag in user_tags:
        slot = _slot_of(tags, tag)
        if not tags[slot]:
            slots.append(slot)
        tags[slot] = tag
        user_uses[slot] += 1
    totals, counted_for = np.zeros(places.shape[1], np.int64), np.full(last_slot + 1, -1)
    arrays = [(table.users, table.uses, table.hidden) for table in tables]
    for other in range(len(totals) if len(slots) else 0):
        for number in range(len(arrays)):
            place = places[number, other]
            if place < 0:
                continue
            users, uses, hidden = arrays[number]
            first, end = users[place, _USES], users[place + 1, _USES]
            # A long list of uses is searched for each tag, and a short one is read through.
            searches = len(slots) if end - first > 16 * len(slots) else 0
            for search in range(max(searches, 1)):
                start, stop = first, end
                if searches:
                    start = first + np.searchsorted(uses[first:end, 0], tags[slots[search]])
                    stop = start + np.searchsorted(uses[start:end, 0], tags[slots[search]], "right")
                for use in range(start, stop):
                    slot = _slot_of(tags, uses[use, 0])
                    if tags[slot] and (not len(hidden) or not hidden[uses[use, 1]]):
                        totals[other] += 1 + user_uses[slot] * (counted_for[slot] != other)
                        counted_for[slot] = other
    return totals


@kernel
def _slot_of(tags: Ints, tag: int) -> int:
    slot = tag & (len(tags) - 1)
    while tags[slot] != 0 and tags[slot] != tag:
        slot = (slot + 1) & (len(tags) - 1)
    return slot


@kernel
def _best_profiles(tables: Sequence[ContactTable], places: Ints) -> Ints:
    """Finds the best profile of each user in `places`: its rank, then its table and number."""
    best = np.full((places.shape[1], 5), -1)
    for number, table in enumerate(tables):
        users, profiles, posts, hidden = table.users, table.profiles, table.posts, table.hidden
        for other, place in enumerate(places[number]):
            if place < 0:
                continue
            for profile in range(users[place + 1, _PROFILES] - 1, users[place, _PROFILES] - 1, -1):
                post = profiles[profile, _POST]
                if not len(hidden) or not hidden[post]:
                    rank = (profiles[profile, _STANDING] + 0, posts[post, _TIME], posts[post, _ID])
                    if rank > (best[other, 0], best[other, 1], best[other, 2]):
                        best[other] = (*rank, number, profile)
                    break
    return best


@kernel
def _text(offsets: Numbers, data: Numbers, code: int) -> Numbers:
    return data[offsets[code] : offsets[code + 1]] if code >= 0 else data[:0]


@kernel
def _id_number(text: Numbers) -> int:
    number = 0
    for byte in text:
        if not 48 <= byte <= 57 or number > INT64_MAX // 10:
            return INT64_MAX
        number = number * 10 + byte - 48
    return number


@kernel
def _contacts_and_tags(
    tables: Sequence[ContactTable], user: int, popular: Ints, most: int
) -> tuple[Ints, Ints, Ints] | None:
    """Returns a user's contacts, the `table << 32

    post` of each, and the user's tags. None if over `most`.
    """
    places, contact_count, use_count = _places(tables, np.full(1, user))[:, 0], 0, 0
    for number, table in enumerate(tables):
        place = places[number]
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
        tags[:use_count],
    )


@kernel
def _pairs(tables: Sequence[ContactTable], others: Ints, picks: Ints, kinds: int, phrase: Any, tag: int) -> Ints:
    """For each contact with a post of these kinds: the contact, interactions, matches and the latest such post."""
    facts = np.empty((len(picks), 4), np.int64)
    start = 0
    for number, table in enumerate(tables):
        posts, tags = table.posts, table.tags
        while start < len(picks) and picks[start] >> 32 == number:
            post, matches = picks[start] & 0xFFFFFFFF, 0
            if posts[post, _KIND] & kinds:
                matches = _occurrences(_text(table.text_offsets, table.text_bytes, posts[post, _TEXT]), phrase)
                for use in range(posts[post, _TAGS], posts[post + 1, _TAGS]):
                    matches += tags[use] == tag
            facts[start] = (posts[post, _KIND], matches, posts[post, _TIME], posts[post, _ID])
            start += 1
    order, pairs, count = np.argsort(others, kind="mergesort"), np.empty((4, len(picks)), np.int64), 0
    interactions, matches, latest = 0, 0, (-INT64_MAX, 0, -1)
    for step, contact in enumerate(order):
        interactions += 2 if facts[contact, 0] == REPLY else 1
        matches += facts[contact, 1]
        if facts[contact, 0] & kinds and (facts[contact, 2], facts[contact, 3]) > latest[:2]:
            latest = (facts[contact, 2], facts[contact, 3], picks[contact])
        if step + 1 == len(order) or others[order[step + 1]] != others[contact]:
            pairs[:, count] = (others[contact], interactions, matches, latest[2])
            count += latest[2] >= 0
            interactions, matches, latest = 0, 0, (-INT64_MAX, 0, -1)
    return pairs[:, :count]


@kernel
def score_contacts(
    tables: Sequence[ContactTable], user: int, kinds: int, phrase: Any, tag: int, popular: Ints, most: int
) -> tuple[Numbers, Numbers, Ints] | None:
    """Scores a user's contacts, the best first. None if the user has more than `most` posts with contacts.

    Returns their scores, their texts as lines with tabs between, and where each text starts. `popular` ascends, and
    ends with the largest number.
    """
    of_user = _contacts_and_tags(tables, user, popular, most)
    if of_user is None:
        return None
    others, picks, user_tags = of_user
    pairs = _pairs(tables, others, picks, kinds, phrase, tag)
    count = pairs.shape[1]
    if not count:
        return np.empty(0), np.empty(0, np.uint8), np.zeros(1, np.int64)
    places = _places(tables, pairs[0].copy())
    shared, profiles = _shared_uses(tables, places, user_tags), _best_profiles(tables, places)
    arrays = [(table.text_offsets, table.text_bytes, table.profiles, table.posts) for table in tables]
    found = [(0, 0, 0) for _ in range(0)]
    for other in range(count):
        hashtags = 1 + np.log(max(1, shared[other] - 9)) if pairs[0, other] != user else 1.0
        score = np.log(1 + pairs[1, other]) * hashtags * (1 + np.log(pairs[2, other] + 1))
        offsets, data, known, _ = arrays[profiles[other, 3]]
        number = _id_number(_text(offsets, data, known[profiles[other, 4], _USER_ID]))
        heapq.heappush(found, (-int(score * 1e5 + 0.5), -number, other))

    scores, starts = np.empty(count), np.zeros(FIELDS * count + 1, np.int64)
    texts = [arrays[0][1] for _ in range(0)]
    for place in range(count):
        negated, _, other = heapq.heappop(found)
        scores[place] = -negated / 1e5
        offsets, data, known, _ = arrays[profiles[other, 3]]
        for field in range(FIELDS - 1):
            texts.append(_text(offsets, data, known[profiles[other, 4], _USER_ID + field]))
        offsets, data, _, posts = arrays[pairs[3, other] >> 32]
        texts.append(_text(offsets, data, posts[pairs[3, other] & 0xFFFFFFFF, _TEXT]))
    for place, text in enumerate(texts):
        starts[place + 1] = starts[place] + len(text) + 1
    lines = np.empty(starts[-1], np.uint8)
    for place, text in enumerate(texts):
        line = lines[starts[place] :]
        for offset in range(len(text)):
            line[offset] = text[offset]
        line[len(text)] = 10 if place % FIELDS == FIELDS - 1 else 9
    return scores, lines, starts
