"""The users who are most like one: those it has replied to or retweeted, or the other way round."""

from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from tweetlake.errors import check_account_id
from tweetlake.index.encoding import encode, unite
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.model.post import FROM_API
from tweetlake.query import values
from tweetlake.query.concealment import Concealment
from tweetlake.query.fetch import scan, schema_of
from tweetlake.query.matchers import AllOf, AnyOf, During, HasKey, Listed
from tweetlake.query.plan import having
from tweetlake.query.selected import Selected
from tweetlake.ranking.contact_loops import FIELDS, score_contacts
from tweetlake.ranking.contact_table import (
    CONTACT_COLUMNS,
    LANGUAGES,
    REPLY,
    RETWEET,
    ContactTable,
    contact_table,
)
from tweetlake.ranking.shards import Cover
from tweetlake.ranking.word_lists import WordLists, word_lists
from tweetlake.runtime.arrays import INT64_MAX, NO_INTS, Ints, Numbers, tally
from tweetlake.runtime.kernels import hash_of, kernel_list
from tweetlake.text.fold import fold

TYPES = {"reply": REPLY, "retweet": RETWEET, "both": REPLY | RETWEET}
_ROLES = ("author_id", "retweet_of_author_id", "reply_to_author_id")


class Contacts:
    def __init__(self, tables: Iterable[ContactTable], lists: WordLists) -> None:
        self._tables = kernel_list(list(tables) or [contact_table([schema_of(CONTACT_COLUMNS).empty_table()])])
        self._popular = np.sort([*(hash_of(tag.encode()) for tag in lists.words("popular")), INT64_MAX])

    @classmethod
    def prepared(cls, cover: Cover, left_out: dict[Any, Any], lists: WordLists) -> "Contacts":
        return cls((shard.table(ContactTable, left_out[shard]) for shard in cover.shards), lists)

    def scored(
        self, user_id: str, kind: str, phrase: str, hashtag: str, most: int = INT64_MAX
    ) -> tuple[Numbers, Numbers, Ints] | None:
        tag = hash_of(fold(hashtag).removeprefix("#").encode())
        return score_contacts(
            self._tables, hash_of(user_id.encode()), TYPES[kind], phrase.encode(), tag, self._popular, most
        )


def similar(selected: Selected, user_id: str, kind: str, phrase: str, hashtag: str) -> pa.Table:
    check_account_id(user_id)
    selected = Concealment(selected).without_concealed_quotes()
    folder, manifest = selected.snapshot.folder, selected.snapshot.manifest
    lists = word_lists(folder, manifest)
    if (cover := Cover(folder.shards, manifest, lists.stop)).missing:
        batches = [schema_of(CONTACT_COLUMNS).empty_table()]
        posts = scan(_posts_that_matter(selected, user_id), CONTACT_COLUMNS)
        contacts = Contacts([contact_table(chain(batches, posts))], lists)
    else:
        contacts = Contacts.prepared(cover, cover.left_out(selected), lists)
    result = contacts.scored(user_id, kind, phrase, hashtag)
    assert result is not None
    scores, lines, starts = result
    texts = [lines[start : stop - 1].tobytes().decode() or None for start, stop in pairwise(starts.tolist())]
    ids, handles, descriptions, posts = (pa.array(texts[field::FIELDS], pa.string()) for field in range(FIELDS))
    return pa.table({"author_id": ids, "author": handles, "score": scores, "text": posts, "description": descriptions})


def _posts_that_matter(selected: Selected, user_id: str) -> Selected:
    """Narrows to the user's posts and contacts, the posts by those contacts, and the latest retweets of each."""
    for role in _ROLES:
        selected.snapshot.indexes.named(role)
    counting = selected.narrowed(
        AllOf(
            [
                During(-INT64_MAX, INT64_MAX),
                having("has:hashtags"),
                HasKey("lang", values.any_of([values.exactly(lang) for lang in LANGUAGES])),
                HasKey("author_id", lambda keys: range(len(keys))),
            ]
        )
    )
    involved = AnyOf([HasKey(role, values.among(encode(pa.array([user_id]), "id")[0])) for role in _ROLES])
    met = [
        file[role].keys.subset(tally(file[role].codes_of(rows.array())[1], len(file[role].keys))[0])
        for file, rows in counting.narrowed(involved).by_file()
        for role in _ROLES
    ]
    contacts = values.among(unite(met or [Keys.of()])[0])
    retweets = dict(counting.narrowed(HasKey("retweet_of_author_id", contacts)).by_file())

    def latest_retweets(file: IndexFile) -> Ints:
        rows = retweets[file].array()[::-1] if file in retweets else NO_INTS
        shows = (file.numbers("fullness", rows) >= FROM_API) * 2 + (file["retweets_of"].code_of(rows) >= 0)
        return np.sort(rows[np.unique(file["retweet_of_author_id"].code_of(rows) * 4 + shows, return_index=True)[1]])

    return counting.narrowed(AnyOf([involved, HasKey("author_id", contacts), Listed(latest_retweets)]))
