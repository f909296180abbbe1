"""Pages of results: the row copies that they are read from, and finding only the newest matches."""

import shutil
import threading
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from tests.helpers import cli, deletion, load, tweet
from tweetlake import Lake
from tweetlake.errors import LakeError
from tweetlake.query.copying import PAGES_BEFORE_COPY, copier
from tweetlake.store import row_copies
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head

QUERIES = ["", "calm", "#storm", "rare", "id:1064", "from:nobody"]


def post(number, text, minute, **fields):
    time = datetime(2012, 10, 29, tzinfo=UTC) + timedelta(minutes=minute)
    return tweet(number, text, created_at=f"{time:%a %b %d %H:%M:%S +0000 %Y}", **fields)


@pytest.fixture
def lake(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.query.copying.LEAST_POSTS", 1)
    monkeypatch.setattr("tweetlake.query.copying._LEAST_FREE_BYTES", 0)
    # Blocks then straddle row groups.
    monkeypatch.setattr("tweetlake.store.segments.ROW_GROUP_POSTS", 50)
    random, place = Random(1), {"coordinates": {"type": "Point", "coordinates": [10.5, 50.5]}}
    for collection, first in (("a", 1000), ("b", 2000)):
        texts = [
            f"{random.choice(['calm', '#storm', 'calm #storm'])} {'rare' * (n % 40 == 0)} é{n}" for n in range(200)
        ]
        load(lake, [post(first + n, text, random.randrange(999), **place) for n, text in enumerate(texts)], collection)
    return lake


def copies(lake):
    return sorted(lake.path.glob("indexes/rows/*"))


def segments(lake):
    return sorted(read_head(Folder(lake.path)).manifest.segments)


def copy_all(lake):
    for _ in range(PAGES_BEFORE_COPY):
        lake.select().search(limit=400)
    copier().wait()
    assert [path.suffix[1:] for path in copies(lake)] == segments(lake)


def check_pages(lake):
    """With `raw`, a page comes from the segments."""
    for query in QUERIES:
        for sort in ("newest", "oldest"):
            page = lake.select(query).search(limit=70, sort=sort)
            page.validate(full=True)
            assert page == lake.select(query).search(limit=70, sort=sort, raw=True).select(page.column_names)


def test_a_page_is_the_same_from_copies_from_segments_and_from_both(lake, monkeypatch):
    expected = lake.select().search(limit=300)
    copy_all(lake)
    check_pages(lake)
    with monkeypatch.context() as patch:
        patch.delattr("tweetlake.store.segments.RowGroup.read")
        assert lake.select().search(limit=300) == expected
    for path in copies(lake):
        path.unlink()
        assert lake.select().search(limit=300) == expected
        copy_all(lake)


def test_one_command_and_a_read_only_lake_make_no_copy(lake, monkeypatch):
    cli("search", "calm", "--lake", lake.path)
    copier().wait()
    monkeypatch.setattr("tweetlake.query.copying.is_writable", lambda folder: False)
    check_pages(lake)
    copier().wait()
    assert not copies(lake)


def test_no_damage_to_a_copy_changes_a_page(lake):
    expected = lake.select().search(limit=400)
    copy_all(lake)
    path, other = copies(lake)
    sound = path.read_bytes()
    places = [*range(40), *range(40, len(sound), 211)]
    flipped = [sound[:place] + bytes([sound[place] ^ 0x81]) + sound[place + 1 :] for place in places]
    for damaged in (b"", sound[:-1], bytes(len(sound)), other.read_bytes(), sound[20:40] + sound[20:], *flipped):
        path.write_bytes(damaged)
        assert lake.select().search(limit=400) == expected
        copier().wait()
        assert not path.exists() or path.read_bytes() == sound


CHANGES = {
    "withdraw": lambda lake: lake.withdraw("id:1064"),
    "drop": lambda lake: lake.drop("a"),
    "undo": lambda lake: lake.undo("a"),
    "scrub": lambda lake: load(lake, [{"scrub_geo": {"user_id": 70, "up_to_status_id": 1100}}], "notices"),
    "compact": lambda lake: (load(lake, [deletion(1064)], "notices"), lake.compact()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_goes_with_its_segment(lake, change):
    copy_all(lake)
    CHANGES[change](lake)
    assert len(copies(lake)) == 1
    assert copies(lake)[0].suffix[1:] in segments(lake)
    check_pages(lake)
    copy_all(lake)


@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_that_is_being_made_goes_with_its_segment(lake, change):
    folder = Folder(lake.path)
    (name,) = [name for name, held in read_head(folder).manifest.segments.items() if held.collection == "a"]
    once = threading.Lock()

    def change_meanwhile():
        if once.acquire(blocking=False):
            assert copies(lake)
            CHANGES[change](lake)
            assert not copies(lake)
        return True

    for goes_on in (change_meanwhile, lambda: True):
        with pytest.raises((OSError, LakeError)):
            row_copies.write_copy(folder, name, goes_on)
        assert not copies(lake)


def test_pages_follow_reread_and_backups_hold_no_copy(lake, tmp_path):
    copy_all(lake)
    lake.backup(tmp_path / "backup")
    assert not list((tmp_path / "backup").rglob("*rows*"))
    lake.reread()
    assert {path.suffix[1:] for path in copies(lake)} <= set(segments(lake))
    check_pages(lake)


def test_the_newest_matches_are_those_of_the_whole_selection(tmp_path, monkeypatch):
    monkeypatch.setattr("tweetlake.query.prepared._MARGIN", 1)
    monkeypatch.setattr("tweetlake.query.prepared._MOST_SHARE", 1)
    lake, random = Lake(tmp_path / "other"), Random(2)
    words = ["calm", "calm", "sea", "seal", "#storm"]
    posts = [
        post(number, " ".join(random.choices(words + ["early"] * (number < 200), k=4)), number // 3)
        for number in range(1, 600)
    ]
    for collection in "abc":
        load(
            lake, [record | {"favorite_count": random.randrange(3)} for record in random.sample(posts, 300)], collection
        )
    load(lake, list(map(deletion, range(500, 600, 2))), "notices")
    queries = ["", "calm", "early", '"calm sea"', '"early seal"', "sea*", "-calm", "calm -#storm", "sea OR early"]
    queries += ["until:2012-10-29T02:00", "-since:2012-10-29T03:00 sea", "collection:a", "collection:a collection:b"]
    queries += ["is:deleted", "(collection:a calm) OR (collection:b sea)", "calm -collection:c", "id:301"]
    for query in queries:
        for as_of in (None, 2):
            every = lake.select(query, as_of=as_of).search(columns="id,collection")
            for limit in (0, 1, 7, 40):
                page = lake.select(query, as_of=as_of).search(columns="id,collection", limit=limit)
                assert page == every.slice(0, limit), (query, as_of, limit)


@pytest.mark.filterwarnings("ignore::tweetlake.errors.RevisedWarning")
def test_marks_that_were_resolved_once_give_the_same_answers(lake, monkeypatch):
    def answers():
        fresh = Lake(lake.path)
        asked = [(query, step) for query in ("", "is:deleted") for step in (None, 3, 4)]
        return [fresh.select(query, as_of=step).search(columns="id") for query, step in asked]

    def check():
        with monkeypatch.context() as patch:
            patch.setattr("tweetlake.query.marks._LEAST_KEPT", 10**9)
            expected = answers()
        assert answers() == expected
        kept = list(lake.path.glob("indexes/marks/*"))
        assert kept
        with monkeypatch.context() as patch:
            patch.delattr("tweetlake.query.marks._looked_up")
            assert answers() == expected
        for path in kept:
            path.write_bytes(bytes([path.read_bytes()[0] ^ 1]) + path.read_bytes()[1:])
        assert answers() == expected

    monkeypatch.setattr("tweetlake.query.marks._LEAST_KEPT", 1)
    load(lake, [*map(deletion, range(1000, 2100, 3))], "notices")
    load(lake, [{"user_delete": {"id": 70}}], "notices")
    load(lake, [{"user_undelete": {"id": 70}}, deletion(1001)], "notices")
    check()
    load(lake, [post(3000, "later", 5)], "a")
    check()
    lake.withdraw("id:1003")
    check()
    shutil.rmtree(lake.path / "indexes")
    check()
    assert not len(lake.check())
    for name in ("a", "b"):
        lake.drop(name)
    assert not list(lake.path.glob("indexes/marks/*"))
