"""Layouts, compression, encodings and damage."""

import bz2
import gzip
import hashlib
import json
import lzma
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import cli, file_of, ids, lines, load, rows, tweet
from tweetlake import LoadWarning, SourceError
from tweetlake.formats.chunks import zstd
from tweetlake.formats.json.scanner import Scanner

TWEETS = [
    tweet(number, f'é {{"{number}\\ }}]', entities={"hashtags": [{"text": "a"}, {"text": "b"}]}) for number in (1, 2, 3)
]
PLAIN = lines(*TWEETS)
PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress}
LAYOUTS = {
    "lines": PLAIN,
    "no final line break": PLAIN[:-1],
    "CRLF and blank lines": b"\r\n" + PLAIN.replace(b"\n", b"\r\n \r\n"),
    "trailing commas": PLAIN.replace(b"\n", b",\n"),
    "array": json.dumps(TWEETS).encode(),
    "indented array": json.dumps(TWEETS, indent=2).encode(),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in TWEETS).encode(),
    "run together": PLAIN.replace(b"\n", b""),
    "an array on each line": lines(TWEETS[:2], TWEETS[2:]),
    "byte order mark": b"\xef\xbb\xbf" + PLAIN,
    "joined files with byte order marks": b"".join(b"\xef\xbb\xbf" + lines(record) for record in TWEETS),
    "UTF-16": PLAIN.decode().replace("\n", "\r\n").replace("\\u00e9", "é").encode("utf-16"),
    **{name: pack(PLAIN) for name, pack in PACKERS.items()},
    **{f"two {name} members": pack(PLAIN[:100]) + pack(PLAIN[100:]) for name, pack in PACKERS.items()},
}


@pytest.fixture(params=[1 << 20, 37], ids=["whole", "in small chunks"])
def _chunks(request, monkeypatch):
    monkeypatch.setattr("tweetlake.formats.chunks.CHUNK_BYTES", request.param)
    monkeypatch.setattr("tweetlake.sources.detection._HEAD_BYTES", 400)


@pytest.mark.usefixtures("_chunks")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_posts(lake, layout):
    row = load(lake, file_of(LAYOUTS[layout], "named-wrongly.gz"))
    assert (row["records"], row["added"], row["problem"], row["format"]) == (3, 3, None, "twitter-v1")
    posts = lake.select().batches(raw=True).read_all()
    assert posts["text"].to_pylist() == [record["text"] for record in TWEETS]
    assert [json.loads(raw) for raw in posts["raw"].to_pylist()] == TWEETS
    assert lake.loads()["sha256"].to_pylist() == [hashlib.sha256(LAYOUTS[layout]).hexdigest()]


@pytest.mark.usefixtures("_chunks")
def test_lines_are_numbered_as_an_editor_does(lake):
    load(lake, LAYOUTS["CRLF and blank lines"], "lines")
    load(lake, LAYOUTS["indented array"], "array")
    starts = [number for number, line in enumerate(LAYOUTS["indented array"].split(b"\n"), 1) if line == b"  {"]
    assert lake.select("collection:lines").batches().read_all()["line"].to_pylist() == [2, 4, 6]
    assert lake.select("collection:array").batches().read_all()["line"].to_pylist() == starts


@pytest.mark.parametrize("place", [0, 1])
def test_a_broken_line_is_set_aside(lake, place):
    records = [b'{"id_str":"1","text":"a"}', b'{"id_str":"3","text":"c"}']
    records.insert(place, b'{"id_str":"2","te')
    with pytest.warns(LoadWarning, match="1 record was rejected"):
        lake.load("c", file_of(lines(*records), "a.jsonl"))
    assert ids(lake) == ["1", "3"]
    ((source, line, reason, record, *_),) = rows(lake.rejects())
    assert (source, line, record) == ("a.jsonl", place + 1, b'{"id_str":"2","te')
    assert "not valid JSON" in reason


@pytest.mark.parametrize("layout", ["lines", "array", "indented array"])
@pytest.mark.parametrize("damage", [b'"id_str": "2, ', b'"id_str": {"2", '])
def test_damage_in_one_record_spares_the_next(lake, layout, damage):
    row = load(lake, LAYOUTS[layout].replace(b'"id_str": "2",', damage))
    assert (row["added"], row["rejected"], row["problem"]) == (2, 1, None)
    assert ids(lake) == ["1", "3"]


