"""Trains the tagger on the Broad Twitter Corpus and WNUT-17's training set, and writes its weights into the package.

Only their development sets guide its settings. Tweebank is non-commercial, and is never read here.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycrfsuite

from training import corpora
from training.lexicon import VECTOR_SCALE, lexicon
from tweetlake.enrich import tagger
from tweetlake.enrich.tagger import TAGS, Tagger
from tweetlake.enrich.tagger_features import features
from tweetlake.enrich.tokens import Tokens, tokenize

SETTINGS = {"c1": 0.05, "c2": 1.5, "max_iterations": 100, "feature.possible_transitions": True}
# Vectors are short compared with a feature's 1, and would otherwise be regularised away.
VECTOR_GAIN = 3 / VECTOR_SCALE


def tags_of(tokens: Tokens, posts: list[corpora.Labelled]) -> np.ndarray:
    tags = np.zeros(len(tokens.pieces), int)
    for post, first, end in zip(posts, tokens.starts, tokens.starts[1:], strict=False):
        ends = np.cumsum([len(piece) for piece in tokens.pieces[first:end]])
        for start, stop, kind in post.spans:
            inside = first + np.arange(ends.searchsorted(start, "right"), ends.searchsorted(stop) + 1)
            tags[inside], tags[inside[:1]] = 2 * kind + 2, 2 * kind + 1
    return tags


def train(posts: list[corpora.Labelled], known: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    tokens = tokenize([post.text for post in posts])
    (hashed, vector_rows), tags = features(tokens, known), tags_of(tokens, posts)
    vectors = [
        {f"v{n}": value * VECTOR_GAIN for n, value in enumerate(row) if value} for row in known["vectors"].tolist()
    ]
    trainer = pycrfsuite.Trainer("lbfgs", SETTINGS, verbose=False)
    for first, end in zip(tokens.starts, tokens.starts[1:], strict=False):
        items = [dict.fromkeys(map(str, hashed[n].tolist()), 1.0) | vectors[vector_rows[n]] for n in range(first, end)]
        trainer.append(items, list(map(str, tags[first:end])))
    with TemporaryDirectory() as folder:
        trainer.train(path := f"{folder}/model")
        (trained := pycrfsuite.Tagger()).open(path)
        info = trained.info()
    numbers = sorted({int(name) for name, _ in info.state_features if name[0] != "v"})
    rows = {str(number): row for row, number in enumerate(numbers)}
    weights, vector_weights = (
        np.zeros((len(rows), TAGS), np.float16),
        np.zeros((known["vectors"].shape[1], TAGS), np.float32),
    )
    for (name, tag), weight in info.state_features.items():
        if name[0] == "v":
            vector_weights[int(name[1:]), int(tag)] = weight * VECTOR_GAIN
        else:
            weights[rows[name], int(tag)] = weight
    transitions = np.array(
        [[info.transitions.get((str(a), str(b)), 0) for b in range(TAGS)] for a in range(TAGS)], np.float32
    )
    for later in range(2, TAGS, 2):
        transitions[[tag for tag in range(TAGS) if tag not in (later - 1, later)], later] = -1e9
    return known | {
        "features": np.array(numbers, np.int32),
        "weights": weights,
        "vector_weights": vector_weights,
        "transitions": transitions,
    }


def with_best_bias(model: dict[str, np.ndarray], held_out: list[list[corpora.Labelled]]) -> dict[str, np.ndarray]:
    """Picks the cost for leaving a token out of a name that scores best on the held-out posts.

    Without one, a CRF finds too few names in posts unlike those that it has seen.
    """
    models = [
        model | {"bias": np.eye(TAGS, dtype=np.float32)[0] * np.float32(-cost)} for cost in np.arange(0, 2.1, 0.25)
    ]
    tokens = [tokenize([post.text for post in posts]) for posts in held_out]
    f1 = [
        [corpora.scores(posts, Tagger(model)(tokenized))[2] for posts, tokenized in zip(held_out, tokens, strict=True)]
        for model in models
    ]
    best = int(np.argmax(np.sum(f1, axis=1)))
    print(f"cost {-models[best]['bias'][0]}: F1 on the development parts {np.round(f1[best], 3)}")
    return models[best]


if __name__ == "__main__":
    training, development = corpora.broad_twitter()
    model = train(training + corpora.read("wnut17/wnut17train.conll"), lexicon())
    model = with_best_bias(model, [development, corpora.read("wnut17/emerging.dev.conll")])
    np.savez_compressed(Path(tagger.__file__).with_name(tagger.WEIGHTS), **model)
