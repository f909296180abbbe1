"""Containers, personal archives, many collections at once, and formats from other packages."""

import bz2
import gzip
import io
import json
import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from tests.helpers import COMMAND, cli, file_of, ids, lines, load, rows, tweet
from tweetlake import UsageError


def as_zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_tar(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def as_warc(responses):
    writer = WARCWriter(file := io.BytesIO())
    for url, status, body in responses:
        headers = StatusAndHeaders(status, [("Content-Encoding", "gzip")], protocol="HTTP/1.1")
        writer.write_record(
            writer.create_warc_record(url, "response", io.BytesIO(body), len(body), http_headers=headers)
        )
    return file.getvalue()


MEMBERS = {
    "00/01.json.bz2": bz2.compress(lines(tweet(1), b"junk", tweet(2))),
    "00/02.csv": b"id,text\n3,c\n",
    "README.txt": b"Some tweets.\n",
    "__MACOSX/._01.json": b"\0\5\26\7",
    "inner.zip": as_zip({"a.jsonl": lines(tweet(4))}),
}


@pytest.mark.parametrize(
    "pack",
    [as_zip, as_tar, lambda members: gzip.compress(as_tar(members)), lambda members: gzip.compress(as_zip(members))],
)
def test_each_member_is_read_by_its_own_format(lake, pack):
    result = cli("load", "c", file_of(pack(MEMBERS), "all"))
    assert "passed over, such as README.txt" in result.stderr
    found = rows(lake.select().batches(columns=["id", "source", "line"]).read_all())
    assert found == [
        ("1", "all/00/01.json.bz2", 1),
        ("2", "all/00/01.json.bz2", 3),
        ("3", "all/00/02.csv", 2),
        ("4", "all/inner.zip/a.jsonl", 1),
    ]
    assert rows(lake.rejects().select(["source", "line"])) == [("all/00/01.json.bz2", 2)]
    assert rows(lake.loads().select(["source", "records"])) == [("all", 5)]


def test_a_damaged_member_costs_only_itself(lake):
    row = load(lake, as_tar({"a.bz2": bz2.compress(lines(tweet(1)))[:-20], "b.json": lines(tweet(2))}))
    assert (ids(lake), "a.bz2, that is cut short" in row["problem"]) == (["2"], True)


@pytest.mark.parametrize("size", [1024, 1100, 1600])
def test_a_tar_that_is_cut_short_is_finished_later(lake, size):
    whole = as_tar({f"{number}.json": lines(tweet(number)) for number in (1, 2, 3)})
    assert "cut short" in load(lake, file_of(whole[:size], "a.tar"))["problem"]
    row = load(lake, file_of(whole, "a.tar"))
    assert (row["skipped"], row["added"], row["problem"]) == (1, 2, None)


def test_warc(lake):
    stream = gzip.compress(lines(*(tweet(number, str(number**9)) for number in range(10, 400))))
    responses = [
        (
            "https://api.example/search?token=secret",
            "200 OK",
            gzip.compress(json.dumps({"statuses": [tweet(1)], "search_metadata": {}}).encode()),
        ),
        ("https://api.example/timeline", "200 OK", json.dumps([tweet(2)]).encode()),
        ("https://api.example/timeline", "200 OK", b"[]"),
        ("https://api.example/timeline", "429 Too Many Requests", b"{}"),
        ("https://stream.example/filter.json", "200 OK", stream[:-200]),
    ]
    row = load(lake, as_warc(responses))
    assert (row["problem"], ids(lake)[:3], row["added"] > 300) == (None, ["1", "2", "10"], True)
    assert "secret" not in str(lake.select().search()["source"])
    assert "cut short" in load(lake, as_warc(responses)[:-500], "cut")["problem"]


def test_archives_past_the_limits_are_refused(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.formats.stream.UNPACKED_ALLOWANCE", 1 << 20)
    nested = lines(tweet(1))
    for _ in range(8):
        nested = as_zip({"a.zip": nested})
    blank = b"\n" * (50 << 20)
    for content, reason in [
        (nested, "nested deeper"),
        (as_zip({"a": blank}), "unpacks to more"),
        (bz2.compress(blank), "unpacks to more"),
    ]:
        assert reason in load(lake, content)["problem"]
    assert not lake.exists()


OWN = {
    "id_str": "1",
    "full_text": "RT @bo: hi &amp; #x…",
    "favorite_count": "3",
    "entities": {"hashtags": [{"text": "x", "indices": ["1", "2"]}]},
}
PERSONAL = {
    "Your archive.html": b"<html>",
    "assets/data.json": lines({"text": "not a tweet"}),
    "data/account.js": b'window.YTD.account.part0 = [{"account":{"accountId":"70","username":"ada_x"}}]',
    "data/direct-messages.js": b'window.YTD.direct_messages.part0 = [{"text": "private"}]',
    "data/tweets.js": b"window.YTD.tweets.part0 = " + json.dumps([{"tweet": OWN}], indent=2).encode(),
    "data/tweets-part1.js": b'window.YTD.tweets.part1 = [{"id_str":"2","full_text":"bare"}]',
}


@pytest.mark.parametrize("form", ["zip", "folder"])
def test_a_personal_archive(lake, form):
    zipfile.ZipFile(file_of(as_zip(PERSONAL), "zip")).extractall("folder")
    assert set(lake.load("me", form)["format"].to_pylist()) == {"twitter-archive"}
    columns = ["id", "author", "author_id", "text", "likes", "retweet_of_author", "truncated"]
    assert rows(lake.select().search(columns=columns)) == [
        ("2", "ada_x", "70", "bare", None, None, False),
        ("1", "ada_x", "70", "RT @bo: hi & #x…", 3, "bo", True),
    ]


def test_a_personal_archive_without_tweets_is_an_error():
    without = {name: content for name, content in PERSONAL.items() if name.startswith("data/") and "tweets" not in name}
    assert "holds no posts" in cli("load", "me", file_of(as_zip(without)), status=1).stderr


def test_each_file_or_subfolder_becomes_a_collection(lake):
    Path("in/sub.folder").mkdir(parents=True)
    export = {
        "archive_info": {"id": "312", "keyword": "#flood", "description": "High water", "tags": "Storms"},
        "tweets": [{"from_user": "a", "text": "b", "id": "1"}],
    }
    files = {
        "flood.json.gz": gzip.compress(json.dumps(export).encode()),
        "a.csv": b"id,text\n1,b\n",
        "a.jsonl": lines(tweet(2)),
    }
    for name, content in (files | {"sub.folder/1": lines(tweet(3)), "sub.folder/2": lines(tweet(4))}).items():
        file_of(content, f"in/{name}")
    cli("load", "--each", "in")
    assert rows(lake.collections().select(["collection", "posts"])) == [
        ("a.csv", 1),
        ("a.jsonl", 1),
        ("flood", 1),
        ("sub.folder", 2),
    ]
    assert rows(lake.describe("flood")) == [("flood", "#flood", 312, "Storms", "High water")]
    cli("describe", "sub.folder", "--category", "storms")
    assert ids(lake, "category:STORMS") == ["1", "3", "4"]
    assert sum(lake.load(each="in")["skipped"].to_pylist()) == 5


def test_a_renamed_collection_keeps_everything(lake):
    source = file_of(lines(tweet(1, "cut", truncated=True), b"junk", tweet(1, "whole")))
    load(lake, source, "old")
    load(lake, [tweet(2)], "other")
    lake.describe("old", keyword="#k")
    cli("rename", "old", "new")
    assert rows(lake.sql("SELECT collection, text FROM posts ORDER BY id")) == [("new", "whole"), ("other", "hello")]
    assert (
        len(lake.rejects("new")),
        lake.describe("new")["keyword"].to_pylist(),
        load(lake, source, "new")["skipped"],
    ) == (1, ["#k"], 3)
    with pytest.raises(UsageError, match="already a collection"):
        lake.rename("new", "other")


PLUGIN = """
from tweetlake.model.post import Post
from tweetlake.formats.piece import Piece

def recognises(head):
    return head.startswith(b"CHIRPS")

def split(stream):
    yield Piece(decode, b"".join(stream.chunks), None)

def decode(data, batch):
    for batch.line, line in enumerate(data.splitlines()[1:], 1):
        batch.add(Post(platform="chirp", text=line.decode(), raw=line), "chirps")
    return data.count(b"\\n")
"""


def test_a_package_can_add_a_format(lake):
    Path("site/chirps-1.dist-info").mkdir(parents=True)
    Path("site/chirps.py").write_text(PLUGIN)
    Path("site/chirps-1.dist-info/METADATA").write_text("Name: chirps\nVersion: 1\n")
    Path("site/chirps-1.dist-info/entry_points.txt").write_text("[tweetlake.formats]\nchirps = chirps\n")
    command = [*COMMAND, "load", "c", file_of(b"CHIRPS\nhello\n"), "--workers", "2"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": "site"}, check=True)
    assert rows(lake.select("platform:chirp").search(columns=["text", "line"])) == [("hello", 2)]


def test_a_warc_record_of_impossible_length_is_damage(lake):
    head = b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://a.example/\r\nContent-Length: " + b"7" * 30
    assert "damaged" in load(lake, head + b"\r\n\r\nHTTP/1.1 200 OK\r\n\r\n{}")["problem"]
