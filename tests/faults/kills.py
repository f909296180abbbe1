"""Kills at random moments, and a failure at each write step in turn. `python -m tests.faults.kills KILLS`

After each, the lake must open and pass `check`, and a rerun must give the same posts as an undisturbed run. Every run
is a fork of a process that has imported everything but touched no lake, so the time goes into the work.
"""

import errno
import hashlib
import importlib
import itertools
import logging
import os
import pickle
import pkgutil
import shutil
import signal
import sys
import tarfile
import threading
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

import tweetlake
from tests.helpers import deletion, lines
from tests.mariadb import Database, running_server
from tweetlake import Lake, TweetlakeError
from tweetlake.demo.tweets import made_up_tweets
from tweetlake.enrich import run as enrich
from tweetlake.ingest import load_round, reading
from tweetlake.store import commits

_TWEETS = list(made_up_tweets(900, 3))
# What may differ between two runs that give the same posts.
_UNSTABLE = ["load", "source", "line"]


def operations(url):
    def backed_up(folder):
        Lake(folder / "lake").backup(folder / "backup", keep=1)

    return {
        "load": lambda folder: Lake(folder / "lake").load("new", folder.parent / "more.jsonl"),
        "compact": lambda folder: Lake(folder / "lake").compact(),
        "enrich": lambda folder: Lake(folder / "lake").select("lang:en").enrich("clean,spam"),
        "withdraw": lambda folder: Lake(folder / "lake").withdraw("#storm"),
        "backup": backed_up,
        "sync": lambda folder: Lake(folder / "lake").sync(url),
        "hide": lambda folder: Lake(folder / "lake").hide("#storm"),
        "label": lambda folder: Lake(folder / "lake").label(folder.parent / "labels.csv"),
        "upgrade": lambda folder: len(Lake(folder / "old/lake").select()),
    }


def prepare(root):
    lake = Lake(root / "start/lake")
    for number, collection in enumerate("aab"):
        (path := root / f"{number}.jsonl").write_bytes(
            lines(*_TWEETS[number * 150 :][:200], deletion(_TWEETS[number]["id"]), b"{cut")
        )
        lake.load(collection, path)
        if not number:
            lake.backup(root / "start/backup")
    (root / "more.jsonl").write_bytes(lines(*_TWEETS[400:], deletion(_TWEETS[450]["id"])))
    (root / "labels.csv").write_text("id,label\n" + "".join(f"{tweet['id']},wet\n" for tweet in _TWEETS[:500:3]))
    with tarfile.open(Path(__file__).parents[1] / "store/format-2-with-everything.tar.gz") as packed:
        packed.extractall(root / "start/old", filter="data")


def outcome(name, folder):
    lake = Lake(folder / ("old/lake" if name == "upgrade" else "lake"))
    assert len(lake.check()) == 0
    if name == "backup":
        (lake := Lake(folder / "restored")).restore(folder / "backup")
    if name == "withdraw":
        files = [path for path in lake.path.rglob("*.parquet") if path.parent.name == "posts"]
        assert not any(
            "#storm" in text
            for path in files
            for text in pq.read_table(path)["text"].to_pylist()
            if text.endswith("#storm")
        )
    found = [
        lake.select(f"collection:{collection} (is:deleted OR -is:deleted) (is:hidden OR -is:hidden)")
        .search(raw=True)
        .drop_columns(_UNSTABLE)
        .to_pylist()
        for collection in lake.collections()["collection"].to_pylist()
    ]
    labels = lake.select().top("label").to_pylist() if name in ("label", "upgrade") else []
    return hashlib.sha256(repr((found, len(lake.select()), labels)).encode()).hexdigest()


def forked(work, kill_after=None):
    """The result of the work in a child process, or None if it was killed first."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            signal.alarm(120)
            os.write(writer, pickle.dumps(work()))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with os.fdopen(reader, "rb") as pipe:
        assert status == 0 or (kill_after is not None and status == -signal.SIGKILL), status
        return pickle.loads(pipe.read()) if status == 0 else None


def failing_at(step, work):
    """Whether the work came to that write step, which then fails as on a full disk."""
    steps = itertools.count()

    def count(*_):
        if next(steps) == step:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def counted(function):
        return lambda *arguments, **options: count() or function(*arguments, **options)

    def audit(event, arguments):
        is_write = event in ("os.rename", "os.remove") or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_write and "/trial" in str(arguments[0]):
            count()

    # An error that a thread swallows is a failure too.
    threading.excepthook = lambda _: os._exit(1)
    sys.addaudithook(audit)
    os.fsync, commits._commit_to_log = counted(os.fsync), counted(commits._commit_to_log)
    pq.ParquetWriter.write_table, pq.ParquetWriter.close = map(
        counted, (pq.ParquetWriter.write_table, pq.ParquetWriter.close)
    )
    try:
        work()
    except (TweetlakeError, OSError) as error:
        assert "No space left" in str(error), error
    return next(steps) > step


def run(root, url, kills, every_nth_step):
    random, counts, folder = Random(1), Counter(), root / "trial"
    forked(lambda: prepare(root))

    def fresh():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(root / "start", folder)

    for name, operation in operations(url).items():

        def timed(operation=operation):
            started = time.monotonic()
            operation(folder)
            return time.monotonic() - started

        def recovered(name=name, operation=operation):
            assert len((lake := Lake(folder / "lake")).check()) == 0 and len(lake.select()) > 0
            operation(folder)
            return outcome(name, folder)

        seconds = min(fresh() or forked(timed) for _ in range(2))
        expected = forked(lambda name=name: outcome(name, folder))
        while counts[name, "kills"] < kills / len(operations(url)):
            fresh()
            # A kill that comes too late is not counted.
            if forked(timed, kill_after=random.random() * seconds) is None:
                assert forked(recovered) == expected, name
                counts[name, "kills"] += 1
        for step in itertools.count(random.randrange(every_nth_step), every_nth_step):
            fresh()
            if not forked(lambda step=step, timed=timed: failing_at(step, timed)):
                break
            assert forked(recovered) == expected, (name, step)
            counts[name, "failures"] += 1
        print(f"{name}: {counts[name, 'kills']} kills, {counts[name, 'failures']} injected failures", flush=True)


def main(kills, every_nth_step=1):
    for module in pkgutil.walk_packages(tweetlake.__path__, "tweetlake."):
        if module.name.split(".")[1] not in ("__main__", "web", "links"):
            importlib.import_module(module.name)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    # Several commits in each run.
    load_round.SEGMENT_POSTS, reading.BLOCK_BYTES, enrich.ROUND_POSTS = 150, 100_000, 200
    with TemporaryDirectory() as name, running_server(Path(name)) as port:
        database = Database(port, "source")
        for number in (1, 2):
            database.add_archive(number, f"#tag{number}")
            cells = ("twitter-search", "", "ada", "1", "en", "web", "", "", 0, 0, "", 1351500000)
            database.insert(
                f"z_{number}", [(cells[0], f"row {n}", *cells[1:3], str(n), *cells[3:]) for n in range(300)]
            )
        run(Path(name), database.url, kills, every_nth_step)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
