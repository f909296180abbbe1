"""Changed records through the compiled extractor and the forgiving decoder. `python -m tests.faults.both_ways INPUTS`

Set NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR, and any read or write outside an array is an error too.
"""

import json
import sys
from itertools import cycle
from random import Random

from tests.formats.samples import JETSTREAM, MASTODON, V2_FLAT, V2_PAGES
from tweetlake.demo.tweets import made_up_tweets
from tweetlake.formats.batch import Batch
from tweetlake.formats.json.records import decode_documents, decode_lines
from tweetlake.formats.json.scanner import Scanner

_RARE_FIELDS = {
    "text": 'é€😀 "a" \\ &amp; #tag',
    "geo": {"coordinates": [1.5, -20]},
    "edit_history": {"edit_tweet_ids": [5, "6"]},
    "withheld_in_countries": ["DE"],
    "promoted_content": {"a": [1e-7, None]},
}
SAMPLES = [tweet | (_RARE_FIELDS if number % 4 else {}) for number, tweet in enumerate(made_up_tweets(60, seed=3))]
# A piece takes the fast path of one format, so each has its own batches.
BY_FORMAT = [SAMPLES, JETSTREAM, MASTODON, V2_FLAT, V2_PAGES]
_TOKENS = [
    *(bytes([byte]) for byte in b'"\\{}[],: \t\r-+.eE019\0\x1f\x7f\x80\xc3\xed\xf0\xff'),
    *(b"null", b"true", b"false", rb"\u", rb"\ud83d", rb"\ude00", rb"\u0041", b'"text":"x",', b'"id":0,', b"9" * 20),
]


def assert_same_both_ways(data):
    results = []
    for batch in (Batch(is_compiled=True), Batch(is_compiled=False)):
        if data.startswith(b"["):
            findings = batch.end_piece(decode_documents(data, batch, Scanner().ends(data)))
        else:
            findings = batch.end_piece(decode_lines(data, batch))
        (table := batch.table()).validate(full=True)
        results.append((findings, table))
    assert results[0] == results[1], data
    return results[0][0]


def changed(record, random):
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        start = random.randrange(len(record) + 1)
        stop = random.choices([start, start + 1, start + random.randrange(40), len(record)], [8, 8, 4, 1])[0]
        other = random.randrange(len(record) + 1)
        middle = random.choices([random.choice(_TOKENS), b"", record[other : other + random.randrange(60)]], [4, 1, 1])
        record = record[:start] + middle[0] + record[stop:]
    return record


def main(inputs):
    random, posts = Random(1), 0
    written = [
        [json.dumps(one, ensure_ascii=ascii).encode() for one in some for ascii in (True, False)] for some in BY_FORMAT
    ]
    for _, records in zip(range(0, inputs, 1000), cycle(written)):
        batch = [records[0], *(changed(random.choice(records), random) for _ in range(1000))]
        posts += assert_same_both_ways(b"\n".join(batch)).posts - 1
    print(f"{inputs} inputs gave the same {posts} posts both ways")


if __name__ == "__main__":
    main(int(sys.argv[1]))
