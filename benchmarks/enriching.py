"""`enrich` against spaCy, and the accuracy of its steps. Both need the real data."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np

from benchmarks.inputs import DATA, WORK
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, run_command
from training import corpora
from tweetlake import Lake
from tweetlake.enrich.clean import Cleaner
from tweetlake.enrich.languages import detected
from tweetlake.enrich.tagger import Tagger
from tweetlake.enrich.tokens import tokenize
from tweetlake.ranking.word_lists import StopWords
from tweetlake.text.languages import language_of


def stocknet() -> Path:
    if not (lake := WORK / "lake-stocknet").exists():
        run_command(TWEETLAKE, "load", "stocknet", *DATA.glob("twitter-v1/stocknet-*"), "--lake", lake)
    return lake


def speed() -> None:
    heading("enrich with every default step, whole command")
    if not DATA:
        return figure("skipped", "set TWEETLAKE_DATA")
    runs = []
    for _ in range(3):
        shutil.rmtree(copy := WORK / "lake-enriched", ignore_errors=True)
        runs.append(run_command(TWEETLAKE, "enrich", "--lake", shutil.copytree(stocknet(), copy), watch_memory=True))
    ours, texts = sorted(runs)[1], Lake(stocknet()).select().search(columns="text")["text"].to_pylist()
    figure(
        f"tweetlake, {len(texts):,} posts",
        f"{len(texts) / ours.seconds:,.0f} a second ({ours.seconds:.1f} s, {ours.peak_bytes / 2**30:.2f} GiB)",
    )
    if not (python := os.environ.get("SPACY_PYTHON")):
        return figure("spaCy skipped", "set SPACY_PYTHON to a Python that has en_core_web_sm")
    (path := WORK / "texts.json").write_text(json.dumps(texts))
    single = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    peer = float(subprocess.check_output([python, Path(__file__).with_name("peer_spacy.py"), path], env=single))
    figure("spaCy, without its start", f"{len(texts) / peer:,.0f} a second ({peer:.0f} s)")
    return goal("times faster", peer / ours.seconds, 20)


def accuracy() -> None:
    heading("The accuracy of enrich")
    if not DATA:
        return figure("skipped", "set TWEETLAKE_DATA")
    tagger = Tagger()
    tweebank = corpora.read("tweebank-ner/train.bio") + corpora.read("tweebank-ner/dev.bio")
    sets = {"Tweebank-NER, train and dev": tweebank, "WNUT-17 dev": corpora.read("wnut17/emerging.dev.conll")}
    for name, posts in (sets | {"Broad Twitter Corpus dev": corpora.broad_twitter()[1]}).items():
        tagger(tokenize(["Warm up"]))
        started = time.perf_counter()
        found = tagger(tokenize([post.text for post in posts]))
        rate = len(posts) / (time.perf_counter() - started)
        figure(
            f"names, {name}",
            "precision {:.2f}, recall {:.2f}, F1 {:.3f}".format(*corpora.scores(posts, found))
            + f"; {rate:,.0f} a second",
        )

    rows = [
        line.split("\t") for path in DATA.glob("ner/tweebank-v2/*.conllu") for line in path.read_text().splitlines()
    ]
    words = [(row[1], row[2].lower()) for row in rows if len(row) > 3 and row[1].isalpha()]
    texts = [word for word, _ in words]
    lemmas = Cleaner(StopWords({"en": []}), [], False)(texts, tokenize(texts), "en")["lemmas"].to_pylist()
    figure(
        f"lemmas that agree with Tweebank's, of {len(words):,}",
        f"{np.mean([guess == [lemma] for guess, (_, lemma) in zip(lemmas, words, strict=True)]):.1%}",
    )

    mixed = Lake(WORK / "lake-languages")
    if not mixed.exists():
        sources = [DATA / name for name in ("twitter-v2", "bluesky", "mastodon")]
        subprocess.run([TWEETLAKE, "load", "mixed", *sources, "--lake", mixed.path], capture_output=True, check=False)
    for name, lake in {"StockNet": Lake(stocknet()), "Twitter v2, Bluesky and Mastodon samples": mixed}.items():
        posts = lake.select("lang:/^[a-z]{2}$/").search(columns="lang,text").to_pylist()
        for is_english in (True, False):
            same = [
                detected(post["text"]) == language_of(post["lang"])
                for post in posts
                if (post["lang"] == "en") == is_english
            ]
            figure(
                f"language, {name}, {'English' if is_english else 'others'}",
                f"{np.mean(same):.1%} of {len(same):,} agree with the source",
            )
    return None
