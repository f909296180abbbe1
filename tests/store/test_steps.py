"""Every change has a number, and what can be cited by it."""

import json
import subprocess
import warnings

import pytest

from tests.helpers import COMMAND, cli, deletion, file_of, ids, lines, load, rows, tweet
from tweetlake import RevisedWarning, UsageError
from tweetlake.api.commands import COMMANDS


def test_each_change_has_a_row_and_a_question_has_none(lake):
    load(lake, file_of(lines(tweet(1, "secret"), tweet(2)), "a.jsonl"))
    lake.describe("c", keyword="#flood")
    lake.describe("c")
    lake.select().count()
    lake.hide("secret", reason="a complaint")
    lake.withdraw("secret")
    lake.undo("c")
    history = lake.history()
    assert rows(history.select(["number", "command"])) == list(
        enumerate(["load", "describe", "hide", "withdraw", "undo"], 1)
    )
    assert history["posts"].to_pylist()[:4] == [2, 0, 1, 1]
    assert json.loads(history["options"][0].as_py()) == {"collection": "c", "sources": "a.jsonl"}
    assert not [word for word in ("secret", "complaint") if word in str(history.to_pylist())]
    assert len(lake.history(as_of=2)) == 2


def test_the_history_keeps_no_password():
    recorded = COMMANDS["sync"].recorded(
        {"url": "mysql://ada:p@ss/w@db.example/t", "move_to": "mysql://db/a?password=x"}
    )
    assert recorded == {"url": "mysql://db.example/t", "move_to": "mysql://db/a"}


def test_a_running_load_cannot_be_cited(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.ingest.load_round.SEGMENT_POSTS", 10)
    monkeypatch.setattr("tweetlake.ingest.reading.BLOCK_BYTES", 1)
    monkeypatch.setattr("tweetlake.ingest.reading._RUN_BYTES", 1)
    monkeypatch.setattr("tweetlake.formats.chunks.CHUNK_BYTES", 2000)
    load(lake, [tweet(0)])
    seen = []

    def look(status):
        if len(lake.select()) > 1:
            seen.append(lake.select().last_load)
            assert lake.select().step_in_words.startswith("during step 2")
            assert lake.select(as_of=1).step_in_words == "as of step 1"
            with pytest.raises(UsageError, match="still running"):
                lake.select(as_of=2)

    load(lake, [tweet(n) for n in range(1, 101)], progress=look)
    assert (set(seen), lake.select().last_load, len(lake.select(as_of=2))) == ({1}, 2, 101)
    assert rows(lake.history().select(["number", "posts", "finished"])) == [(1, 1, True), (2, 100, True)]


@pytest.mark.parametrize(
    "erase", [lambda lake: lake.undo("b"), lambda lake: lake.drop("b"), lambda lake: lake.withdraw("id:2")]
)
def test_an_answer_says_when_an_erasure_has_changed_it(lake, erase):
    load(lake, [tweet(1)], "a")
    load(lake, [tweet(2)], "b")
    erase(lake)
    with pytest.warns(RevisedWarning, match="in step 3"):
        assert ids(lake, as_of=2) == ["1"]
    assert cli("count", "--as-of", "2").stderr.count("may have changed") == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert ids(lake, as_of=1) == ids(lake, as_of=3) == ["1"]


def test_hiding_erases_nothing_and_is_pinned(lake):
    original = tweet(1, "a rumour")
    load(lake, [original, tweet(2, retweeted_status=original), tweet(3), deletion(3)])
    assert "would hide every post" in cli("hide", status=2).stderr
    assert rows(lake.hide("id:1")) == [(1,)] and rows(lake.hide("id:1,2")) == [(0,)]
    load(lake, [tweet(4, retweeted_status=original), original | {"favorite_count": 5}], "later")
    assert (ids(lake), ids(lake, "is:hidden"), ids(lake, as_of=1)) == ([], ["1", "2", "4"], ["1", "2"])
    assert rows(lake.unhide("id:2")) == [(0,)]
    assert cli("unhide", "rumour", "--format", "csv").stdout.split() == ["posts", "3"]
    assert (ids(lake), ids(lake, as_of=3)) == (["1", "2", "4"], [])


@pytest.mark.parametrize("order", [1, -1])
def test_a_tables_retweets_go_with_their_deleted_original(lake, order):
    text = "word " * 27 + "end"
    retweets = [f"RT @ada_x: {text}", f"RT @ada_x: {text}"[:139] + "…", "RT @ada_x: other words", f"RT @bo_x: {text}"]
    table = "\n".join(["id,text", *(f"{n},{retweet}" for n, retweet in enumerate(retweets, 11)), ""]).encode()
    for source in [[tweet(1, text)], [deletion(1)], table][::order]:
        load(lake, source)
    assert (ids(lake), ids(lake, "is:deleted")) == (["13", "14"], ["1", "11", "12"])


def test_load_and_collections_say_what_is_left_out(lake, caplog):
    locked = {"id_str": "71", "screen_name": "bo", "protected": True}
    load(lake, [tweet(1), tweet(2), tweet(3), tweet(4, user=locked)])
    lake.hide("id:3")
    printed = subprocess.run(
        [*COMMAND, "load", "other", file_of(lines(deletion(1)))], capture_output=True, text=True, check=True
    )
    assert "1 private. A query shows them with is:private" in caplog.text
    assert "1 deleted, 1 private, 1 hidden" in printed.stderr
    assert rows(lake.collections().select(["posts", "deleted", "private", "hidden"])) == [(1, 1, 1, 1), (0, 0, 0, 0)]
    caplog.clear()
    load(lake, [tweet(5)])
    assert caplog.text == ""
