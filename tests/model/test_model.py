"""Seeded sequences of every command that changes a lake. After each, every door must agree with the model."""

import io
import json
import os
import sys
import threading
from pathlib import Path
from random import Random

import pyarrow as pa
import pytest

from tests.helpers import file_of, lines, load, rows
from tests.model import world
from tests.model.model import Held, Model
from tests.model.world import Notice
from tweetlake import Lake
from tweetlake.web.answering import Answerer

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.LoadWarning", "ignore::tweetlake.RevisedWarning")

SEEDS = range(int(os.environ.get("TWEETLAKE_MODEL_SEEDS", 4)))
KINDS = ("deleted", "private", "hidden")
ANY_KIND = " ".join(f"(is:{kind} OR -is:{kind})" for kind in KINDS)
COUNTS = ("added", "replaced", "duplicates", "kept", "notices", "rejected")


class Run:
    """A lake and its model. Each method makes one change to both."""

    def __init__(self, seed):
        self.random, self.lake, self.model = Random(seed), Lake("lake"), Model()
        self.tweets = []
        for number in range(14):
            self.tweets.append(world.Tweet(number, self.random, self.tweets))

    def load(self):
        captures, notices, records = self._stream()
        row = load(self.lake, records, collection := self.random.choice("abc"))
        self._compare(row, self.model.load(collection, captures, notices))

    def load_table(self):
        captures = [world.table_row(self.random) for _ in range(4)]
        table = "\n".join(["id,text,likes", *(capture.record for capture in captures), ""])
        row = load(self.lake, table.encode(), collection := self.random.choice("abc"))
        self._compare(row, self.model.load(collection, captures, []))

    def follow(self):
        """The stream stays open, so that what it brought must hold before `follow` stops."""
        captures, notices, records = self._stream()
        reader, writer = os.pipe()
        os.write(writer, lines(*records))
        stop, collection = threading.Event(), self.random.choice("abc")
        with pytest.MonkeyPatch.context() as patch, os.fdopen(reader, "rb") as pipe:
            patch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
            patch.setattr("tweetlake.ingest.load._FOLLOW_SECONDS", 0.05)
            patch.setattr("tweetlake.ingest.reading._PATIENCE_SECONDS", 0.03)
            follower = threading.Thread(target=Lake("lake").follow, args=(collection, "-"), kwargs={"stop": stop})
            follower.start()
            try:
                self.model.load(collection, captures, notices)
                while self.lake.select().last_load < self.model.step:
                    assert not stop.wait(0.02) and follower.is_alive()
                self.check_step(self.model.step)
            finally:
                stop.set()
                os.close(writer)
                follower.join()
        if self.lake.select().last_load > self.model.step:
            # Its end is a commit too, with nothing in it.
            self.model.load(collection, [], [])

    def undo(self):
        self.lake.undo(collection := self._collection())
        self.model.undo(collection)

    def drop(self):
        self.lake.drop(collection := self._collection())
        self.model.drop(collection)

    def rename(self):
        self.lake.rename(old := self._collection(), new := f"renamed{self.model.step}")
        self.model.rename(old, new)

    def withdraw(self):
        if capture := self._some(lambda capture: not capture.original):
            self.lake.withdraw(self._naming(capture))
            self.model.withdraw(capture.key)

    def hide(self):
        if capture := self._some(lambda capture: "hidden" not in self.model.concealed(capture, self.model.step)):
            assert rows(self.lake.hide(self._naming(capture), reason="review")) == [(1,)]
            self._give(self.model.notices, Notice("hide", capture.key))

    def unhide(self):
        if capture := self._some(lambda capture: "hidden" in self.model.kinds_of(capture.key, None, self.model.step)):
            self.lake.unhide(self._naming(capture))
            self._give(self.model.notices, Notice("unhide", capture.key))

    def label(self):
        if capture := self._some(lambda capture: capture.id == capture.key):
            self.lake.label(pa.table({"id": [capture.id], "label": [value := self.random.choice(["wet", "dry"])]}))
            self._give(self.model.values, ("labels", capture.key, [value]))

    def annotate(self):
        if capture := self._some(lambda capture: " " not in capture.key):
            self.lake.annotate(pa.table({"id": [capture.id], "score": [value := self.random.randrange(9)]}))
            self._give(self.model.values, ("score", capture.key, value))

    def enrich(self):
        self.lake.select(ANY_KIND).enrich("clean")
        self._if_it_took_a_step()

    def compact(self):
        self.lake.compact()
        self._if_it_took_a_step()

    def reread(self):
        assert self.lake.reread()["changed"].to_pylist() == [0]

    def describe(self):
        self.lake.describe(self._collection(), description=f"step {self.model.step}")
        self.model.step += 1

    def wordlist(self):
        self.lake.wordlist("banned", file_of(f"word{self.model.step}".encode()))
        self.model.step += 1

    def index_add(self):
        if len(self.lake.index_list()):
            self.lake.index_drop("wording")
        else:
            self.lake.index_add({"name": "wording", "key": "text"})
        self.model.step += 1

    def restore(self):
        self.lake.backup("backup", keep=2)
        Path("lake").rename(f"before-{self.random.random()}")
        (lake := Lake("lake")).restore("backup")
        self.lake = lake
        self._if_it_took_a_step()

    def check(self):
        assert len(self.lake.check()) == 0
        assert self.lake.history()["number"].to_pylist() == list(range(1, self.model.step + 1))
        for step in range(self.model.step + 1):
            self.check_posts(step)
        for step in {self.model.step, self.random.randint(0, self.model.step)}:
            self.check_step(step)

    def check_posts(self, step):
        given = {held.item[0] for held in self.model.values}
        found = self.lake.select(as_of=step).search(columns=["id", "text", "likes", "load", "lat", *given]).to_pylist()
        expected = [
            {"id": held.item.id, "text": held.item.text, "likes": held.item.rank[2], "load": held.step}
            | {"lat": world.LATITUDE if held.item.has_point and held not in self.model.scrubbed else None}
            | {column: self.model.value_of(column, held.item.key, step) for column in given}
            for held in self.model.shown(step)
        ]
        found = [post | {"likes": post["likes"] or 0} for post in found]
        assert sorted(found, key=_id_and_text) == sorted(expected, key=_id_and_text), step

    def check_step(self, step):
        lake, model = self.lake, self.model
        shown = sorted(held.item.text for held in model.shown(step))
        assert sorted(lake.sql("SELECT text FROM posts", as_of=step)["text"].to_pylist()) == shown
        assert rows(lake.select().count(as_of=step)) == [(len(shown),)]
        for name, posts, *_ in rows(lake.collections(as_of=step)):
            assert posts == len(model.shown(step, name)) == len(lake.select(f"collection:{name}", as_of=step))
        for kind in KINDS:
            marked = [held for held in model.shown(step, asking={kind}) if model.concealed(held.item, step)]
            assert len(lake.select(f"is:{kind}", as_of=step)) == len(marked), kind
        assert len(lake.select(ANY_KIND, as_of=step)) == len(model.standing(step))
        if any(held.item[0] == "labels" for held in model.values):
            wet = [held for held in model.shown(step) if model.value_of("labels", held.item.key, step) == ["wet"]]
            assert len(lake.select("label:wet", as_of=step)) == len(wet)
        if shown:
            held = self.random.choice(model.shown(step))
            same_id = {other.item.key for other in model.shown(step) if other.item.id == held.item.id}
            captures = [other for other in model.captures if other.item.key in same_id and other.step <= step]
            assert lake.versions(held.item.id, as_of=step)["text"].to_pylist() == [
                other.item.text for other in captures
            ]
        self._check_no_leak(step)

    def _check_no_leak(self, step):
        lake, now = self.lake, self.model.step
        selection = lake.select(as_of=step)
        selection.export("out.jsonl", raw=True)
        selection.export("raw.jsonl", format="raw")
        tables = [
            selection.top("word"),
            selection.topics(),
            lake.sql("SELECT * FROM posts", as_of=step),
            lake.rejects(as_of=step),
            lake.notices(as_of=step),
            lake.history(),
            *(lake.versions(tweet.id, raw=True, as_of=step) for tweet in self.tweets),
            *(lake.thread(tweet.id, raw=True, as_of=step) for tweet in self.tweets[:3]),
        ]
        local = (
            Path("out.jsonl").read_text() + Path("raw.jsonl").read_text() + str([table.to_pylist() for table in tables])
        )
        assert [marker for marker in self._concealed_markers(step) if marker in local] == []
        server = Answerer("lake", show_deleted=False)
        served = str(
            [
                server.page(name, dict(given, as_of=step))
                for name, given in (("search", {"raw": True}), ("top", {"field": "word"}))
            ]
        )
        assert [marker for marker in self._concealed_markers(now) if marker in served] == []
        scrubs = {held.item.subject for held in self.model.notices if held.item.kind == "scrub_geo"}
        if all(tweet.author_id in scrubs for tweet in self.tweets if tweet.has_point):
            assert str(world.LATITUDE) not in local + served

    def _concealed_markers(self, step):
        for tweet in self.tweets:
            is_left_out = tweet.author_id == world.PROTECTED or self.model.kinds_of(tweet.id, tweet.author_id, step)
            if is_left_out or tweet.id in self.model.withdrawn:
                yield tweet.marker
        for held in self.model.standing(step):
            if not held.item.original and self.model.concealed(held.item, step):
                yield held.item.text.split()[0]

    def _stream(self):
        random = self.random
        items = [random.choice(self.tweets).capture(random) for _ in range(random.randint(1, 9))]
        items += [world.status(random) for _ in range(random.randrange(2))]
        items += [world.notice(random, self.tweets) for _ in range(random.choice([0, 0, 1, 2]))]
        random.shuffle(items)
        notices = [item for item in items if isinstance(item, Notice)]
        return [item for item in items if item not in notices], notices, [item.record for item in items]

    def _compare(self, row, expected):
        # A redacted record may come to equal another, or cease to.
        names = [name for name in COUNTS if name != "kept" or not self.model.withdrawn]
        assert ({name: row[name] for name in names}, row["load"]) == (
            {name: expected[name] for name in names},
            self.model.step,
        )

    def _collection(self):
        return self.random.choice(sorted(set(self.model.loads.values())))

    def _some(self, is_wanted):
        captures = [held.item for held in self.model.standing(self.model.step) if is_wanted(held.item)]
        return self.random.choice(captures) if captures else None

    def _naming(self, capture):
        return capture.text.split()[0] if " " in capture.key else f"id:{json.dumps(capture.id)}"

    def _give(self, facts, item):
        self.model.step += 1
        facts.append(Held(self.model.step, None, item))

    def _if_it_took_a_step(self):
        step = self.lake.select().last_load
        assert step - self.model.step in (0, 1)
        self.model.step = step


def _id_and_text(post):
    return post["id"], post["text"]


CHANGES = [
    *["load"] * 7,
    *["load_table", "hide", "label", "annotate"] * 2,
    "follow",
    "undo",
    "drop",
    "rename",
    "withdraw",
    "unhide",
    "enrich",
    "compact",
    "reread",
    "describe",
    "wordlist",
    "index_add",
    "restore",
]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_door_agrees_with_the_model(seed, monkeypatch):
    if seed % 2:
        # Index files then outlive their segments, as large ones do.
        monkeypatch.setattr("tweetlake.write.transaction._CHEAP_REWRITE_POSTS", 0)
        monkeypatch.setattr("tweetlake.write.transaction._ROWS_FOR_EACH_DEAD", 0)
    run = Run(seed)
    for change in run.random.sample(CHANGES, len(CHANGES)):
        # Shown if the test fails.
        print(name := change if run.model.loads else "load")
        getattr(run, name)()
        run.check()
