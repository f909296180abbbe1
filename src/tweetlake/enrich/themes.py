"""A topic model: non-negative matrix factorisation of TF-IDF, which suits short texts better than LDA."""

import warnings
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from tweetlake.enrich.word_counts import WordCounts, distinct_texts, sample_of
from tweetlake.errors import UsageError, require
from tweetlake.query.fetch import in_threads, scan
from tweetlake.query.selected import Selected
from tweetlake.ranking.word_lists import word_lists
from tweetlake.runtime.arrays import Numbers, gathered, to_arrow

_SAMPLE_POSTS = 200_000
_WORDS, _EXAMPLES = 10, 3
_COLUMNS = ["text", "lang"]


class Themes:
    def __init__(self, selected: Selected, count: int, seed: int) -> None:
        require("enrich", "sklearn")
        from sklearn.decomposition import NMF
        from sklearn.exceptions import ConvergenceWarning

        self._sample = distinct_texts(sample_of(selected, _SAMPLE_POSTS, seed, _COLUMNS))
        self._counts = WordCounts(
            self._sample, word_lists(selected.snapshot.folder, selected.snapshot.manifest).stop, 2
        )
        if min(len(self._sample), len(self._counts.vocabulary)) < count:
            raise UsageError(
                f"These posts have too few different texts and words for {count} themes. "
                f"Lower --count, or widen the query."
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = NMF(count, init="nndsvda", random_state=seed, max_iter=200, tol=1e-3).fit(
                self._counts(self._sample)
            )
        self._components = model.components_ / np.maximum(
            np.linalg.norm(model.components_, axis=1, keepdims=True), 1e-12
        )
        best = np.argsort(-self._components, axis=1, kind="stable")[:, :_WORDS]
        self._words = [
            self._counts.vocabulary.take(to_arrow(row[component[row] > 0])).to_pylist()
            for row, component in zip(best, self._components, strict=True)
        ]
        self._names: list[str] = []
        for words in self._words:
            # Two themes may start with the same words, and their clusters must not merge.
            longer = (" ".join(words[:length]) for length in range(2, _WORDS + 1))
            self._names.append(
                next((name for name in longer if name and name not in self._names), f"theme {len(self._names) + 1}")
            )

    def described(self, selected: Selected) -> pa.Table:
        sizes = np.zeros(len(self._names), np.int64)
        for weights in in_threads(self._weights, gathered(scan(selected, _COLUMNS), 1 << 16)):
            sizes += np.bincount(weights.argmax(axis=1)[weights.any(axis=1)], minlength=len(sizes))
        weights = self._weights(self._sample)
        weights[weights < weights.max(axis=1, keepdims=True)] = 0
        best = [
            self._sample.take((order := np.argsort(-of_theme, kind="stable")[:_EXAMPLES])[of_theme[order] > 0])
            for of_theme in weights.T
        ]
        examples = {
            name: pa.array([posts[column].to_pylist() for posts in best], pa.list_(pa.string()))
            for name, column in (("examples", "text"), ("example_ids", "id"))
        }
        table = pa.table({"theme": self._names, "words": self._words, "posts": sizes, **examples})
        return table.sort_by([("posts", "descending"), ("theme", "ascending")])

    def save(self, select: Callable[[], Selected]) -> None:
        from tweetlake.write.annotating import annotate_all, settings_hash

        annotate_all(select, "themes", settings_hash(self._words), _COLUMNS, self._columns_for)

    def _columns_for(self, posts: pa.Table) -> dict[str, pa.Array]:
        """Computes the theme columns for some posts. A post with none of the model's words gets nulls."""
        weights = self._weights(posts)
        is_known, count = weights.any(axis=1), len(self._names)
        shares = (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)).round(6)
        offsets, unknown, names = np.append(0, np.cumsum(is_known)) * count, pa.array(~is_known), pa.array(self._names)
        return {
            "themes": pa.ListArray.from_arrays(
                offsets, names.take(np.tile(np.arange(count), is_known.sum())), mask=unknown
            ),
            "theme_probabilities": pa.ListArray.from_arrays(offsets, shares[is_known].ravel(), mask=unknown),
            "cluster": names.take(pa.array(weights.argmax(axis=1), mask=~is_known)),
            "cluster_probability": pa.array(shares.max(axis=1), mask=~is_known),
        }

    def _weights(self, posts: pa.Table) -> Numbers:
        """Each post's weight for each theme, by non-negative least squares.

        scikit-learn's solver stops for a whole batch at once, so a post's weights would depend on its batch.
        """
        matches, overlaps = (
            np.ascontiguousarray((self._counts(posts) @ self._components.T).T),
            self._components @ self._components.T,
        )
        np.fill_diagonal(overlaps, 0)
        weights = np.zeros_like(matches)
        for _ in range(8):
            for theme in range(len(weights)):
                weights[theme] = np.maximum(matches[theme] - overlaps[theme] @ weights, 0)
        by_post: Numbers = weights.T.round(12)
        return by_post
