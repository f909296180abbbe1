"""Cases in which the default once lost, leaked or misread something."""

import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.helpers import cli, deletion, file_of, ids, lines, load, rows, tweet
from tweetlake import Lake, LoadWarning, UsageError, save
from tweetlake.links.addresses import looks_private
from tweetlake.links.charsets import as_declared
from tweetlake.text.times import pause_asked
from tweetlake.web.answering import Answerer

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
    private = [
        "http://10.0.0.1/a",
        "http://[::1]/",
        "http://wiki/a",
        "https://u:p@a.example/",
        "nas.local/x",
        "http://u:p@8.8.8.8/",
    ]
    assert all(map(looks_private, private)) and not any(map(looks_private, ["a.example/b", "https://web.archive.org"]))


def test_figures_from_python_and_as_pdf(lake):
    load(lake, [tweet(1, "@bo_x")])
    save(lake.select().count("day"), "days.pdf", title="Posts")
    lake.select().graph("mention", "graph.pdf")
    assert {Path(name).read_bytes()[:4] for name in ("days.pdf", "graph.pdf")} == {b"%PDF"}


def test_a_warc_record_of_impossible_length_is_damage(lake):
    head = b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://a.example/\r\nContent-Length: " + b"7" * 30
    assert "damaged" in load(lake, head + b"\r\n\r\nHTTP/1.1 200 OK\r\n\r\n{}")["problem"]


def status(number, text="hello", **fields):
    account = {"acct": "ada", "url": "https://a.example/@ada"}
    return {"id": str(number), "uri": f"https://a.example/s/{number}", "content": text, "account": account} | fields


def event(name, payload):
    return {"event": name, "payload": payload if isinstance(payload, str) else json.dumps(payload)}


def test_edits_and_copies_that_say_more_are_kept(lake):
    def skeet(operation, text):
        commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": "k", "record": {"text": text}}
        return {"did": "did:plc:a", "time_us": 2, "kind": "commit", "commit": commit}

    edits = [event("status.update", status(1234567, "second")), status(1234567, "third", edited_at="2024-01-01")]
    cut = tweet(7654321, "the start…", truncated=True)
    row = load(lake, [status(1234567), *edits, skeet("create", "hello"), skeet("update", "fourth"), cut, cut])
    assert (row["added"], row["duplicates"], row["notices"]) == (3, 4, 0)
    assert load(lake, b"id,text\n7654321,the start and the end\n")["duplicates"] == 1
    kept = lake.notices()
    assert rows(kept.select(["line", "kind"])) == [(2, "edit"), (3, "edit"), (5, "edit"), (2, "other-copy")]
    for word, record in zip(("second", "third", "fourth", "the end"), kept["record"].to_pylist(), strict=True):
        assert word.encode() in record
    assert len(lake.select()) == 3 and "fourth" in cli("notices", "--kind", "edit", "--format", "json").stdout
    lake.withdraw('id:7654321 OR id:"https://a.example/s/1234567"')
    assert [bool(record) for record in lake.notices()["record"].to_pylist()] == [False, False, True, False]


def test_a_withdrawal_takes_a_posts_own_versions_and_spares_others(lake):
    quote = {"quote": {"quoted_status": status(12, "secret")}, "in_reply_to_id": "12", "edited_at": "2024-01-01"}
    load(
        lake,
        [tweet(20, "cut", truncated=True), status(12, "secret", edited_at="2024-01-01"), status(13, "mine", **quote)],
    )
    load(lake, b"id,text\n20,secret\n")
    lake.withdraw('id:20 OR id:"https://a.example/s/12"')
    records = dict(rows(lake.notices().select(["id", "record"])))
    kept = records.pop("https://a.example/s/13")
    assert b"mine" in kept and b"secret" not in kept and records == {"20": b"", "https://a.example/s/12": b""}


