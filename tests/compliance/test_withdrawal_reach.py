"""What a withdrawal must reach, and what it must spare."""

import json
import shutil
from pathlib import Path

import polars
import pytest
from deltalake import DeltaTable

from tests.compliance.test_withdrawal import ADA, BO, SECRET, everything_in
from tests.helpers import cli, file_of, ids, load, rows, tweet, values_of
from tweetlake import Lake, LakeError, RevisedWarning, UsageError
from tweetlake.store.segments import RowGroup

# A snowflake of the second that `tweet` gives.
ID = (1351512000000 - 1288834974657) << 22
ORIGINAL = tweet(ID, SECRET, user=ADA)
RETWEET = tweet(ID + 1, user=BO, retweeted_status=ORIGINAL)
QUOTE = tweet(ID + 2, "my own words", user=BO, quoted_status=ORIGINAL)
NOON = "2012-10-29T12:00:00Z"


def table(header, *lines):
    return file_of("\n".join([header, *lines, ""]).encode(), f"table-{abs(hash((header, lines)))}.csv")


def is_gone(lake):
    return b"zanzibar" not in everything_in(lake.path) and not len(lake.check())


@pytest.mark.parametrize("state", ["not loaded", "dropped", "rejected"])
def test_an_id_that_the_lake_lacks_stays_away(lake, state):
    load(lake, [tweet(6)])
    if state != "not loaded":
        load(lake, [ORIGINAL if state == "dropped" else json.dumps(ORIGINAL).encode()[:-20]], "old")
    if state == "dropped":
        lake.backup("backup")
        lake.drop("old")
    assert "No post was found" in cli("withdraw", f"id:{ID}", "--yes").stderr
    assert load(lake, [ORIGINAL, RETWEET])["rejected"] == 2 and is_gone(lake)
    if state == "dropped":
        (restored := Lake("restored")).restore("backup")
        assert is_gone(restored)


@pytest.mark.parametrize("query", ["zanzibarquux", "retweets_of:adahandle", "zanzibarquux collection:c", "zanzi* OR x"])
def test_an_embedded_original_goes_by_its_words(lake, query):
    load(lake, [RETWEET, QUOTE])
    load(lake, table("user,created_at,text", f"adahandle,{NOON},{SECRET}"), "rows")
    lake.withdraw(query)
    assert ids(lake) == [QUOTE["id_str"]] and load(lake, [ORIGINAL])["rejected"] == 1 and is_gone(lake)


@pytest.mark.parametrize("query", ["from:bo zanzibarquux", f"id:{ID + 1}", "is:retweet", "zanzibarquux -from:cy", "rt"])
def test_a_retweet_goes_without_its_original(lake, query):
    load(lake, [RETWEET, QUOTE])
    assert rows(lake.withdraw(query))[0][:2] == (1, 0)
    assert load(lake, [ORIGINAL])["added"] == 1


@pytest.mark.parametrize("is_later", [False, True])
def test_the_same_post_goes_in_any_shape(lake, is_later):
    def load_others():
        load(lake, table("id,user,created_at,text", f"2.62886E+17,AdaHandle,{NOON},{SECRET}"), "rounded")
        load(lake, table("user,text", f"adahandle,{SECRET}", "adahandle,something else"), "untimed")
        load(lake, [tweet(ID + 5, f"RT @adahandle: {SECRET}", user=BO, entities={})], "manual")
        load(lake, [tweet(ID + 6, "zanzibar, edited", user=ADA, edit_history={"initial_tweet_id": str(ID)})], "edits")

    load(lake, [ORIGINAL])
    if not is_later:
        load_others()
    lake.withdraw(f"id:{ID}")
    if is_later:
        load_others()
    assert values_of(lake, "text") == ["something else"] and is_gone(lake)


def test_the_same_words_at_another_time_or_under_another_id_stay(lake):
    load(lake, [ORIGINAL, tweet(ID + 9, SECRET, user=ADA)])
    load(lake, table("user,created_at,text", f"adahandle,2012-10-30T09:00:00Z,{SECRET}", f"cy,{NOON},{SECRET}"))
    assert rows(lake.withdraw(f"id:{ID}"))[0][0] == 1 and len(lake.select()) == 3


def test_a_post_that_is_only_quoted_goes_from_tables_too(lake):
    load(lake, [QUOTE])
    load(lake, table("user,text", f"adahandle,{SECRET}", f"cy,RT @adahandle: {SECRET}"))
    lake.withdraw(f"id:{ID}")
    assert len(lake.select()) == 1 and is_gone(lake)


def test_a_tables_number_bars_no_other_post(lake):
    flood, election = (table("id,text", f"1001,{word} one", f"1002,{word} two") for word in ("zanzibar", "ballot"))
    load(lake, flood, "flood")
    load(lake, election, "election")
    with pytest.raises(UsageError, match=r"names 2 posts.*election, flood"):
        lake.withdraw("id:1001")
    assert rows(lake.withdraw("collection:flood"))[0][0] == 2 and is_gone(lake)
    assert [load(lake, source, "again")["added"] for source in (flood, election, [tweet(1001)])] == [0, 2, 1]
    lake.withdraw("id:1001 hello")
    lake.withdraw("id:1003")
    assert load(lake, table("id,text", "1001,a third", "1003,a fourth"), "third")["added"] == 2
    assert len(lake.select("collection:election")) == 2


