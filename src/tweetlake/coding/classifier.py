"""Learning labels from the posts that have one: logistic regression on words and pairs of words."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.enrich.word_counts import WordCounts, distinct_texts, sample_of
from tweetlake.errors import UsageError, require
from tweetlake.index.encoding import fold_all
from tweetlake.query.fetch import in_threads, scan
from tweetlake.query.matchers import HasKey, Without
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import Numbers, gathered, to_ints, whole

_MOST_POSTS = 200_000
_FOLDS = 5


class _Model:
    def __init__(self, posts: pa.Table, classes: Numbers) -> None:
        from sklearn.linear_model import LogisticRegression

        self._counts = WordCounts(posts, None, 1 if len(posts) < 5000 else 2, pairs=True)
        if not len(self._counts.vocabulary):
            raise UsageError("The labelled posts have no words to learn from.")
        self._model = LogisticRegression(C=10, class_weight="balanced", max_iter=1000).fit(self._counts(posts), classes)

    def __call__(self, posts: pa.Table) -> Numbers:
        probabilities: Numbers = self._model.predict_proba(self._counts(posts))
        return probabilities


class Classifier:
    """Predicts labels from the labelled posts of a selection, each of which counts under its first label.

    Each text counts once, so no retweet is tested on what its original taught.
    """

    def __init__(self, selected: Selected, seed: int) -> None:
        require("enrich", "sklearn")
        self._seed = seed
        self._is_labelled = HasKey(
            selected.snapshot.indexes.at(selected.as_of).named("label").name, lambda keys: range(len(keys))
        )
        self._posts = distinct_texts(
            sample_of(selected.narrowed(self._is_labelled), _MOST_POSTS, seed, ["text", "labels"])
        )
        written = whole(pc.list_element(self._posts["labels"], 0))
        self._classes = to_ints(fold_all(written).dictionary_encode().indices)
        _, firsts, self._sizes = np.unique(self._classes, return_index=True, return_counts=True)
        self._labels = written.take(firsts)
        if len(self._sizes) < 2:
            raise UsageError(
                "Learning needs selected posts with at least two different labels. Add them with `tweetlake label`."
            )
        if self._sizes.min() < 2:
            raise UsageError(
                f"Only one text has the label '{self._labels[self._sizes.argmin()]}'. "
                f"Label more, or leave it out of the query."
            )
        self._model = _Model(self._posts, self._classes)

    def described(self, selected: Selected) -> pa.Table:
        from sklearn.metrics import precision_recall_fscore_support
        from sklearn.model_selection import StratifiedKFold

        guessed = np.empty(len(self._classes), np.int64)
        folds = StratifiedKFold(min(_FOLDS, self._sizes.min()), shuffle=True, random_state=self._seed)
        for taught, tested in folds.split(self._classes, self._classes):
            guessed[tested] = _Model(self._posts.take(taught), self._classes[taught])(self._posts.take(tested)).argmax(
                axis=1
            )
        precision, recall, _, _ = precision_recall_fscore_support(self._classes, guessed, zero_division=np.nan)
        predicted = np.zeros(len(self._sizes), np.int64)
        for probabilities in in_threads(
            self._model, gathered(scan(selected.narrowed(Without(self._is_labelled)), ["text"]), 1 << 16)
        ):
            predicted += np.bincount(probabilities.argmax(axis=1), minlength=len(predicted))
        columns = {
            "labelled": self._sizes,
            "precision": pa.array(precision, mask=np.isnan(precision)),
            "recall": recall,
        }
        return pa.table({"label": self._labels, **columns, "predicted": predicted}).sort_by("label")

    def save(self, select: Callable[[], Selected]) -> None:
        from tweetlake.write.annotating import annotate_all, settings_hash

        settings = settings_hash(self._seed, self._posts["id"].to_pylist(), self._classes.tolist())
        annotate_all(select, "classify", settings, ["text", "labels"], self._columns_for)

    def _columns_for(self, posts: pa.Table) -> dict[str, pa.Array]:
        probabilities = self._model(posts)
        is_labelled = to_ints(pc.list_value_length(posts["labels"]), 0) > 0
        return {
            "predicted_label": self._labels.take(pa.array(probabilities.argmax(axis=1), mask=is_labelled)),
            "predicted_probability": pa.array(probabilities.max(axis=1).round(6), mask=is_labelled),
        }
