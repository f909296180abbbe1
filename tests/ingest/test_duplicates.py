"""Which copy of a post stands for it, and what becomes of the others."""

import pytest

from tests.helpers import cli, ids, load, mastodon_event, mastodon_status, rows, tweet

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.errors.LoadWarning")


def test_a_whole_text_replaces_one_that_the_api_cut(lake):
    start = "word " * 22
    load(lake, f"id,text\n7,{start}… https://t.co/abc\n".encode())
    load(lake, f"id,text\n7,{start}ending\n".encode())
    long = {"id": "8", "text": start * 2, "author_id": "1", "edit_history_tweet_ids": ["8"]}
    load(lake, [{"data": [long]}, {"data": [long | {"note_tweet": {"text": start * 3 + "ending"}}]}])
    assert ids(lake, "ending") == ["7", "8"]


def test_edits_and_copies_that_say_more_are_kept(lake):
    def skeet(operation, text):
        commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": "k", "record": {"text": text}}
        return {"did": "did:plc:a", "time_us": 2, "kind": "commit", "commit": commit}

    edits = [
        mastodon_event("status.update", mastodon_status(1234567, "second")),
        mastodon_status(1234567, "third", edited_at="2024-01-01"),
    ]
    cut = tweet(7654321, "the start…", truncated=True)
    row = load(lake, [mastodon_status(1234567), *edits, skeet("create", "hello"), skeet("update", "fourth"), cut, cut])
    assert (row["added"], row["duplicates"], row["notices"]) == (3, 4, 0)
    assert load(lake, b"id,text\n7654321,the start and the end\n")["duplicates"] == 1
    kept = lake.notices()
    assert rows(kept.select(["line", "kind"])) == [(2, "edit"), (3, "edit"), (5, "edit"), (2, "other-copy")]
    for word, record in zip(("second", "third", "fourth", "the end"), kept["record"].to_pylist(), strict=True):
        assert word.encode() in record
    assert len(lake.select()) == 3 and "fourth" in cli("notices", "--kind", "edit", "--format", "json").stdout
    lake.withdraw('id:7654321 OR id:"https://a.example/s/1234567"')
    assert [bool(record) for record in lake.notices()["record"].to_pylist()] == [False, False, True, False]
