"""Lemmas and entities for the texts of a JSON file, by spaCy's small pipeline on all cores. Prints the seconds."""

import json
import os
import sys
import time
from pathlib import Path

import spacy

if __name__ == "__main__":
    texts = json.loads(Path(sys.argv[1]).read_text())
    pipeline = spacy.load("en_core_web_sm", exclude=["parser", "senter"])
    started = time.perf_counter()
    for post in pipeline.pipe(texts, n_process=os.cpu_count(), batch_size=256):
        found = [token.lemma_ for token in post], [(name.text, name.label_) for name in post.ents]
    print(time.perf_counter() - started)