@pytest.mark.parametrize("notice_first", [False, True])
def test_a_mastodon_deletion_finds_its_status_in_another_source(lake, notice_first):
    number = "109" + "5" * 15
    files = [[status(number), status(12)], [event("delete", number), event("delete", "12")]]
    for records in files[::-1] if notice_first else files:
        load(lake, records)
    assert ids(lake, "is:deleted") == [f"https://a.example/s/{number}"] and len(lake.check()) == 0
    lake.undo("c")
    assert ids(lake, "is:deleted") == []


def test_a_deleted_twitter_account_hides_its_posts(lake):
    def by(number, account):
        return tweet(number, user={"id_str": str(account)})

    load(lake, [by(1, 70), by(2, 71), by(70, 72)])
    gone, back = {"data": {"user_delete": {"user": {"id": "70"}}}}, {"user_undelete": {"id": 71}}
    load(lake, [gone, {"user_delete": {"id": 71}}, back], "notices")
    load(lake, [by(3, 70), by(4, 71)])
    assert (ids(lake), ids(lake, "is:deleted"), ids(lake, as_of=1)) == (["2", "4", "70"], ["1", "3"], ["1", "2", "70"])
    load(lake, [gone], "again")
    lake.undo("notices")
    assert ids(lake, "is:deleted") == ["1", "3"]
    load(lake, [{"user_undelete": {"id": 70}}, by(5, 70)], "back")
    assert ids(lake, "is:deleted") == ["1", "3"]
    lake.undo("again")
    assert len(lake.select()) == 6


def test_private_statuses_are_not_served(lake):
    kinds = ("public", "unlisted", "private", "direct")
    load(lake, [tweet(1), *(status(number, kind, visibility=kind) for number, kind in enumerate(kinds))])
    assert sorted(only(lake, "text", "is:private")) == ["direct", "private"]
    assert sorted(only(Lake(lake.path, conceal_deleted=True), "text")) == ["hello", "public", "unlisted"]


def test_an_older_point_obeys_later_deletions(lake):
    load(lake, [tweet(1), tweet(2, coordinates={"coordinates": [1, 2]})])
    lake.backup("backup")
    for number in (4, 5):
        load(lake, [tweet(number)])
    lake.backup("backup")
    load(lake, [deletion(1), {"scrub_geo": {"user_id_str": "70", "up_to_status_id_str": "9"}}, tweet(3)], "later")
    lake.backup("backup")
    (restored := Lake("restored")).restore("backup", point=1)
    assert (ids(restored), ids(restored, as_of=1), only(restored, "lat")) == (["2"], ["1", "2"], [None])
    assert len(restored.check()) == 0 and restored.collections()["collection"].to_pylist() == ["c"]
    restored.backup("backup")
    (second := Lake("second")).restore("backup", point=2)
    assert ids(second) == ["2", "4", "5"]


@pytest.mark.parametrize("workers", [1, 2])
def test_each_gives_what_one_load_after_another_does(lake, workers):
    Path("heap/d").mkdir(parents=True)
    files = {
        "a.jsonl": [tweet(1, truncated=True), tweet(2), tweet(1)],
        "b.jsonl": [deletion(2), {"user_delete": {"id": 70}}],
        "c.jsonl": [{"name": "no post"}],
        "d/1.jsonl": [tweet(1), b"{broken", {"user_undelete": {"id": 70}}],
        "d/2.jsonl": [tweet(3), tweet(1)],
        "e.jsonl": [tweet(3), tweet(4)],
    }
    for name, records in files.items():
        file_of(lines(*records), f"heap/{name}")
    apart = Lake("apart")
    results = [row for path in sorted(Path("heap").iterdir()) for row in rows(apart.load(path.stem, path))]
    assert rows(lake.load(each="heap", workers=workers)) == results
    for as_of in range(5):
        for query in ("", "is:deleted", "collection:d", "-collection:d"):
            assert lake.select(query, as_of=as_of).search() == apart.select(query, as_of=as_of).search()
    assert (lake.rejects(), lake.notices(), len(lake.check())) == (apart.rejects(), apart.notices(), 0)
    assert set(lake.load(each="heap")["added"].to_pylist()) == {0}
    assert lake.undo("d") == apart.undo("d") and ids(lake) == ids(apart) == []


