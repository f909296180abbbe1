"""Lakes, sources and backups in a real S3-compatible server."""

import gzip
import os
import subprocess
from pathlib import Path

import pytest

from tests.helpers import COMMAND, cli, deletion, file_of, ids, lines, load, rows, tweet
from tests.s3 import SECRET, S3Server
from tests.serving import eventually, serving
from tweetlake import Lake, LakeError, NetworkError, UsageError
from tweetlake.demo.tweets import made_up_tweets
from tweetlake.runtime import object_stores
from tweetlake.store.folder import Folder
from tweetlake.write.transaction import open_transaction

pytestmark = pytest.mark.xdist_group("s3")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    (server := S3Server(tmp_path_factory.mktemp("s3"))).start()
    yield server
    server.stop()


@pytest.fixture
def prefix(server, monkeypatch, tmp_path):
    for name, value in (server.environment | {"TWEETLAKE_CACHE": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    return f"s3://archive/{tmp_path.name}"


def from_another_machine(monkeypatch, url):
    monkeypatch.setenv("TWEETLAKE_CACHE", f"{os.environ['TWEETLAKE_CACHE']}-other")
    return Lake(url)


def test_every_command_gives_what_it_gives_on_disk(prefix, monkeypatch):
    tweets = list(made_up_tweets(900, 1))
    sources = {
        "a.jsonl.gz": gzip.compress(lines(*tweets[:600], b"{")),
        "more/b.jsonl": lines(*tweets[500:], deletion(tweets[0]["id"])),
    }
    Path("in/more").mkdir(parents=True)
    for name, content in sources.items():
        object_stores.upload(file_of(content, f"in/{name}"), f"{prefix}/in/{name}")
    file_of(b'name = "town"\nkey = "raw.user.location"', "town.toml")
    file_of(f"id,label\n{tweets[5]['id']},x".encode(), "labels.csv")
    changes = [
        "index add town.toml",
        "enrich --steps clean,spam",
        "label labels.csv",
        "rename a b",
        "compact",
        f"withdraw id:{tweets[9]['id']} --yes",
    ]
    questions = [
        "collections",
        "search storm --columns id,text,lemmas,labels",
        "top town",
        "count --by week",
        "topics",
        "rank retweet",
    ]
    questions += ["export --format raw", "links report", "check", "similar 1000"]
    answers = []
    for lake, source in (("lake", "in"), (f"{prefix}/lake", f"{prefix}/in")):
        assert "Skipped 1,002" in [cli("load", "a", source, "--lake", lake) for _ in range(2)][1].stderr
        for command in changes:
            cli(*command.split(), "--lake", lake)
        from_another_machine(monkeypatch, lake)
        answers.append([cli(*command.split(), "--lake", lake).stdout for command in questions])
        answers[-1].append(rows(Lake(lake).sql("SELECT lang, count(*) FROM posts GROUP BY 1 ORDER BY 1")))
    assert answers[0] == answers[1]
    stored = object_stores.objects_under(f"{prefix}/lake")
    assert sum(name.endswith(".parquet") and "/posts/segment" in name for name in stored) == 1
    assert sum(name.endswith(".index") for name in stored) == 1 and not list(Path().glob("cache*/**/*.parquet"))
    assert not any(SECRET.encode() in object_stores.read(name)[0] for name in stored)
    with serving(f"{prefix}/lake", "--workers", "1") as client:
        load(Lake(f"{prefix}/lake"), [tweet(1, "zebra", lang="en"), tweet(2, lang="en")])
        assert client.get("/api/count", q="zebra").json() == [{"count": 1}]
        eventually(
            lambda: (
                b"zebra" in client.get("/q3?uid_start=70&uid_end=70&time_start=0&time_end=2000000000&n1=5&n2=5").body
            )
        )


def test_backups_go_both_ways(prefix, lake, monkeypatch):
    load(lake, [tweet(1000001, "gone"), tweet(2)])
    lake.backup(f"{prefix}/backup")
    assert rows(lake.withdraw("gone"))[0][3] == [f"{prefix}/backup (point 1)"]
    assert lake.backup(f"{prefix}/backup")["point"][0].as_py() == 2
    from_another_machine(monkeypatch, f"{prefix}/lake").restore(f"{prefix}/backup", point=1)
    remote = from_another_machine(monkeypatch, f"{prefix}/lake")
    assert ids(remote) == ["2"] and len(remote.check()) == 0
    with pytest.raises(UsageError, match="never overwrites"):
        remote.restore(f"{prefix}/backup")
    remote.backup("home")
    object_stores.remove(
        next(name for name in object_stores.objects_under(f"{prefix}/lake/posts") if "segment" in name)
    )
    assert remote.check(from_="home")["repaired"].to_pylist() == [True] and len(remote.check()) == 0
    lake.backup(f"{prefix}/backup", keep=1)
    assert sum("/segment-" in name for name in object_stores.objects_under(f"{prefix}/backup")) == 1


def test_two_machines_write_at_once(prefix):
    load(lake := Lake(f"{prefix}/lake"), [tweet(0)])
    writers = [
        subprocess.Popen(
            [*COMMAND, "load", "c", file_of(lines(*map(tweet, range(start, start + 3000)))), "--lake", lake.location],
            env=os.environ | {"TWEETLAKE_CACHE": f"cache{start}"},
        )
        for start in (0, 1000, 2000)
    ]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert sum(lake.loads()["added"].to_pylist()) == len(lake.select()) == 5000 and len(lake.check()) == 0


def test_a_stalled_writer_loses_its_turn_and_commits_nothing(prefix, monkeypatch):
    load(lake := Lake(f"{prefix}/lake"), [tweet(1)])
    with pytest.raises(LakeError, match="taken over"), open_transaction(Folder.named(lake.location)) as transaction:
        object_stores.upload(file_of(b"another writer 1"), f"{prefix}/lake/write.lock")
        transaction.manifest.collections["c"]["keyword"] = "late"
        transaction.commit()
    # That other writer has died.
    monkeypatch.setattr("tweetlake.store.lease.LEASE_SECONDS", 1)
    load(lake, [tweet(2)])
    assert lake.describe("c")["keyword"][0].as_py() is None and ids(lake) == ["1", "2"]


def test_the_cache_stays_within_its_size(prefix, monkeypatch):
    load(Lake(f"{prefix}/lake"), [tweet(1)])
    monkeypatch.setenv("TWEETLAKE_CACHE_GIB", "0")
    lake = Lake(f"{prefix}/lake")
    assert ids(lake, "hello") == ["1"] and not list(lake.path.glob("indexes/*"))
    load(lake, [tweet(2)])
    lake.compact()
    assert ids(lake) == ["1", "2"]


def test_a_server_that_goes_away_in_mid_load(prefix, server, monkeypatch):
    monkeypatch.setattr("tweetlake.ingest.load_round.SEGMENT_POSTS", 100)
    monkeypatch.setattr("tweetlake.ingest.reading.BLOCK_BYTES", 1000)
    monkeypatch.setattr("tweetlake.formats.json.splitting._PIECE_BYTES", 1)
    monkeypatch.setattr("tweetlake.store.lease.LEASE_SECONDS", 1)
    lake, source, stopped = Lake(f"{prefix}/lake"), file_of(lines(*map(tweet, range(20_000)))), []

    def stop_midway(status):
        if status.records > 8000 and not stopped:
            stopped.append(True)
            server.stop()

    try:
        with pytest.raises(NetworkError, match="What was committed is safe"):
            lake.load("c", source, progress=stop_midway)
    finally:
        server.start()
    assert 0 < eventually(lambda: len(Lake(lake.location).select())) < 20_000
    load(lake, source)
    assert sum(lake.loads()["added"].to_pylist()) == len(lake.select()) == 20_000 and len(lake.check()) == 0


def test_wrong_addresses_and_credentials(prefix, monkeypatch):
    assert "secret" not in cli("count", "--lake", "s3://key:secret@archive/x", status=2).stderr
    assert "no lake at s3://archive/" in cli("count", "--lake", f"{prefix}/none", status=1).stderr
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "stranger")
    assert "credentials" in cli("count", "--lake", f"{prefix}/none", status=1).stderr