def test_no_withdrawn_word_stays_in_the_history_or_in_reasons_for_hiding(lake):
    load(lake, [ORIGINAL, tweet(6, "the secret meeting is off"), tweet(7)])
    queries = {"language": "zanzibarq*", "clean": "from:adahandle", "spam": '"where the secret"', "places": "meeting"}
    for step, query in queries.items():
        lake.select(query).enrich(step)
    lake.hide("id:7", reason="it is like the zanzibarquux one")
    lake.hide(f"id:{ID}", reason="request 17")
    assert rows(lake.withdraw("zanzibarquux"))[0][0] == 1
    stored = everything_in(lake.path)
    assert not [word for word in (b"zanzibar", b"adahandle", b"where the", b"request 17") if word in stored]
    assert '"meeting"' in str(lake.history()["options"]) and ids(lake) == ["6"] and not len(lake.check())
    with pytest.warns(RevisedWarning):
        len(lake.select(as_of=1))
    assert rows(lake.history().select(["command", "posts"]))[-1] == ("withdraw", 1)


def test_a_withdrawal_reaches_backups_at_once_and_outlasts_pruning(lake):
    load(lake, [ORIGINAL, tweet(6)])
    lake.backup("backup")
    shutil.copytree(lake.path, "stale")
    (first := Lake("first")).restore("backup")
    assert "backup (point 1)" in first.withdraw("zanzibarquux")["backups"][0][0].as_py()
    lake.backup("backup", keep=1)
    (second := Lake("second")).restore("backup")
    assert ids(second) == ["6"] and is_gone(second)
    next(Path("stale/posts").glob("*.parquet")).unlink()
    Lake("stale").check(from_="backup")
    assert is_gone(Lake("stale"))


def test_an_older_point_obeys_later_hiding_in_its_order(lake):
    load(lake, [tweet(1), tweet(2)])
    lake.hide("id:1")
    lake.backup("backup")
    for change, query in ((lake.unhide, "id:1"), (lake.hide, "id:1,2"), (lake.unhide, "id:2")):
        change(query)
    lake.backup("backup")
    (restored := Lake("restored")).restore("backup", point=1)
    assert ids(restored) == ["2"]


def test_filters_spare_the_row_groups_without_a_copy(lake, monkeypatch):
    for number in range(1, 4):
        load(lake, [tweet(ID + 10 * number, f"post {number}")], f"c{number}")
    load(lake, [ORIGINAL], "a")
    load(lake, [tweet(ID + 3, user=BO, retweeted_status=QUOTE)], "b")
    lake.withdraw("id:99999", dry_run=True)
    for path in lake.path.glob("indexes/filters/*"):
        path.write_bytes(bytes(8) + path.read_bytes()[8:])
    assert rows(lake.withdraw(f"id:{ID}", dry_run=True))[0][:2] == (1, 1)
    read, opened = RowGroup.read, set()
    monkeypatch.setattr(RowGroup, "read", lambda group, columns: opened.add(group.path) or read(group, columns))
    lake.withdraw(f"id:{ID}")
    assert len(opened) == 2 and is_gone(lake)
    lake.undo("c1")
    assert len(list(lake.path.glob("indexes/filters/*"))) == 2


def test_a_large_log_and_large_batches_give_the_same_answers(lake):
    posts = [tweet(ID + n, f"zanzibar {n}", padding="x" * 400) for n in range(1200)]
    quotes = [
        tweet(ID + 5000 + n, "mine", user=BO, retweeted_status=tweet(7, quoted_status=posts[n])) for n in range(600)
    ]
    load(lake, posts)
    lake.withdraw("zanzibar")
    for collection in ("a", "b"):
        assert load(lake, [*posts, *quotes], collection)["rejected"] == 1200
    assert list(lake.path.glob("indexes/filters/withdrawals-*")) and is_gone(lake)


def test_another_tools_copies_go_too(lake):
    for post in (ORIGINAL, tweet(6), tweet(7)):
        load(lake, [post])
    DeltaTable(lake.path / "posts").optimize.compact()
    shutil.copytree(lake.path, "vacuumed")
    lake.withdraw(f"id:{ID}")
    assert sorted(polars.read_delta(str(lake.path / "posts"))["id"]) == ["6", "7"] and is_gone(lake)
    assert load(lake, [tweet(8)])["added"] == 1

    DeltaTable("vacuumed/posts").vacuum(0, dry_run=False, enforce_retention_duration=False)
    for change in (lambda other: other.withdraw(f"id:{ID}"), lambda other: load(other, [tweet(8)])):
        with pytest.raises(LakeError, match="Another tool has changed"):
            change(Lake("vacuumed"))
    assert len(polars.read_delta("vacuumed/posts")) == 3


def test_rejects_are_searched_for_many_texts_in_any_script(lake):
    posts = [tweet(ID + n, "".join(chr(0x4E00 + n + step) for step in range(45))) for n in range(2000)]
    cut = [json.dumps({"text": posts[9]["text"]}, ensure_ascii=escaped).encode()[:-2] for escaped in (True, False)]
    load(lake, [*posts, *cut, b"{other"])
    lake.withdraw("from:ada_x")
    assert lake.rejects()["record"].to_pylist() == [b"", b"", b"{other"]
