"""Loading many sources at once, and odd ones."""

import zipfile
from pathlib import Path

import pytest

from tests.helpers import deletion, file_of, ids, lines, load, rows, tweet
from tweetlake import Lake

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.errors.LoadWarning")


def test_a_heap_is_accounted_for_and_no_one_file_names_it(lake):
    row = b"twitter-search,a b,,ada,5,7,en,web,,,0,0,,1351500000\n"
    heap = [file_of(lines(tweet(1))), file_of(lines({"name": "no post"})), file_of(row, "z_312.csv")]
    loaded = lake.load("heap", heap)
    assert lake.loads()["records"] == loaded["records"] and len(lake.rejects()) == 1
    assert lake.describe("heap")["number"].to_pylist() == [None]
    lake.load("heap", heap[:2])
    assert lake.select().last_load == 1


@pytest.mark.parametrize("workers", [1, 2])
def test_each_gives_what_one_load_after_another_does(lake, workers):
    Path("heap/d").mkdir(parents=True)
    files = {
        "a.jsonl": [tweet(1, truncated=True), tweet(2), tweet(1)],
        "b.jsonl": [deletion(2), {"user_delete": {"id": 70}}],
        "c.jsonl": [{"name": "no post"}],
        "d/1.jsonl": [tweet(1), b"{broken", {"user_undelete": {"id": 70}}],
        "d/2.jsonl": [tweet(3), tweet(1)],
        "e.jsonl": [tweet(3), tweet(4)],
    }
    for name, records in files.items():
        file_of(lines(*records), f"heap/{name}")
    apart = Lake("apart")
    results = [row for path in sorted(Path("heap").iterdir()) for row in rows(apart.load(path.stem, path))]
    assert rows(lake.load(each="heap", workers=workers)) == results
    for as_of in range(5):
        for query in ("", "is:deleted", "collection:d", "-collection:d"):
            assert lake.select(query, as_of=as_of).search() == apart.select(query, as_of=as_of).search()
    assert (lake.rejects(), lake.notices(), len(lake.check())) == (apart.rejects(), apart.notices(), 0)
    assert set(lake.load(each="heap")["added"].to_pylist()) == {0}
    assert lake.undo("d") == apart.undo("d") and ids(lake) == ids(apart) == []


def test_odd_sources_lose_nothing(lake):
    assert load(lake, [{"statuses": [], "search_metadata": {}}])["notices"] == 1
    load(lake, b'id,text\n"783,000",a\n"783,001",b\n784.000,c\n')
    with zipfile.ZipFile("up.zip", "w") as archive:
        archive.writestr("../posts.jsonl", lines(tweet(1)))
    load(lake, Path("up.zip"))
    dump = b"INSERT INTO `mail` (`body`, `message`) VALUES ('a','b');\n"
    dump += b"INSERT INTO `t` (`id`, `text`, `username`) VALUES (2,'b','ada_x');\n"
    load(lake, file_of(dump, "all.sql"))
    assert ids(lake) == ["1", "2", "784", "783000", "783001"]
