"""A post's words that are not stop words, and its impact: their number times its reach."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.ranking.word_lists import StopWords
from tweetlake.runtime.arrays import Ints, Numbers, to_ints, whole
from tweetlake.text.topic_words import topic_words

_REACH = ("likes", "retweets", "followers")
IMPACT_COLUMNS = ("text", "lang", *_REACH)
# How many posts to split into words at once.
WORDED_POSTS = 1 << 16
# Far above any real count, and low enough that no product overflows.
_MAX_COUNT = 1 << 38


class Worded(NamedTuple):
    vocabulary: pa.Array
    # The words that are not stop words, post after post, and how many each post has.
    codes: Numbers
    effective: Ints
    # With stop words.
    all_words: Ints
    impacts: Ints


def worded(posts: pa.Table, stop: StopWords) -> Worded:
    lists = topic_words(whole(posts["text"]))
    distinct = lists.values.dictionary.dictionary_encode()
    codes = distinct.indices.to_numpy()[lists.values.indices.to_numpy()]
    all_words = np.diff(to_ints(lists.offsets))
    owners = np.repeat(np.arange(len(posts)), all_words)
    kept = np.flatnonzero(~stop.among(distinct.dictionary, codes, whole(posts["lang"]), owners))
    effective = np.bincount(owners[kept], minlength=len(posts))
    counts = np.stack([to_ints(posts[name]) for name in _REACH])
    # A source without counts would have no topics at all, so each of its posts reaches one reader.
    reach = np.where((counts < 0).all(axis=0), 1, counts.clip(0, _MAX_COUNT).sum(axis=0))
    return Worded(distinct.dictionary, codes[kept], effective, all_words, effective * reach)
