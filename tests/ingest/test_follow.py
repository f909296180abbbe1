"""Following streams that stall, repeat and hang up; and gaps."""

import json
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from tests.compliance.test_withdrawal import everything_in
from tests.formats.test_other_json import status
from tests.helpers import COMMAND, cli, ids, lines, load, rows, tweet
from tests.replay import START, jetstream, mastodon, sky_event
from tweetlake import Lake
from tweetlake.ingest import precompiling
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head
from tweetlake.write import follower_merges

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.errors.LoadWarning")


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr("tweetlake.ingest.load._FOLLOW_SECONDS", 0.05)
    monkeypatch.setattr("tweetlake.sources.live.reconnecting.FIRST_WAIT_SECONDS", 0.02)
    monkeypatch.setattr("tweetlake.sources.live.jetstream.STALL_SECONDS", 0.5)
    monkeypatch.setattr("tweetlake.sources.live.mastodon_server.POLL_SECONDS", 0.05)
    monkeypatch.setattr("tweetlake.sources.live.mastodon_server.STALL_SECONDS", 0.5)


@contextmanager
def following(lake, service, **options):
    stop = threading.Event()
    thread = threading.Thread(target=lambda: Lake(lake.path).follow("live", service, stop=stop, **options))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def wait_for(lake, count, query=""):
    deadline = time.monotonic() + 60
    while not (lake.exists() and len(lake.select(query)) == count):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def total(lake, column):
    return sum(lake.loads()[column].to_pylist())


def test_jetstream_that_hangs_up_stalls_and_repeats(lake):
    events, cursors = [sky_event(number) for number in range(100)], []

    def handle(socket, cursor):
        cursors.append(cursor)
        for event in [event for event in events if event["time_us"] >= cursor - 5000][:40]:
            socket.send(json.dumps(event))
        if len(cursors) % 2 == 0:
            socket.recv()

    with jetstream(handle) as server:
        with following(lake, "bluesky", server=server):
            wait_for(lake, 100)
        gone = {
            "did": "did:plc:1",
            "time_us": START + 200_000,
            "kind": "account",
            "account": {"active": False, "status": "deleted"},
        }
        events += [sky_event(100), sky_event(0, operation="delete", microseconds=START + 150_000), gone]
        cursors.clear()
        with following(lake, "bluesky", server=server):
            wait_for(lake, 21, "is:deleted")
    assert cursors[0] == events[99]["time_us"]
    assert (total(lake, "added"), total(lake, "duplicates"), total(lake, "notices"), len(lake.select())) == (
        101,
        0,
        2,
        80,
    )
    assert len(lake.select().gaps()) == 0


def test_events_that_the_server_has_lost_are_a_gap(lake):
    late = START + 40 * 3_600_000_000

    def handle(socket, cursor):
        socket.send(json.dumps(sky_event(2, microseconds=late) if cursor else sky_event(0)))

    with jetstream(handle) as server, following(lake, "bluesky", server=server):
        wait_for(lake, 2)
    ((start, end, cause, missed),) = rows(lake.select().gaps())
    assert (end - start, cause.startswith("outage"), missed) == (timedelta(hours=40), True, None)
    assert cli("count", "--by", "day").stdout.count("outage") == 3


