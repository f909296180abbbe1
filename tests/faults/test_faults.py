"""A little of the fault suite, and the faults that need only one trial."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.helpers import COMMAND, deletion, file_of, ids, lines, load, tweet
from tests.programs import require
from tests.serving import eventually
from tweetlake import Lake, LakeError
from tweetlake.store import commits
from tweetlake.store.manifest import Manifest, listed_files

ROOT = Path(__file__).parents[2]


def soak(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_kills_and_failed_writes():
    require("mariadbd", "mariadb-server")
    assert soak("tests.faults.kills", "18", "15").count("2 kills") == 9


def test_fuzzed_inputs():
    pytest.importorskip("atheris")
    assert soak("tests.faults.fuzz", "300").count("inputs") == 10


def test_data_reaches_the_disk_before_its_commit(lake, monkeypatch):
    flushed, checked, fsync, to_log = set(), [], os.fsync, commits._commit_to_log

    def committing(folder, table, actions, number):
        manifest = Manifest.from_json(folder.manifest(number).read_bytes())
        files = [*listed_files(folder, manifest), folder.manifest(number)]
        assert {path.stat().st_ino for file in files for path in (file, file.parent)} <= flushed
        checked.extend(files)
        to_log(folder, table, actions, number)

    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino) or fsync(descriptor))
    monkeypatch.setattr(commits, "_commit_to_log", committing)
    load(lake, [tweet(1), tweet(2), b"{"])
    lake.withdraw("id:1")
    assert len(checked) > 8


def test_a_read_only_lake_answers_and_refuses_changes(lake, monkeypatch):
    load(lake, [tweet(1, "#a", retweeted_status=tweet(2))])
    for path in lake.path.glob("indexes/*"):
        path.unlink()

    # Permissions do not bind root, so the system's refusal is made here.
    def refusing(function, is_write):
        def call(path, *arguments, **options):
            if str(lake.path) in str(path) and is_write(*arguments):
                raise OSError(30, "Read-only file system")
            return function(path, *arguments, **options)

        return call

    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    monkeypatch.setattr(os, "open", refusing(os.open, lambda flags, *_: flags & (os.O_WRONLY | os.O_RDWR)))
    before, lake = sorted(lake.path.rglob("*")), Lake(lake.path)
    assert ids(lake) == ["1"] and len(lake.select().edges("retweet")) == 1 and len(lake.check()) == 0
    for change in (lake.compact, lambda: lake.withdraw("id:1"), lambda: load(lake, [tweet(3)])):
        with pytest.raises(LakeError, match="cannot be written: Read-only"):
            change()
    assert sorted(lake.path.rglob("*")) == before


def test_ctrl_c_stops_a_load_cleanly(lake):
    with subprocess.Popen([*COMMAND, "load", "c", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(lines(*map(tweet, range(30_000))))
        process.stdin.flush()
        eventually(lake.exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 1 and b"Traceback" not in process.stderr.read()
    assert len(lake.check()) == 0
    load(lake, [*map(tweet, range(30_000))])
    assert len(lake.select()) == 30_000


NUMBERS = st.lists(st.integers(100_000, 100_030), min_size=1, max_size=8)


class WritersAndReaders(RuleBasedStateMachine):
    """Each step runs its changes at once, beside a reader. They are chosen so that their order does not matter."""

    def __init__(self):
        super().__init__()
        self._folder = TemporaryDirectory()
        self.root, self.steps = Path(self._folder.name), 0
        self.held, self.deleted, self.withdrawn = {"a": {1}, "b": set()}, set(), set()
        self.load("a", [1], [])

    def load(self, collection, numbers, deleted):
        source = file_of(
            lines(*map(tweet, numbers), *map(deletion, deleted)), self.root / f"{collection}{self.steps}.jsonl"
        )
        load(Lake(self.root / "lake"), source, collection)

    def visible(self):
        return set().union(*self.held.values()) - self.deleted - self.withdrawn

    @rule(
        first=NUMBERS, second=NUMBERS, deleted=NUMBERS, withdrawn=NUMBERS, other=st.sampled_from(["compact", "backup"])
    )
    def change(self, first, second, deleted, withdrawn, other):
        self.steps += 1
        before, lake = self.visible(), self.root / "lake"
        # A query finds only what is there already.
        withdrawn = set(withdrawn[:2]) & set().union(*self.held.values())
        self.held["a"] |= set(first)
        self.held["b"] |= set(second)
        self.deleted |= set(deleted[:1])
        self.withdrawn |= withdrawn
        jobs = [
            lambda: self.load("a", first, deleted[:1]),
            lambda: self.load("b", second, []),
            lambda: Lake(lake).withdraw(f"id:0,{','.join(map(str, withdrawn))}"),
            lambda: Lake(lake).compact() if other == "compact" else Lake(lake).backup(self.root / "backup", keep=2),
        ]
        done = threading.Event()

        def read():
            while not done.wait(0.005):
                seen = Lake(lake).select().top("id").to_pydict()
                assert before & self.visible() <= set(map(int, seen["value"])) <= before | {*first, *second}
                assert set(seen["count"]) == {1}

        with ThreadPoolExecutor(5) as pool:
            reader = pool.submit(read)
            try:
                list(pool.map(lambda job: job(), jobs))
            finally:
                done.set()
            reader.result()

    @invariant()
    def agrees_with_the_model(self):
        lake = Lake(self.root / "lake")
        assert set(map(int, ids(lake))) == self.visible() and len(lake.check()) == 0

    def teardown(self):
        self._folder.cleanup()


TestWritersAndReaders = WritersAndReaders.TestCase
TestWritersAndReaders.settings = settings(max_examples=6, stateful_step_count=6)
TestWritersAndReaders = pytest.mark.filterwarnings("ignore::tweetlake.errors.LoadWarning")(TestWritersAndReaders)
