"""Fuzzing the query parser and the readers with atheris. `python -m tests.faults.fuzz INPUTS [SECONDS [TARGET ...]]`

An input may be refused with one of tweetlake's own errors. Any other error, 10 seconds, or 2 GiB is a failure.
"""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory

# atheris keeps the result of each comparison of arrays, so a process must end before that fills its memory.
_ROUND, _SCANNER = 200_000, "tweetlake.formats.json.scanner"
_USER = {"id_str": "7", "screen_name": "ada", "followers_count": 3}
_TWEET = {
    "id_str": "1",
    "text": "a &amp; #b @c http://d.example",
    "created_at": "Mon Oct 29 12:00:00 +0000 2012",
    "user": _USER,
}
_V2 = {
    "id": "2",
    "text": "RT",
    "author_id": "7",
    "referenced_tweets": [{"type": "retweeted", "id": "1"}],
    "geo": {"place_id": "p"},
}
_FACET = {"index": {"byteStart": 0, "byteEnd": 2}, "features": [{"$type": "app.bsky.richtext.facet#tag", "tag": "a"}]}
_POST = {
    "$type": "app.bsky.feed.post",
    "text": "#a",
    "createdAt": "2024-01-01T00:00:00Z",
    "facets": [_FACET],
    "langs": ["en"],
}
_TOOT = {
    "id": "1",
    "uri": "https://m.example/1",
    "content": "<p>a<br>b</p>",
    "account": {"acct": "a", "url": "u"},
    "tags": [{"name": "a"}],
}
_ROW = "twitter-search,a b,,ada,1,7,en,web,,Point,1.5,2.5,,1351500000"


def _json(*records):
    return [json.dumps(record).encode() + b"\n" for record in records]


def _zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


SEEDS = {
    "query": [b'(#a OR "b c"*) -is:retweet since:2012-10 id:1..5,7 word:/a+/ bbox:1,2,3,4 url:http://a.b/(c) from:@x'],
    "edge file": [b"# c\nsource,target\n1,2\n", b'a\t"b c"\r\n1\t2\r\n'],
    "twitter v1": _json(
        _TWEET
        | {
            "retweeted_status": _TWEET,
            "geo": {"coordinates": [1, 2]},
            "entities": {"urls": [{"url": "a", "indices": [0, 1]}]},
        },
        [_TWEET],
        {"delete": {"status": {"id_str": "1"}}},
    ),
    "twitter v2": _json(
        {"data": [_V2], "includes": {"users": [{"id": "7", "username": "a"}], "tweets": [_V2 | {"id": "1"}]}}
    ),
    "other json": _json(
        {
            "id": "tag:search.twitter.com,2005:1",
            "verb": "post",
            "body": "a",
            "actor": {"id": "id:twitter.com:7"},
            "postedTime": "2012",
        },
        {
            "_type": "snscrape.modules.twitter.Tweet",
            "id": 1,
            "content": "a",
            "date": "2012-01-01",
            "user": {"username": "a"},
        },
        {
            "__typename": "Tweet",
            "rest_id": "1",
            "legacy": _TWEET,
            "core": {"user_results": {"result": {"legacy": _USER}}},
        },
    ),
    "bluesky": _json(
        {
            "did": "did:a",
            "time_us": 1,
            "kind": "commit",
            "commit": {"operation": "create", "collection": _POST["$type"], "rkey": "k", "record": _POST},
        },
        {"uri": "at://did:a/app.bsky.feed.post/k", "author": {"did": "did:a", "handle": "a"}, "record": _POST},
    ),
    "mastodon": [
        *_json(_TOOT | {"reblog": _TOOT}),
        b"event: update\ndata: " + _json(_TOOT)[0] + b"\nevent: delete\ndata: 1\n\n",
    ],
    "text tables": [
        b'id;text;date\n1;"a ""b""";13/01/2012 10:00\n',
        _ROW.encode(),
        _ROW.replace(",", "\t").encode() + b"\\\n\\N\n",
    ],
    "mysqldump": [
        b"-- MySQL dump\nCREATE TABLE `t` (\n`id` int,\n`text` text\n);\nINSERT INTO `t` VALUES (1,'a\\'b'),(2,NULL);\n"
    ],
    "archives": [
        _zipped("data/tweets.js", b"window.YTD.tweets.part0 = [" + _json({"tweet": _TWEET})[0] + b"]"),
        b"window.YTD.tweets.part0 = [" + _json({"tweet": _TWEET})[0] + b"]",
        b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://api.twitter.com/1\r\nContent-Length: 43\r\n\r\n"
        b'HTTP/1.1 200 OK\r\n\r\n{"id_str":"1","text":""}\r\n\r\n',
    ],
}


