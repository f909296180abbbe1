"""Checks on real tweets, in the folder that TWEETLAKE_DATA names."""

import gzip
import json
from collections import Counter

from tests import naive
from tests.helpers import load, rows

NO_POSTS = {"counts.jsonl", "empty.json", "lists.jsonl", "users.jsonl"}


def test_stocknet(lake, data):
    files = sorted(data.glob("twitter-v1/stocknet-*"))
    result = lake.load("stocknet", files)
    assert [sum(result[name].to_pylist()) for name in ("records", "added", "duplicates")] == [119_844, 96_826, 23_018]
    first_copies = {}
    for path in files:
        for line in gzip.decompress(path.read_bytes()).splitlines():
            first_copies.setdefault(json.loads(line)["id_str"], line)
    assert lake.select().batches(columns=["raw"]).read_all()["raw"].to_pylist() == list(first_copies.values())
    tags = Counter()
    for record in map(json.loads, first_copies.values()):
        tags.update({naive.fold(tag["text"]) for tag in record.get("retweeted_status", record)["entities"]["hashtags"]})
    assert dict(rows(lake.select().top("hashtag"))) == tags


def test_every_file_loads_or_says_that_it_holds_no_posts(lake, data):
    for path in sorted(
        path for path in data.glob("twitter-v[12]/**/*") if path.is_file() and "stocknet" not in path.name
    ):
        row = load(lake, path, path.name)
        if path.name in NO_POSTS:
            assert "holds no posts" in row["problem"], path
        elif "notices" in path.parent.name or "compliance" in path.name:
            assert row["notices"] == row["records"] > 0, path
        else:
            assert row["added"] > 0, path
            assert row["rejected"] == (path.name == "streaming_output_with_error.jsonl") == bool(row["problem"]), path
    unknown = lake.sql("SELECT count(*) FROM posts WHERE created_at IS NULL OR text = '' OR author_id IS NULL")
    assert rows(unknown) == [(0,)]