def test_a_collector_that_restarted_in_mid_line(lake):
    row = load(lake, lines(TWEETS[0])[:50] + lines(*TWEETS[1:]))
    assert (row["added"], row["rejected"]) == (2, 1)


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        (gzip.compress(PLAIN)[:-8], 3),
        (PLAIN[:-20], 2),
        (LAYOUTS["indented array"][:-30], 2),
        (LAYOUTS["array"][:-1], 3),
        *((pack(PLAIN) + pack(lines(tweet(4)))[:20], 3) for pack in PACKERS.values()),
    ],
)
def test_a_file_that_is_cut_short_keeps_its_whole_records(lake, content, kept):
    result = cli("load", "c", file_of(content), status=1)
    assert "cut short" in result.stderr
    assert len(lake.select()) == kept
    assert "cut short" in lake.loads()["problem"][0].as_py()


def test_a_long_gzip_stream_keeps_everything_before_the_cut(lake):
    import zlib

    cut = gzip.compress(lines(*(tweet(number, f"text {number**3}") for number in range(20_000))))[:-5000]
    assert load(lake, cut)["added"] == zlib.decompressobj(31).decompress(cut).count(b"\n")


def test_damaged_compression_is_named(lake):
    row = load(lake, gzip.compress(PLAIN) + b"this is not gzip at all")
    assert row["added"] == 3
    assert "damaged" in row["problem"]


@pytest.mark.parametrize("layout", ["lines", "array"])
def test_records_past_the_limits_are_rejected(lake, layout):
    large, deep = (
        json.dumps(tweet(8, "x" * (17 << 20))).encode(),
        b'{"text":"a","b":' + b"[" * 200_000 + b"]" * 200_000 + b"}",
    )
    records = [large, *PLAIN.splitlines()[:2], deep, large, PLAIN.splitlines()[2]]
    row = load(lake, lines(*records) if layout == "lines" else b"[" + b",\n".join(records) + b"]")
    assert (row["added"], row["rejected"], row["problem"]) == (3, 3, None)
    rejects = lake.rejects()
    assert rejects["line"].to_pylist() == [1, 4, 5]
    assert ["16 MiB" in reason or "deeply" in reason for reason in rejects["reason"].to_pylist()] == [True] * 3


@pytest.mark.parametrize(
    "content", [b"", b"\x89PNG\r\n\x1a\n\0\0", b"Dear reader,\n", b'{"name": "a package"}', b"[1, 2]"]
)
def test_a_file_of_another_kind_is_refused_and_leaves_nothing(lake, content):
    assert "holds no posts" in cli("load", "c", file_of(content), status=1).stderr
    assert not lake.path.exists()


def test_a_missing_file_stops_the_load_before_it_starts(lake):
    with pytest.raises(SourceError, match=r"no file or folder absent\.jsonl"):
        lake.load("c", [file_of(PLAIN), "absent.jsonl"])
    assert not lake.path.exists()


def test_many_tiny_files_make_one_segment_and_one_commit(lake):
    for number in range(1500):
        Path(f"in/{number % 7}").mkdir(parents=True, exist_ok=True)
        file_of(gzip.compress(lines(tweet(number))), f"in/{number % 7}/{number}.gz")
    file_of(b"junk", "in/.DS_Store")
    assert lake.load("c", "in")["added"].to_pylist() == [1] * 1500
    assert len(list(lake.path.glob("posts/*.parquet"))) == 1
    # One commit creates the table.
    assert len(list(lake.path.glob("posts/_delta_log/*.json"))) == 2


def test_a_folder_that_holds_the_lake_can_be_loaded(lake):
    load(lake, PLAIN)
    assert len(lake.load("c", ".")) == 1


def test_standard_input(lake):
    cli("load", "c", "-", input=gzip.compress(PLAIN))
    assert rows(lake.loads().select(["source", "added"])) == [("-", 3)]


@given(
    objects=st.lists(st.dictionaries(st.text('{}"\\a'), st.text('{}"\\\n[') | st.just({"a": {}}))),
    size=st.integers(1, 30),
)
def test_the_scanner_finds_ends_wherever_chunks_break(objects, size):
    texts = [json.dumps(value).encode() for value in objects]
    data, scanner = b",".join(texts), Scanner()
    ends = [start + end for start in range(0, len(data), size) for end in scanner.ends(data[start : start + size])]
    assert ends == [len(b",".join(texts[: count + 1])) for count in range(len(texts))]