def test_json_rows_obey_the_options_and_a_date_that_is_clear(lake):
    def row(number, date):
        return {"tweet_id": number, "text": "a", "date": date, "who": "ada_x"}

    load(lake, [row("1", "25/12/2012 10:00")])
    load(lake, [row("2", "03/04/2012 10:00")], date_order="dmy", column={"author": "who"})
    assert [time.month for time in only(lake, "created_at")] == [12, 4] and ids(lake, "from:ada_x") == ["2"]


def test_odd_sources_lose_nothing(lake):
    assert load(lake, [{"statuses": [], "search_metadata": {}}])["notices"] == 1
    load(lake, b'id,text\n"783,000",a\n"783,001",b\n784.000,c\n')
    with zipfile.ZipFile("up.zip", "w") as archive:
        archive.writestr("../posts.jsonl", lines(tweet(1)))
    load(lake, Path("up.zip"))
    dump = b"INSERT INTO `mail` (`body`, `message`) VALUES ('a','b');\n"
    dump += b"INSERT INTO `t` (`id`, `text`, `username`) VALUES (2,'b','ada_x');\n"
    load(lake, file_of(dump, "all.sql"))
    assert ids(lake) == ["1", "2", "784", "783000", "783001"]


def test_an_exact_export_of_any_columns_comes_back_as_it_was(lake):
    load(lake, [tweet(1, "'=x")])
    lake.select().export("few.csv", columns="text,id", exact=True)
    load(other := Lake("other"), Path("few.csv"))
    assert only(other, "text") == ["'=x"]


def test_no_limit_seems_to_bound_work_that_it_does_not(lake):
    load(lake, [tweet(1)])
    for command in (["enrich"], ["links", "resolve"]):
        assert "--limit" in cli(*command, "--limit", 1, status=2).stderr


def test_a_pause_is_a_number_or_a_time_and_is_bounded():
    asked = ("7", "86400", "Mon, 29 Oct 2012 12:00:00 GMT", "soon", "")
    assert [pause_asked(value, 60) for value in asked] == [7, 3600, 0, 60, 60]


def test_a_page_is_read_in_its_own_character_set():
    assert as_declared("é".encode("latin-1"), "text/html; charset=ISO-8859-1") == "é"
    assert as_declared("é".encode(), "text/html; charset=ISO-8859-1") == "é"
    assert as_declared('<meta charset="shift_jis">台風'.encode("shift_jis"), "text/html").endswith("台風")


def test_undo_leaves_a_bluesky_account_deleted_while_a_notice_stands(lake):
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k", "record": {"text": "a"}}
    load(lake, [{"did": "did:plc:a", "kind": "commit", "commit": commit}])
    for name in ("first", "second"):
        load(lake, [{"did": "did:plc:a", "kind": "account", "account": {"active": False, "status": "deleted"}}], name)
    for name, shown in (("first", 0), ("second", 1)):
        lake.undo(name)
        assert len(lake.select()) == shown


def test_a_masked_download_has_no_source_records(lake):
    load(lake, [tweet(1)])
    with pytest.raises(UsageError, match="cannot be masked"):
        Answerer(lake.path, False).start_download("export", {"mask": True, "raw": True}, "jsonl", False)


def test_enriching_keeps_the_indexes_but_not_a_fault_in_them_unseen(lake):
    load(lake, [tweet(1, "needleword"), tweet(2)])
    (index,) = lake.path.glob("indexes/*.index")
    index.write_bytes(index.read_bytes().replace(b"needleword", b"needlewore"))
    Lake(lake.path).select().enrich("language")
    assert lake.check(repair=True)["problem"].to_pylist() == ["has another checksum"]
    assert ids(Lake(lake.path), "needleword") == ["1"]
