"""Checking and backing up a lake of an older format, before it is upgraded."""

import tarfile
from pathlib import Path

import pytest

from tweetlake import Lake

ARCHIVES = sorted((Path(__file__).parents[1] / "store/lakes").iterdir())


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_an_old_lake_is_checked_and_backed_up_as_it_is(archive):
    with tarfile.open(archive) as packed:
        packed.extractall(filter="data")

    def files():
        paths = (path for name in ("posts", "tables", "manifests") for path in Path("lake", name).rglob("*.*"))
        return {path: path.read_bytes() for path in paths}

    lake, before = Lake("lake"), files()
    assert len(lake.check()) == 0 and [lake.backup("backup")["point"][0].as_py() for _ in range(2)] == [1, 2]
    assert files() == before
    post = lake.select().search(limit=1)["id"][0].as_py()
    lake.withdraw(f"id:{post}")
    assert lake.backup("backup")["point"][0].as_py() == 3
    (restored := Lake("restored")).restore("backup", point=1)
    assert len(restored.select()) == len(lake.select()) and len(restored.check()) == 0
