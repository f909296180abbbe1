"""The promises: whole commits, resumed loads, marks, citable answers, and data that outlives the tool."""

import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from deltalake import DeltaTable

from tests.helpers import COMMAND, cli, deletion, file_of, ids, lines, load, rows, tweet
from tweetlake import Lake, LakeError, UsageError
from tweetlake.demo.tweets import write_tweets

# The command, with segments and blocks so small that a small load takes many commits.
IN_SMALL_STEPS = [
    sys.executable,
    "-c",
    "from tweetlake.ingest import load_round, reading; from tweetlake.cli import main;"
    "from tweetlake.formats.json import splitting; splitting._PIECE_BYTES = 1;"
    "load_round.SEGMENT_POSTS = 400; reading.BLOCK_BYTES = 1; main.run()",
]


@pytest.fixture
def _small_steps(monkeypatch):
    monkeypatch.setattr("tweetlake.ingest.load_round.SEGMENT_POSTS", 100)
    monkeypatch.setattr("tweetlake.ingest.reading.BLOCK_BYTES", 1)
    monkeypatch.setattr("tweetlake.formats.json.splitting._PIECE_BYTES", 1)
    monkeypatch.setattr("tweetlake.ingest.reading._RUN_BYTES", 1)
    monkeypatch.setattr("tweetlake.formats.chunks.CHUNK_BYTES", 8000)


@pytest.fixture(scope="module")
def big_file(tmp_path_factory):
    write_tweets(path := tmp_path_factory.mktemp("big") / "big.jsonl", 20_000, seed=5)
    return path


def segments(lake):
    return len(DeltaTable(lake.path / "posts").file_uris())


def wait_for_a_commit(lake, process):
    while not (lake.path / "posts/_delta_log" / f"{1:020}.json").exists():
        assert process.poll() is None
        time.sleep(0.005)


def test_one_post_for_each_id(lake):
    files = [file_of(lines(*map(tweet, numbers))) for numbers in ([1, 2, 1], [2, 3])]
    assert rows(lake.load("c", files).select(["added", "duplicates"])) == [(2, 1), (1, 1)]
    assert rows(lake.load("c", files).select(["added", "duplicates", "skipped"])) == [(0, 3, 3), (0, 2, 2)]
    assert ids(lake) == ["1", "2", "3"]
    assert lake.loads()["load"].to_pylist() == [1, 1]


@pytest.mark.parametrize("order", [1, -1])
def test_the_fuller_copy_wins_in_either_order(lake, order):
    for record in [tweet(9, "high water…", truncated=True), tweet(9, "high water 🌊 at dawn")][::order]:
        row = load(lake, [record])
    assert (row["replaced"], row["duplicates"]) == ((1, 0) if order == 1 else (0, 1))
    assert lake.select().search()["text"].to_pylist() == ["high water 🌊 at dawn"]


def test_an_answer_can_be_cited_and_a_load_taken_back(lake):
    load(lake, [tweet(1, "cut…", truncated=True), tweet(2), deletion(4)])
    load(lake, [tweet(1, "whole"), tweet(3), tweet(4), deletion(2), b"junk"])
    for _ in ("with loose marks", "with folded marks"):
        assert rows(lake.select(as_of=1).search(columns=["id", "text"])) == [("2", "hello"), ("1", "cut…")]
        assert (ids(lake), ids(lake, "is:deleted"), ids(lake, "load:2..")) == (["1", "3"], ["2", "4"], ["1", "3"])
        lake.compact()
    assert rows(lake.undo("c")) == [(2, 3)]
    assert rows(lake.select().search(columns=["id", "text"])) == [("2", "hello"), ("1", "cut…")]
    assert (len(lake.rejects()), len(lake.loads())) == (0, 1)
    assert load(lake, [tweet(5)])["load"] == 5
    with pytest.raises(UsageError, match="no step 6"):
        lake.select(as_of=6)


