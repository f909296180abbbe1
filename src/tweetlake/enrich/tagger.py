"""The built-in tagger of names: a linear-chain CRF over hashed features, for English."""

import re
from collections.abc import Mapping
from importlib.resources import files

import numpy as np

from tweetlake.enrich.tagger_features import FEATURE_BITS, features
from tweetlake.enrich.tokens import Tokens
from tweetlake.runtime.arrays import Ints, Numbers
from tweetlake.runtime.kernels import kernel

NAME_COLUMNS = ("people", "organizations", "locations")
# 0 is outside a name. Then, for each column, the first token of a name and a later one.
TAGS = 1 + 2 * len(NAME_COLUMNS)
WEIGHTS = "tagger.npz"
# The corpora count these into a name only now and then, which would make two people of one.
_TITLE = re.compile(
    r"(?i)^\s*(?:(?:president|senator|governor|mayor|prime minister|mr|mrs|ms|dr|sen|gov|rep)\.?\s+)+(?=\w)"
)
Names = list[list[list[str]]]


class Tagger:
    languages: frozenset[str] | None = frozenset({"en"})

    def __init__(self, model: Mapping[str, Numbers] | None = None) -> None:
        if model is None:
            with files("tweetlake.enrich").joinpath(WEIGHTS).open("rb") as file:
                model = dict(np.load(file, allow_pickle=False))
        self._model = model
        self._rows = np.zeros(1 << FEATURE_BITS, np.int32)
        self._rows[model["features"]] = np.arange(1, len(model["features"]) + 1)
        self._weights = np.vstack([np.zeros(TAGS), model["weights"]]).astype(np.float32)
        self._by_vector = model["vectors"].astype(np.float32) @ model["vector_weights"]

    def __call__(self, tokens: Tokens) -> Names:
        """For each kind of name and each text, the distinct names as they are written."""
        hashed, vector_rows = features(tokens, self._model)
        scores = self._by_vector[vector_rows] + self._model["bias"]
        tags = _best_tags(self._rows.take(hashed), self._weights, scores, self._model["transitions"], tokens.starts)
        names: Names = [[[] for _ in tokens.starts[1:]] for _ in NAME_COLUMNS]
        firsts = np.flatnonzero(tags % 2)
        ends = np.flatnonzero(np.append((tags % 2 == 1) | (tags == 0), True))
        found = zip(
            firsts.tolist(),
            ends[ends.searchsorted(firsts, "right")].tolist(),
            tokens.owners[firsts].tolist(),
            strict=True,
        )
        for first, end, text in found:
            written = "".join(tokens.pieces[first:end])
            add_name(names[tags[first] // 2][text], _TITLE.sub("", written) if tags[first] == 1 else written)
        return names


def add_name(names: list[str], written: str) -> None:
    """Adds a name to the list, unless it is a handle, cashtag or link: those have separate columns."""
    name = written.strip().lstrip("#").strip()
    if any(map(str.isalpha, name)) and name[0] not in "@$" and "://" not in name and name not in names:
        names.append(name)


@kernel
def _best_tags(rows: Numbers, weights: Numbers, scores: Numbers, transitions: Numbers, starts: Ints) -> Ints:
    for token in range(len(rows)):
        for row in rows[token]:
            for tag in range(TAGS):
                scores[token, tag] += weights[row, tag]
    tags, before = np.zeros(len(rows), np.int64), np.zeros((len(rows), TAGS), np.int8)
    for text in range(len(starts) - 1):
        first, end = starts[text], starts[text + 1]
        if first == end:
            continue
        # No text starts in the middle of a name.
        scores[first, 2::2] = -1e9
        for token in range(first + 1, end):
            for tag in range(TAGS):
                best = -np.inf
                for previous in range(TAGS):
                    if scores[token - 1, previous] + transitions[previous, tag] > best:
                        best, before[token, tag] = scores[token - 1, previous] + transitions[previous, tag], previous
                scores[token, tag] += best
        tags[end - 1] = scores[end - 1].argmax()
        for token in range(end - 1, first, -1):
            tags[token - 1] = before[token, tags[token]]
    return tags