def test_only_matching_posts_are_kept_and_small_segments_are_merged(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.write.transaction._SMALL_MERGE_POSTS", 3)
    monkeypatch.setattr("tweetlake.ingest.reading._PATIENCE_SECONDS", 0.03)
    monkeypatch.setattr("tweetlake.sources.live.reconnecting._GATHER_SECONDS", 0)
    monkeypatch.setattr("tweetlake.sources.live.jetstream.STALL_SECONDS", 60)

    def handle(socket, cursor):
        for number in range(0, 60, 2):
            socket.send(json.dumps(sky_event(number, "Flooding here")))
            socket.send(json.dumps(sky_event(number + 1, "sunny")))
            wait_for(Lake(lake.path), number // 2 + 1)
        socket.recv()

    with jetstream(handle) as server, following(lake, "bluesky", server=server, match="flood* lang:en"):
        wait_for(lake, 30)
    assert (total(lake, "records"), len(lake.select("sunny")), len(lake.select(as_of=1))) == (30, 0, 1)
    assert lake.compact()["segments_before"][0].as_py() < 12


def test_a_large_merge_runs_beside_the_commits(lake, monkeypatch):
    for number in range(9):
        load(lake, [tweet(number)], f"c{number}")
    monkeypatch.setattr("tweetlake.write.transaction._SMALL_MERGE_POSTS", 3)
    monkeypatch.setattr("tweetlake.write.follower_merges._QUICK_POSTS", 3)

    def handle(socket, cursor):
        socket.send(json.dumps(sky_event((cursor - START) // 1000 + 1 if cursor else 0)))

    with jetstream(handle) as server, following(lake, "bluesky", server=server):
        deadline = time.monotonic() + 60
        while not list(lake.path.glob("indexes/group-*")):
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert len(lake.select("hello")) == total(lake, "added") > 9


@pytest.mark.parametrize("meanwhile", ["nothing", "withdraw", "compact"])
@pytest.mark.parametrize("has_written", [False, True])
def test_commits_go_on_while_segments_merge(lake, monkeypatch, meanwhile, has_written):
    monkeypatch.setattr("tweetlake.write.follower_merges._QUICK_POSTS", 0)
    monkeypatch.setattr("tweetlake.ingest.reading._PATIENCE_SECONDS", 0.03)
    monkeypatch.setattr("tweetlake.sources.live.reconnecting._GATHER_SECONDS", 0)
    monkeypatch.setattr("tweetlake.sources.live.jetstream.STALL_SECONDS", 60)
    merge, is_held, may_end = follower_merges.merged_into, threading.Event(), threading.Event()

    def held_merge(*arguments):
        merged = merge(*arguments) if has_written else None
        is_held.set()
        may_end.wait(60)
        return merged or merge(*arguments)

    def handle(socket, cursor):
        for number in range(13):
            socket.send(json.dumps(sky_event(number, "zanzibar" if number == 2 else "hello")))
            wait_for(Lake(lake.path), number + 1)
        socket.recv()

    monkeypatch.setattr(follower_merges, "merged_into", held_merge)
    with jetstream(handle) as server, following(lake, "bluesky", server=server):
        try:
            assert is_held.wait(60)
            wait_for(lake, 13)
            if meanwhile == "withdraw":
                lake.withdraw("zanzibar")
                assert not list(lake.path.glob("indexes/.partial-*"))
            elif meanwhile == "compact":
                lake.compact()
        finally:
            may_end.set()
    segments = read_head(Folder(lake.path)).manifest.segments
    # After a withdrawal the merge is dropped, and the last commit may or may not start it again.
    assert len(segments) in {"nothing": [4], "withdraw": [1, 12], "compact": [1]}[meanwhile]
    assert (b"zanzibar" in everything_in(lake.path)) == (meanwhile != "withdraw")
    assert (len(lake.select("hello")), len(lake.select(as_of=1)), len(lake.check())) == (12, 1, 0)
    assert not list(lake.path.glob("indexes/.partial-*"))


def test_a_busy_follower_has_another_process_compile(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.ingest.precompiling._LEAST_RECORDS", 2)
    before = set(psutil.Process().children())

    def handle(socket, cursor):
        socket.send(json.dumps(sky_event((cursor - START) // 1000 + 1 if cursor else 0)))

    with jetstream(handle) as server, following(lake, "bluesky", server=server):
        deadline = time.monotonic() + 60
        while not set(psutil.Process().children()) - before:
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert not set(psutil.Process().children()) - before
    # The follower ignores a failure of that process.
    precompiling._decode_sample()


def test_polling_mastodon_misses_nothing_and_waits_when_told(lake):
    statuses, asked = [status(1)], []

    def refuse():
        asked.append(time.monotonic())
        return {2: (429, [("Retry-After", "1")]), 4: (503,)}.get(len(asked))

    with mastodon(statuses, refuse=refuse) as server:
        with following(lake, "mastodon", server=server):
            wait_for(lake, 1)
            while len(asked) < 5:
                time.sleep(0.02)
        assert asked[2] - asked[1] >= 1
        statuses += map(status, range(2, 151))
        with following(lake, "mastodon", server=server):
            wait_for(lake, 150)
    assert total(lake, "records") == 150


def test_streaming_mastodon_catches_up_and_honours_deletions_after_a_restart(lake, monkeypatch):
    monkeypatch.setenv("TWEETLAKE_MASTODON_TOKEN", "secret")
    statuses, to_send = [status(1)], [("update", json.dumps(status(2)))]

    def stream(write):
        for name, data in to_send:
            write(f":thump\nevent: {name}\ndata: {data}\n\n".encode())
        time.sleep(0.7)

    with mastodon(statuses, stream) as server:
        with following(lake, "mastodon", server=server):
            wait_for(lake, 2)
        statuses += [status(2), status(3)]
        to_send[:] = [("delete", "1")]
        with following(lake, "mastodon", server=server):
            wait_for(lake, 1, "is:deleted")
        monkeypatch.setenv("TWEETLAKE_MASTODON_TOKEN", "wrong")
        assert "status 401" in lake.follow("live", "mastodon", server=server)["problem"][0].as_py()
    assert ids(lake) == [status(2)["uri"], status(3)["uri"]]


def test_standard_input_is_searchable_while_it_is_open_and_a_signal_commits(lake):
    process = subprocess.Popen(
        [*COMMAND, "follow", "live", "-", "--match", "-skip"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    )
    process.stdin.write(lines(tweet(1), {"text": "skip"}, {"text": "no id"}))
    wait_for(lake, 2)
    process.stdin.write(lines(tweet(2)))
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert len(lake.select()) == 3


def at(moment, number):
    return tweet(number, created_at=moment.isoformat())


def test_an_outage_is_a_gap_and_a_night_is_not(lake):
    first = datetime(2012, 10, 1, tzinfo=UTC)
    moments = [first + timedelta(minutes=2 * n) for n in range(720 * 6)]
    kept = [moment for moment in moments if moment.hour >= 6 and not (moment.day == 4 and 12 <= moment.hour < 15)]
    load(lake, [at(moment, number) for number, moment in enumerate(kept)])
    ((start, end, cause, missed),) = rows(lake.select().gaps())
    assert (start, end, cause) == (
        datetime(2012, 10, 4, 11, 58, tzinfo=UTC),
        datetime(2012, 10, 4, 15, tzinfo=UTC),
        "silence",
    )
    assert 85 <= missed <= 91
    assert len(lake.select("until:2012-10-03").gaps()) == 0
    assert lake.select().count(by="day", gaps=True)["gap"].to_pylist() == [None, None, None, "silence", None, None]
    cli("count", "--by", "hour", "-o", "chart.svg")
    assert "a gap in collecting" in Path("chart.svg").read_text()


def test_limit_notices_add_up_within_a_connection(lake):
    noon = datetime(2012, 10, 29, 12, tzinfo=UTC)
    late = {"limit": {"track": 4, "timestamp_ms": str(int(noon.timestamp() + 7200) * 1000)}}
    load(
        lake,
        [at(noon, 1), {"limit": {"track": 10}}, at(noon + timedelta(seconds=9), 2), {"limit": {"track": 25}}, late],
    )
    found = json.loads(cli("gaps", "--format", "json").stdout)
    assert [tuple(gap.values()) for gap in found] == [
        ("2012-10-29T12:00:00Z", "2012-10-29T12:00:09Z", "limit", 25),
        ("2012-10-29T14:00:00Z", "2012-10-29T14:00:00Z", "limit", 4),
    ]