def test_undo_keeps_a_deletion_that_another_load_also_saw(lake):
    load(lake, [tweet(1), deletion(1)], "a")
    load(lake, [tweet(1)], "b")
    load(lake, [deletion(1)], "c")
    lake.compact()
    lake.undo("a")
    assert (ids(lake), ids(lake, as_of=2), lake.collections()["collection"].to_pylist()) == ([], ["1"], ["b", "c"])


def test_an_undone_file_loads_again(lake):
    source = file_of(lines(tweet(1)))
    load(lake, source)
    lake.undo("c")
    assert (len(lake.select()), len(lake.sql("FROM posts")), len(lake.collections())) == (0, 0, 0)
    assert load(lake, source)["added"] == 1


def test_copies_that_match_in_different_collections(lake):
    load(lake, [tweet(1, "x"), tweet(2, "x y")], "a")
    load(lake, [tweet(1, "y"), tweet(2, "x y")], "b")
    found = lake.select("(collection:a z) OR (collection:b y) OR id:2").search(columns=["id", "collection"])
    assert rows(found) == [("2", "a"), ("1", "b")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_has_grown_is_read_from_where_it_ended(lake, pack):
    whole = lines(tweet(1), b"junk", tweet(2), tweet(3))
    start = pack(whole[:-20])
    assert load(lake, file_of(start, "growing"))["added"] == 2
    row = load(lake, file_of(start + pack(whole[-20:]), "growing"))
    assert (row["added"], row["skipped"], row["problem"]) == (1, 3, None)
    assert rows(lake.select("id:3").search(columns=["line"])) == [(4,)]


def test_a_file_with_new_content_is_read_whatever_its_size_and_time(lake):
    load(lake, source := file_of(lines(tweet(1))))
    before = source.stat()
    source.write_bytes(lines(tweet(2)))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load(lake, source)["added"] == 1


@pytest.mark.usefixtures("_small_steps")
def test_the_result_does_not_depend_on_the_workers(tmp_path):
    records = [
        tweet(n * 7 % 900, f"copy {n}", truncated=n % 3 == 0) if n % 50 else {"text": "no id"} for n in range(1500)
    ]
    source, results = file_of(lines(*records)), []
    for workers in (1, 3):
        lake = Lake(tmp_path / f"lake-{workers}")
        results.append((load(lake, source, workers=workers), lake.select().search(raw=True)))
    assert results[0] == results[1]
    assert (results[0][0]["added"], len(results[0][1])) == (912, 912)


@pytest.mark.usefixtures("_small_steps")
@pytest.mark.parametrize("layout", ["lines", "array"])
def test_an_interrupted_load_goes_on_where_it_stopped(lake, layout):
    records = [tweet(number) if number % 100 else {"odd": 1} for number in range(1, 1001)]
    source = file_of(lines(*records) if layout == "lines" else json.dumps(records, indent=1).encode())

    def interrupt(status):
        if status.records > 450:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(lake, source, progress=interrupt)
    kept = len(lake.select())
    assert 0 < kept < 450
    assert len(list(lake.path.glob("posts/*.parquet"))) == segments(lake)
    row = load(lake, source)
    assert (row["records"], row["added"], row["rejected"]) == (1000, 990 - kept, 10)
    assert row["skipped"] >= kept
    assert (sum(lake.loads()["records"].to_pylist()), len(lake.rejects()), len(ids(lake))) == (1000, 10, 990)


@pytest.mark.parametrize("victim", ["driver", "worker", "interrupt"])
def test_a_killed_load_is_finished_by_running_it_again(lake, big_file, victim):
    process = subprocess.Popen(
        [*IN_SMALL_STEPS, "load", "c", big_file, "--workers", "2"], stderr=subprocess.PIPE, text=True
    )
    wait_for_a_commit(lake, process)
    workers = psutil.Process(process.pid).children()
    (workers[0] if victim == "worker" else process).send_signal(
        signal.SIGINT if victim == "interrupt" else signal.SIGKILL
    )
    errors = process.communicate(timeout=60)[1]
    assert process.returncode != 0
    assert "Traceback" not in errors
    assert victim != "worker" or "worker process stopped" in errors
    assert 0 < len(lake.select()) < 20_000
    load(lake, big_file)
    assert rows(lake.sql("SELECT count(*), count(DISTINCT id) FROM posts")) == [(20_000, 20_000)]
    assert sum(lake.loads()["records"].to_pylist()) == 20_000


def test_a_full_disk_gives_an_error_and_loses_nothing(lake, big_file):
    load(lake, [tweet(1)])

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    result = subprocess.run(
        [*COMMAND, "load", "c", big_file, "--workers", "1"], preexec_fn=limit, capture_output=True, text=True
    )
    assert (result.returncode, "cannot be written" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert ids(lake) == ["1"]
    assert len(list(lake.path.glob("posts/*.parquet"))) == 1
    assert load(lake, big_file)["added"] == 20_000


def test_two_writers_double_nothing(lake, big_file):
    command = [*IN_SMALL_STEPS, "load", "c", big_file, "--workers", "1"]
    writers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    wait_for_a_commit(lake, writers[0])
    seen = []
    while any(writer.poll() is None for writer in writers):
        seen.append(len(lake.select("#storm")))
        time.sleep(0.02)
    assert [writer.returncode for writer in writers] == [0, 0]
    assert seen == sorted(seen)
    assert DeltaTable(lake.path / "posts").count() == sum(lake.loads()["added"].to_pylist()) == 20_000


def test_a_load_takes_a_new_number_once_another_has_passed_it(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.ingest.load.COMMIT_SECONDS", 0.1)
    os.mkfifo("stream")
    slow = threading.Thread(target=lambda: Lake(lake.path).load("slow", "stream", workers=1))
    slow.start()
    with Path("stream").open("wb", buffering=0) as stream:
        stream.write(lines(*map(tweet, range(100))))
        while not (lake.exists() and len(lake.select())):
            time.sleep(0.02)
        assert load(lake, [tweet(100)], "quick")["load"] == 2
        stream.write(lines(tweet(101)))
    slow.join()
    assert (len(lake.select(as_of=2)), ids(lake, "load:3")) == (101, ["101"])


def test_small_loads_are_merged_by_tiers(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.write.transaction._SMALL_MERGE_POSTS", 20)
    for number in range(25):
        load(lake, [tweet(number)])
    assert segments(lake) < 10
    assert len(list(lake.path.glob("indexes/*"))) < 10
    assert [len(lake.select(as_of=number)) for number in (3, 25)] == [3, 25]
    assert lake.compact()["segments_after"].to_pylist() == [1] == [segments(lake)]


def test_dropped_files_outlive_running_readers_and_then_go(lake, monkeypatch):
    for number in range(3):
        load(lake, [tweet(number)])
    reader = lake.select().batches()
    lake.compact()
    assert len(reader.read_all()) == 3
    an_hour_on = time.time() + 3601
    monkeypatch.setattr("time.time", lambda: an_hour_on)
    lake.compact()
    assert len(list(lake.path.glob("posts/*.parquet"))) == 1


@pytest.mark.parametrize("damage", ["deleted", "cut", "empty", "read-only"])
def test_indexes_are_rebuilt(lake, damage, monkeypatch):
    load(lake, [tweet(1, "#a"), tweet(2)])
    (index,) = lake.path.glob("indexes/*")
    content = index.read_bytes()
    index.unlink()
    if damage in ("cut", "empty"):
        index.write_bytes(content[:-100] if damage == "cut" else b"")
    if damage == "read-only":
        # Permissions do not bind root, whom CI may run as.
        access = os.access
        monkeypatch.setattr("os.access", lambda path, mode: mode != os.W_OK and access(path, mode))
    assert ids(Lake(lake.path), "#a") == ["1"]
    # The directory at the end names the file's own numbering of rows, which is new each time.
    arrays = content[: -16 - int.from_bytes(content[-16:-8], "little")]
    assert not index.exists() if damage == "read-only" else index.read_bytes().startswith(arrays)


def test_an_index_without_a_checksum_is_rebuilt_and_is_no_fault(lake):
    load(lake, [tweet(1, "#a"), tweet(2)])
    (index,) = lake.path.glob("indexes/*")
    index.write_bytes(index.read_bytes().replace(b'"crc"', b'"old"'))
    assert len(Lake(lake.path).check()) == 0
    assert ids(Lake(lake.path), "#a") == ["1"] and b'"crc"' in index.read_bytes()


def test_counts_come_from_the_indexes_alone(lake):
    load(lake, [tweet(1, "#a #b"), tweet(2, "#a")])
    for path in lake.path.glob("posts/*.parquet"):
        path.unlink()
    assert rows(lake.select().count(by="day", per="hashtag")) == [("2012-10-29", "a", 2), ("2012-10-29", "b", 1)]
    assert rows(lake.select().related("a")) == [("b", 1, 0.5)]
    with pytest.raises(LakeError, match="missing or damaged"):
        lake.select().search()


def test_the_log_holds_no_text_and_other_tools_may_commit_to_it(lake):
    load(lake, [tweet(1, "secret words")])
    assert not any(
        b"secret" in path.read_bytes() or b"ada_x" in path.read_bytes() for path in lake.path.glob("posts/_delta_log/*")
    )
    DeltaTable(lake.path / "posts").alter.set_table_description("ours")
    load(lake, [tweet(2)])
    assert ids(lake) == ["1", "2"]


def test_a_newer_format_is_refused(lake):
    load(lake, [tweet(1)])
    (manifest,) = lake.path.glob("manifests/*")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99, "unknown": 1}))
    for arguments in (["count"], ["load", "c", file_of(lines(tweet(2)))]):
        assert "format version 99" in cli(*arguments, status=1).stderr


def test_a_manifest_may_hold_a_lone_surrogate_but_not_lack_its_segments(lake):
    load(lake, [tweet(1)])
    lake.backup("backup")
    (manifest,) = lake.path.glob("manifests/*")
    content, point = json.loads(manifest.read_text()), Path("backup/points/1.json")
    content["collections"]["c"]["keyword"] = "a\udcff"
    manifest.write_text(json.dumps(content))
    point.write_text(json.dumps({"created_at": "2026-01-01T00:00:00+00:00", "manifest": content}))
    (restored := Lake("restored")).restore("backup")
    assert ids(Lake(lake.path)) == ids(restored) == ["1"]
    del content["segments"]
    manifest.write_text(json.dumps(content))
    assert "is damaged" in cli("count", status=1).stderr


def test_a_lake_without_its_log_is_not_taken_for_an_empty_one(lake):
    load(lake, [tweet(1)])
    shutil.rmtree(lake.path / "posts/_delta_log")
    assert "lost its log" in cli("compact", status=1).stderr
    assert len(list(lake.path.glob("posts/*.parquet"))) == 1


def test_a_folder_of_other_things_does_not_become_a_lake():
    assert "not a lake" in cli("load", "c", file_of(lines(tweet(1))), "--lake", ".", status=1).stderr


def test_collections_combine_as_sets_of_posts(lake):
    load(lake, [tweet(1), tweet(2)], "a")
    load(lake, [tweet(1), tweet(3)], "b")
    assert ids(lake, "collection:a collection:b") == ["1"]
    assert ids(lake, "collection:a -collection:b") == ids(lake, "-collection:b") == ["2"]
    assert ids(lake, "collection:a -collection:b", as_of=1) == ["1", "2"]
    assert ids(lake, "collection:a OR collection:b") == ["1", "2", "3"]
    assert rows(lake.select().top("collection")) == [("a", 2), ("b", 2)]


def test_a_local_folder_may_have_the_name_of_the_cache(tmp_path):
    under = tmp_path / "tweetlake-stores" / "server" / "s3" / "bucket"
    load(lake := Lake(under / "lake"), [tweet(1), tweet(2)])
    lake.backup(under / "backup")
    (restored := Lake(under / "restored")).restore(under / "backup")
    assert lake.location == str(under / "lake") and ids(lake) == ids(restored) == ["1", "2"]
    assert rows(restored.sql("SELECT count(*) FROM posts")) == [(2,)] and len(restored.check()) == 0
