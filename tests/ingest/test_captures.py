"""Every record that differs is kept, and which of them stands for its post."""

import csv
import itertools
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.helpers import file_of, ids, lines, load, mastodon_event, mastodon_status, rows, tweet, values_of
from tests.model.world import snowflake
from tweetlake import Lake

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.errors.LoadWarning")

ID, LATER_ID = (snowflake(datetime(2012, 10, 29, 12, minute, tzinfo=UTC)) for minute in (0, 5))


def skeet(operation, time, text=None):
    commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": "k", "record": {"text": text}}
    return {"did": "did:plc:a", "time_us": 1_700_000_000_000_000 + time, "kind": "commit", "commit": commit}


def version(post_id, text):
    return {"id": post_id, "text": text, "author_id": "70", "edit_history_tweet_ids": [ID, LATER_ID]}


def table(*cells, header="id,text"):
    return "\n".join([header, *cells, ""]).encode()


@pytest.fixture(params=["one file", "one load each", "one collection each"])
def load_all(request, lake):
    def load_all(*sources):
        if request.param == "one file":
            return lake.load(
                "c", [file_of(lines(source) if isinstance(source, dict) else source) for source in sources]
            )
        for number, source in enumerate(sources):
            load(
                lake, [source] if isinstance(source, dict) else source, "c" if "load" in request.param else f"c{number}"
            )
        return None

    return load_all


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("lesser", "greater"),
    [
        (tweet(ID, "streamed", favorite_count=0), tweet(ID, "stands", favorite_count=900)),
        (tweet(ID, "cut…", truncated=True, favorite_count=900), tweet(ID, "stands")),
        (mastodon_status(1234567, "first"), mastodon_status(1234567, "stands", edited_at="2024-01-01T00:00:00Z")),
        (
            mastodon_status(1234567, "first"),
            mastodon_event("status.update", mastodon_status(1234567, "stands", created_at="2024-01-01")),
        ),
        (skeet("create", 1, "first"), skeet("update", 2, "stands")),
        (version(ID, "first") | {"public_metrics": {"like_count": 9}}, version(LATER_ID, "stands")),
    ],
)
def test_the_greater_capture_stands_in_either_order(lake, load_all, lesser, greater, order):
    load_all(*[lesser, greater][::order])
    ((post_id, text),) = rows(lake.select().search(columns=["id", "text"]))
    assert text == "stands"
    assert lake.versions(post_id)["shown"].to_pylist() == [False, True][::order]
    assert len(lake.check()) == 0


def test_only_an_equal_record_is_merely_counted(lake):
    records = [tweet(ID, "first"), tweet(ID, "first"), tweet(ID, "another text"), tweet(ID, "another text")]
    counts = [(row["added"], row["duplicates"], row["kept"]) for row in (load(lake, records), load(lake, records))]
    assert counts == [(1, 3, 1), (0, 4, 0)]
    assert rows(lake.versions(ID).select(["line", "text", "shown"])) == [(1, "first", True), (3, "another text", False)]
    assert lake.loads()["kept"].to_pylist() == [1, 0]
    row = load(lake, table(f"{ID},first,43.3,promo", header="id,text,lat,coded"))
    assert (row["kept"], b"promo" in lake.versions(ID, raw=True)["raw"][2].as_py()) == (1, True)


def test_an_edited_tweet_is_found_and_deleted_by_any_of_its_ids(lake):
    load(lake, [version(ID, "first #flood"), version(LATER_ID, "second #flood"), tweet(5, retweeted_status=tweet(ID))])
    assert ids(lake, "#flood") == ids(lake, f"id:{ID}") == ids(lake, "is:edited") == [LATER_ID]
    assert lake.versions(ID)["id"].to_pylist() == [ID, LATER_ID]
    load(lake, [{"delete": {"status": {"id_str": LATER_ID}}}])
    assert (ids(lake), len(lake.versions(ID)), len(lake.versions(ID, show_deleted=True))) == ([], 0, 2)


@pytest.mark.parametrize(
    "events",
    list(itertools.permutations([skeet("create", 1, "first"), skeet("delete", 2), skeet("create", 3, "second")])),
)
def test_a_post_that_is_made_again_under_its_key(lake, load_all, events):
    load_all(*events)
    assert values_of(lake, "text") == ["second"]
    assert sorted(lake.versions(ids(lake)[0])["text"].to_pylist()) == ["first", "second"]


@pytest.mark.parametrize("first", [1, 1001])
def test_two_tables_with_the_same_numbers_share_no_post(lake, load_all, first):
    flood, election = (
        table(*(f"{n},{topic} {n}" for n in range(first, first + 50))) for topic in ("flood", "election")
    )
    load_all(flood, election, flood, tweet(first, "a tweet"), tweet(first + 1, f"flood {first + 1}"))
    assert [len(lake.select(query)) for query in ("", "flood", "election", f"id:{first}")] == [101, 50, 50, 3]
    lake.withdraw("flood")
    assert len(lake.select("election")) == 50


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("cell", ["2.6288E+17", ""])
def test_a_row_without_a_sound_id_is_the_post_with_its_author_time_and_text(lake, load_all, cell, order):
    same, other = f"{cell},hello,ADA_X,2012-10-29 12:00:00", f"{cell},hello,bo_x,2012-10-29 12:00:00"
    load_all(
        *[tweet(ID), table(same, other, header="id,text,user,date")][::order], table(same, header="id,text,user,date")
    )
    assert (len(lake.select()), ids(lake, "from:ada_x")) == (2, [ID])


def test_a_double_post_stays_two_posts(lake):
    load(lake, table("hello,ada_x,2012-10-29 12:00:00", header="text,user,date"))
    load(lake, [tweet(ID), tweet(int(ID) + 1)])
    assert ids(lake) == [ID, str(int(ID) + 1)]


def test_saving_a_table_again_changes_no_id(lake):
    cells = [["text", "user", "date", "code"], *[["good morning", "ada_x", "2012-10-29 12:00", "1"]] * 2]
    load(lake, table(*map(",".join, cells[1:]), header=",".join(cells[0])))
    before = ids(lake)
    with Path("again.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";", quoting=csv.QUOTE_ALL).writerows([*row[:3], "note"] for row in cells)
    assert (load(lake, Path("again.csv"))["added"], ids(lake), len(before)) == (0, before, 2)


@pytest.mark.parametrize("start", [f"id,text\n{ID},", "id,text\n7,", "user,text\nada_x,"])
def test_a_last_cell_that_was_half_written_is_completed(lake, start):
    for text in ("the bridge", "the bridge is", "the bridge is not safe\n"):
        load(lake, file_of(f"{start}{text}".encode(), "growing.csv"))
        assert values_of(lake, "text") == [text.strip()]
    assert values_of(Lake("lake"), "text", "bridge") == ["the bridge is not safe"]
    assert lake.select(as_of=2).search()["text"].to_pylist() == ["the bridge is"]
