"""Posts as rows of a sparse matrix over a fixed vocabulary, for scikit-learn."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.graph.post_edges import keys_by_post
from tweetlake.query.fetch import annotations_for, fetch_annotated
from tweetlake.query.selected import Selected
from tweetlake.ranking.word_lists import StopWords
from tweetlake.runtime.arrays import LOW_HALF, Ints, join, to_arrow, to_ints, unique, whole
from tweetlake.text.topic_words import topic_words

_MOST_TERMS = 50_000


def without_handles(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Removes handles, and links that have no scheme. A retweet then has the words of its original."""
    return whole(
        pc.replace_substring_regex(texts, r"^RT @[\w.@-]+:? ?|@\w[\w.@-]*|(?:https?://)?[\w.-]+\.[a-z]{2,}/\S*", "")
    )


class WordCounts:
    """TF-IDF over the topic words of some posts. With `pairs`, neighbouring words count as terms too."""

    def __init__(self, posts: pa.Table, stop: StopWords | None, least_posts: int, pairs: bool = False) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        self._stop, self._has_pairs = stop, pairs
        owners, terms = self._terms(posts)
        encoded = terms.dictionary_encode()
        holders = np.bincount(unique(owners << 32 | to_ints(encoded.indices)) & LOW_HALF, minlength=1)
        kept = np.argsort(-holders, kind="stable")[: min(_MOST_TERMS, int((holders >= least_posts).sum()))]
        self.vocabulary = encoded.dictionary.take(to_arrow(kept))
        self._weighting = TfidfTransformer(sublinear_tf=True).fit(self._counts(posts)) if len(kept) else None

    def __call__(self, posts: pa.Table) -> Any:
        assert self._weighting
        return self._weighting.transform(self._counts(posts))

    def _counts(self, posts: pa.Table) -> Any:
        from scipy.sparse import csr_matrix

        owners, terms = self._terms(posts)
        known = (codes := to_ints(pc.index_in(terms, self.vocabulary))) >= 0
        return csr_matrix((np.ones(known.sum()), (owners[known], codes[known])), (len(posts), len(self.vocabulary)))

    def _terms(self, posts: pa.Table) -> tuple[Ints, pa.Array]:
        lists = topic_words(without_handles(posts["text"]))
        vocabulary = pc.utf8_trim(lists.values.dictionary, "'-")
        codes, owners = to_ints(lists.values.indices), np.repeat(np.arange(len(posts)), np.diff(to_ints(lists.offsets)))
        if self._stop:
            kept = (
                ~self._stop.among(vocabulary, codes, whole(posts["lang"]), owners, widely=True)
                & (to_ints(pc.utf8_length(vocabulary)) > 1)[codes]
            )
            codes, owners = codes[kept], owners[kept]
        words = vocabulary.take(to_arrow(codes))
        if not self._has_pairs:
            return owners, words
        firsts = np.flatnonzero(owners[1:] == owners[:-1])
        pairs = pc.binary_join_element_wise(words.take(to_arrow(firsts)), words.take(to_arrow(firsts + 1)), " ")
        return join([owners, owners[firsts]]), pa.concat_arrays([words, pairs])


def sample_of(selected: Selected, most: int, seed: int, columns: list[str]) -> pa.Table:
    """Draws a seeded sample in the order of ids, so that it does not depend on how the lake's files lie."""
    by_file = [(file, rows.array()) for file, rows in selected.by_file()]
    file_of = np.repeat(np.arange(len(by_file)), [len(rows) for _, rows in by_file])
    order = np.arange(selected.size)
    if len(order) > most:
        order = np.argsort(keys_by_post(selected, "id")[2], kind="stable")
        order = order[np.random.default_rng(seed).choice(len(order), most, replace=False)]
    rows = join([rows for _, rows in by_file])
    posts = fetch_annotated(
        annotations_for(selected), [file for file, _ in by_file], file_of[order], rows[order], ["id", *columns]
    )
    return posts.sort_by("id")


def distinct_texts(posts: pa.Table) -> pa.Table:
    """The first post of each wording, so that a text that is often repeated weighs no more than another."""
    plain = pc.replace_substring_regex(without_handles(posts["text"]), r"https?://\S+|\s", "")
    return posts.take(np.unique(to_ints(plain.dictionary_encode().indices), return_index=True)[1])