def fuzz(target, options):
    import atheris

    # The scanner has hardly a branch to follow, and compares the most arrays.
    watched = {
        "include": [f"tweetlake.{name}" for name in ("sources", "formats", "query", "text")],
        "exclude": [_SCANNER],
    }
    with atheris.instrument_imports(**watched):
        from tweetlake import TweetlakeError
        from tweetlake.formats.batch import Batch
        from tweetlake.formats.read_options import ReadOptions
        from tweetlake.query.indexes import Indexes
        from tweetlake.query.plan import Planner
        from tweetlake.query.syntax import parse
        from tweetlake.sources import detection
        from tweetlake.sources.files import Read, Source
    from tweetlake.graph.edge_file import read_graph

    if target != "text tables":
        # Any text could be a table, so that reader would take most of every other target's time.
        detection._TEXT.remove(detection.delimited)
    path = Path(f"/proc/self/fd/{os.memfd_create('input')}")

    def read_posts(size):
        batch, has_posts = Batch(), False
        for event in Source("input", path, size).read(ReadOptions()):
            if isinstance(event, Read):
                has_posts |= bool(
                    batch.end_piece(event.piece.decode(event.piece.data, batch, *event.piece.arguments)).posts
                )
        if has_posts:
            batch.table()

    def one(data):
        with suppress(TweetlakeError):
            if target == "query":
                Planner({"a": {}}, UTC, None, lambda term, matcher: matcher, Indexes()).plan(
                    parse(data.decode(errors="surrogateescape"))
                )
            else:
                path.write_bytes(data)
                read_graph(path, None, True, True) if target == "edge file" else read_posts(len(data))

    for seed in SEEDS[target]:
        one(seed)
    atheris.Setup([sys.argv[0], *options], one)
    atheris.Fuzz()


def run(target, inputs, seconds):
    with TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[target]):
            Path(corpus, str(number)).write_bytes(seed)
        total = 0
        for start in range(0, int(inputs), _ROUND):
            runs = min(_ROUND, int(inputs) - start)
            limits = [
                f"-runs={runs}",
                f"-max_total_time={seconds}",
                "-timeout=10",
                "-rss_limit_mb=2048",
                "-max_len=2000",
            ]
            options = [*limits, f"-seed={start + 1}", f"-artifact_prefix={corpus}/failed-"]
            command = [sys.executable, "-m", __spec__.name, "--one", target, corpus, *options]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if not (count := re.search(r"Done (\d+) runs", done.stderr)):
                failed = [path.read_bytes() for path in Path(corpus).glob("failed-*")]
                print(f"{target}: FAILED on {failed}\n{(done.stdout or done.stderr)[-1500:]}", flush=True)
                return False
            total += int(count[1])
            if int(count[1]) < runs:
                break
    print(f"{target}: {total:,} inputs", flush=True)
    return True


if __name__ == "__main__":
    if sys.argv[1] == "--one":
        fuzz(sys.argv[2], sys.argv[3:])
    inputs, seconds, *targets = [*sys.argv[1:], "0"] if len(sys.argv) == 2 else sys.argv[1:]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(lambda target: run(target, inputs, seconds), targets or SEEDS))))
