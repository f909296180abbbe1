"""What the upgrade of a lake of format 2 keeps, and what it mends. `make_old_lake.py` made the lake and its backup."""

import shutil
import tarfile
from pathlib import Path

import polars
import pytest

from tests.helpers import cli, ids, load, rows, tweet, values_of
from tests.store.make_old_lake import EDIT, FIRST
from tweetlake import Lake, LakeError

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.RevisedWarning", "ignore::tweetlake.LoadWarning")

SHOWN = [
    *("as edited", "election 1001", "election 1002", "election 1003", "flood 1001", "flood 1002", "flood 1003"),
    *(
        "no id here",
        "no id here",
        "no id here",
        "nor here",
        "second wording",
        "somewhere",
        "the rivers are rising fast",
    ),
]


@pytest.fixture(autouse=True)
def _unpacked(_in_a_scratch_folder):
    with tarfile.open(Path(__file__).with_name("format-2-with-everything.tar.gz")) as packed:
        packed.extractall(filter="data")


def assert_whole(lake):
    assert sorted(values_of(lake, "text", "-collection:numbered")) == SHOWN
    assert (ids(lake, "is:deleted"), len(lake.select("is:private")), ids(lake, "has:geo")) == (["2", "3"], 2, [])
    assert (ids(lake, "lemma:river"), ids(lake, "label:wet"), ids(lake, "label:edited")) == (["1"], ["1"], [EDIT])
    assert lake.versions("https://a.example/s/11")["text"].to_pylist() == ["as first written", "as edited"]
    assert lake.versions(FIRST)["shown"].to_pylist() == [False, True]
    assert len(lake.select("collection:numbered")) == 120
    assert values_of(lake, "verified", "id:1 collection:tweets") == [True]
    assert lake.withdrawals()["id"].to_pylist() == ["4"] and len(lake.check()) == 0


def test_an_old_lake_opens_whole(lake):
    assert_whole(lake)
    assert lake.history()["command"].to_pylist() == [*["load"] * 7, "upgrade"]
    assert ids(lake, "from:ada_x", as_of=6) == ["1", "2", "3"]
    assert rows(lake.select("lang:en").enrich("clean")) == [("clean", 0, 0)]
    assert "visibility" in polars.read_delta("lake/posts").columns
    assert load(lake, [tweet(4, "withdrawn words"), tweet(77)])["rejected"] == 1 and ids(lake, "label:later") == ["77"]


def test_its_sources_add_nothing_under_any_name(lake):
    for collection, name in [
        ("tweets", "tweets.jsonl"),
        ("flood", "flood.csv"),
        ("plain", "plain.csv"),
        ("numbered", "numbered.csv"),
        ("statuses", "statuses.jsonl"),
    ]:
        for source in (name, shutil.copy(name, f"copy-of-{name}")):
            row = load(lake, Path(source), collection)
            assert (row["added"], row["replaced"]) == (0, 0), source
    assert_whole(lake)
    assert lake.reread()["posts"].to_pylist() > [len(SHOWN)]
    assert_whole(lake)


def test_old_backups_restore(lake):
    lake.backup("backup")
    assert len(lake.check()) == 0 and not list(Path("lake").glob("indexes/*"))
    (latest := Lake("latest")).restore("backup")
    assert_whole(latest)
    (first := Lake("first")).restore("backup", point=1)
    assert sorted(values_of(first, "text", "-collection:numbered")) == SHOWN and ids(first, "has:geo") == []
    assert_whole(lake)
    assert lake.backup("backup")["point"].to_pylist() == [4]


def test_the_command_says_that_it_upgrades_and_a_failure_loses_nothing(lake, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr("tweetlake.ingest.upgrade.is_writable", lambda folder: False)
        assert "cannot be written to upgrade it" in cli("count", status=1).stderr

    def fail(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(LakeError, match="No space left"):
        patch.setattr("tweetlake.store.commits._commit_to_log", fail)
        lake.select()
    assert "Upgrading the lake" in caplog.text
    assert_whole(lake)
