"""Checks, backups, and compaction's tidying."""

import shutil
from pathlib import Path

import polars
import pytest

from tests.helpers import cli, deletion, file_of, ids, load, rows, tweet, values_of
from tweetlake import Lake, LakeError, UsageError
from tweetlake.store.folder import Folder
from tweetlake.store.tables import LEDGER
from tweetlake.write.transaction import open_transaction


@pytest.fixture
def filled(lake):
    load(lake, [*(tweet(n, f"word{n} #tag") for n in range(10, 60)), b"{", deletion(11)], "a")
    load(lake, [tweet(70), tweet(10)], "b")
    return lake


def flip(path, share=3):
    data = bytearray(path.read_bytes())
    data[len(data) // share] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [flip, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:99])])
def test_every_damaged_file_is_named_and_fetched(filled, damage):
    posts = filled.select().search(raw=True)
    filled.backup("backup")
    for path in [*filled.path.glob("posts/*.parquet"), *filled.path.glob("tables/*")]:
        damage(path)
        ((file, _, holds, repaired),) = rows(filled.check())
        assert (file, repaired) == (path.relative_to(filled.path).as_posix(), False)
        assert "rows of" in holds or holds.endswith(("of a, from load 1, with ids from 10 to 59", "from 10 to 70"))
        assert file in cli("check", "--repair", status=1).stdout
        with pytest.raises(LakeError, match="missing or damaged"):
            filled.backup(f"other-{path.name}")
        if damage is not flip:
            assert "missing or damaged" in cli("backup", "backup", status=1).stderr
        assert "whole" in cli("check", "--from", "backup").stderr
    assert Lake(filled.path).select().search(raw=True) == posts


def test_indexes_and_the_ledger_are_checked(filled):
    first, second = sorted(filled.path.glob("indexes/segment*"))
    # Most of a small index file is its directory.
    flip(first, share=50)
    second.write_bytes(second.read_bytes()[:-50])
    assert sorted(filled.check()["problem"].to_pylist()) == ["has another checksum", "is cut short or damaged"]
    assert filled.check(repair=True)["repaired"].to_pylist() == [True, True]
    assert len(filled.check()) == 0 and ids(Lake(filled.path), "word12") == ["12"]
    with open_transaction(Folder(filled.path)) as transaction:
        LEDGER.edit(
            transaction.folder,
            transaction.manifest,
            lambda table: table.filter([load != 2 for load in table["load"].to_pylist()]),
        )
        transaction.commit()
    assert rows(filled.check()) == [("ledger", "counts 0 posts, but there are 2", "load 2 of b", False)]


def test_each_point_restores_by_itself(filled):
    states, copied = [], []
    for transaction in (lambda: None, lambda: load(filled, [tweet(80)], "a"), filled.compact, lambda: None):
        transaction()
        states.append([filled.select().search(raw=True), filled.loads(), filled.rejects(), ids(filled, as_of=1)])
        copied.append(filled.backup("backup")["copied_bytes"][0].as_py())
    assert copied[0] > copied[1] > copied[3] == 0
    with pytest.raises(UsageError, match="never overwrites"):
        filled.restore("backup")
    load(other := Lake("other"), [tweet(1)])
    with pytest.raises(UsageError, match="another lake"):
        other.backup("backup", keep=1)
    assert filled.backup("backup", keep=4)["pruned"][0].as_py() == 1
    shutil.rmtree(filled.path)
    assert Lake().restore("backup", list=True)["point"].to_pylist() == [2, 3, 4, 5]
    for point in (2, 3, 4):
        cli("restore", "backup", "--point", point, "--lake", f"point{point}")
        lake = Lake(f"point{point}")
        assert [lake.select().search(raw=True), lake.loads(), lake.rejects(), ids(lake, as_of=1)] == states[point - 1]
        assert len(lake.check()) == 0 and len(polars.read_delta(f"point{point}/posts")) == 53

    for path in Path("backup/files/posts").iterdir():
        flip(path)
    assert "damaged" in cli("restore", "backup", "--lake", "new", status=1).stderr and not list(Path().glob("*new*"))
    assert lake.backup("backup", verify=True)["copied_bytes"][0].as_py() > 0
    cli("restore", "backup", "--lake", "new")


def test_compaction_removes_leftovers_and_spares_a_running_export(filled, monkeypatch):
    running = filled.select().batches()
    leftovers = [f"posts/segment-{'a' * 20}.parquet", "manifests/5.json", f"indexes/.partial-4194305-{'a' * 20}.index"]
    for name in leftovers:
        (filled.path / name).write_bytes(b"x")
    filled.compact()
    assert not any((filled.path / name).exists() for name in leftovers)
    assert len(running.read_all()) == 50 and len(list(filled.path.glob("posts/*.parquet"))) == 3
    monkeypatch.setattr("tweetlake.write.transaction.GRACE_SECONDS", 0)
    filled.compact()
    assert len(list(filled.path.glob("posts/*.parquet"))) == 2


@pytest.mark.parametrize("missed", ["a load", "a withdrawal", "a label"])
@pytest.mark.parametrize("copy", ["left as it was", "restored"])
def test_a_stale_copy_cannot_become_the_latest_point(filled, missed, copy):
    filled.backup("backup")
    Lake("stale").restore("backup") if copy == "restored" else shutil.copytree(filled.path, "stale")
    if missed == "a load":
        load(filled, [tweet(80)], "a")
    elif missed == "a withdrawal":
        filled.withdraw("id:12")
    else:
        filled.label(file_of(b"id,label\n12,x\n", "labels.csv"))
    filled.backup("backup")
    assert "lacks changes that point 2" in cli("backup", "backup", "--keep", "1", "--lake", "stale", status=2).stderr
    if missed != "a label":
        load(Lake("stale"), [tweet(n) for n in range(90, 99)], "a")
        with pytest.raises(UsageError, match="lacks changes"):
            Lake("stale").backup("backup", keep=1)
    assert filled.restore("backup", list=True)["point"].to_pylist() == [1, 2]


def test_a_lake_that_descends_from_the_latest_point_is_backed_up(filled):
    filled.backup("backup")
    filled.undo("b")
    filled.rename("a", "z")
    filled.backup("backup")
    filled.drop("z")
    filled.backup("backup")
    Lake("restored").restore("backup")
    assert Lake("restored").backup("backup")["point"].to_pylist() == [4]


def test_pruning_never_leaves_only_a_damaged_copy(lake):
    load(lake, [tweet(1)])
    lake.backup("backup")
    (segment,) = Path("backup").rglob("segment-*.parquet")
    segment.write_bytes(segment.read_bytes()[::-1])
    lake.backup("backup", keep=1)
    (restored := Lake("restored")).restore("backup")
    assert ids(restored) == ["1"]


def test_an_older_point_obeys_later_deletions(lake):
    load(lake, [tweet(1), tweet(2, coordinates={"coordinates": [1, 2]})])
    lake.backup("backup")
    for number in (4, 5):
        load(lake, [tweet(number)])
    lake.backup("backup")
    load(lake, [deletion(1), {"scrub_geo": {"user_id_str": "70", "up_to_status_id_str": "9"}}, tweet(3)], "later")
    lake.backup("backup")
    (restored := Lake("restored")).restore("backup", point=1)
    assert (ids(restored), ids(restored, as_of=1), values_of(restored, "lat")) == (["2"], ["1", "2"], [None])
    assert len(restored.check()) == 0 and restored.collections()["collection"].to_pylist() == ["c"]
    with pytest.raises(UsageError, match="restored from an older point"):
        restored.backup("backup")
    (second := Lake("second")).restore("backup", point=2)
    assert ids(second) == ["2", "4", "5"]
