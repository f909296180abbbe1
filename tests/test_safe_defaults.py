"""Cases in which the default once lost, leaked or misread something."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.helpers import cli, deletion, file_of, ids, lines, load, rows, tweet
from tweetlake import Lake, LoadWarning, UsageError, save
from tweetlake.links.addresses import looks_private

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.errors.LoadWarning")
SNOWFLAKE, ITS_TIME = "263000146800640000", datetime(2012, 10, 29, 19, 31, 35, tzinfo=UTC)


def only(lake, column, query=""):
    return lake.select(query).search()[column].to_pylist()


def test_row_numbers_with_gaps_merge_nothing(lake):
    for word in ("apple", "flood"):
        table = "id,text\n" + "".join(f"{n},{word} {n}\n" for n in range(10, 300) if n % 7)
        assert load(lake, table.encode())["duplicates"] == 0
    load(lake, b"id,text\n500,a\n502,b\n")
    with pytest.warns(LoadWarning, match="only number its rows"):
        lake.load("c", file_of(b"id,text\n500,c\n503,d\n"))


def test_a_whole_text_replaces_one_that_the_api_cut(lake):
    start = "word " * 22
    load(lake, f"id,text\n7,{start}… https://t.co/abc\n".encode())
    load(lake, f"id,text\n7,{start}ending\n".encode())
    long = {"id": "8", "text": start * 2, "author_id": "1", "edit_history_tweet_ids": ["8"]}
    load(lake, [{"data": [long]}, {"data": [long | {"note_tweet": {"text": start * 3 + "ending"}}]}])
    assert ids(lake, "ending") == ["7", "8"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("15:31:35", ITS_TIME),
        ("15:31", ITS_TIME.replace(second=0)),
        ("15:07:00", ITS_TIME.replace(hour=15, minute=7, second=0)),
    ],
)
def test_a_local_time_is_put_right_by_its_id(lake, written, expected):
    load(lake, f"id,text,created_at\n{SNOWFLAKE},a,2012-10-29 {written}\n".encode())
    assert only(lake, "created_at") == [expected]


def test_an_export_of_some_columns_loses_its_guards(lake):
    load(lake, [tweet(1, "@bo_x hi")])
    lake.select().export("few.csv", columns="id,text")
    load(other := Lake("other"), Path("few.csv"))
    assert only(other, "text") == ["@bo_x hi"]


def test_an_export_does_not_overwrite_a_source(lake):
    load(lake, source := file_of(content := lines(tweet(1))))
    with pytest.raises(UsageError, match="is a source"):
        lake.select().export(source.absolute())
    assert source.read_bytes() == content


def test_legacy_rows_come_for_each_collection(lake):
    for name in "ab":
        load(lake, [tweet(1)], name)
    lake.select().export("rows.json", format="solr")
    assert [row["id"] for row in json.loads(Path("rows.json").read_text())] == ["a-1", "b-1"]


def test_notices_outlive_their_collection_and_hold_for_later_posts(lake):
    account = {"did": "did:plc:a", "time_us": 1, "kind": "account", "account": {"active": False, "status": "deleted"}}
    load(lake, [deletion(1), account, tweet(9)], "notices")
    lake.drop("notices")
    record = {"$type": "app.bsky.feed.post", "text": "a", "createdAt": "2024-01-01T00:00:00Z"}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k", "record": record}
    load(lake, [tweet(1), tweet(2), {"did": "did:plc:a", "time_us": 2, "kind": "commit", "commit": commit}])
    assert (ids(lake), len(lake.select("is:deleted")), len(lake.check()), len(lake.select().gaps())) == (["2"], 2, 0, 0)


def test_pruning_never_leaves_only_a_damaged_copy(lake):
    load(lake, [tweet(1)])
    lake.backup("backup")
    (segment,) = Path("backup").rglob("segment-*.parquet")
    segment.write_bytes(segment.read_bytes()[::-1])
    lake.backup("backup", keep=1)
    (restored := Lake("restored")).restore("backup")
    assert ids(restored) == ["1"]


def test_a_heap_is_accounted_for_and_no_one_file_names_it(lake):
    row = b"twitter-search,a b,,ada,5,7,en,web,,,0,0,,1351500000\n"
    heap = [file_of(lines(tweet(1))), file_of(lines({"name": "no post"})), file_of(row, "z_312.csv")]
    loaded = lake.load("heap", heap)
    assert lake.loads()["records"] == loaded["records"] and len(lake.rejects()) == 1
    assert lake.describe("heap")["number"].to_pylist() == [None]
    lake.load("heap", heap[:2])
    assert lake.select().last_load == 1


def test_a_withdrawal_names_the_files_that_had_duplicates(lake):
    lake.load("c", [file_of(lines(tweet(1)), name) for name in ("a.jsonl", "b.jsonl")])
    assert rows(lake.withdraw("id:1", dry_run=True).select(["sources", "possible_sources"])) == [
        (["a.jsonl"], ["b.jsonl"])
    ]
    assert "--account 70" in cli("withdraw", "from:ada_x", input="y\n").stderr


def test_which_links_are_kept_from_the_wayback_machine():
    private = ["http://10.0.0.1/a", "http://[::1]/", "http://wiki/a", "https://u:p@a.example/", "nas.local/x"]
    assert all(map(looks_private, private)) and not any(map(looks_private, ["a.example/b", "https://web.archive.org"]))


def test_figures_from_python_and_as_pdf(lake):
    load(lake, [tweet(1, "@bo_x")])
    save(lake.select().count("day"), "days.pdf", title="Posts")
    lake.select().graph("mention", "graph.pdf")
    assert {Path(name).read_bytes()[:4] for name in ("days.pdf", "graph.pdf")} == {b"%PDF"}


def test_a_warc_record_of_impossible_length_is_damage(lake):
    head = b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://a.example/\r\nContent-Length: " + b"7" * 30
    assert "damaged" in load(lake, head + b"\r\n\r\nHTTP/1.1 200 OK\r\n\r\n{}")["problem"]
