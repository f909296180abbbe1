"""Lakes that earlier versions wrote. Each archive holds a lake, and what its export gave."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.helpers import load, tweet
from tweetlake import Lake


@pytest.mark.parametrize("archive", sorted(Path(__file__).with_name("lakes").iterdir()), ids=lambda path: path.name)
def test_an_old_lake_opens_whole_and_can_be_changed(archive):
    with tarfile.open(archive) as packed:
        packed.extractall(filter="data")
    lake, expected = Lake("lake"), list(map(json.loads, Path("posts.jsonl").read_text().splitlines()))

    # The retweets of deleted posts were shown then, and must now be asked for.
    retweets = ",".join(post["id"] for post in expected if post["retweet_of_id"])
    query = f"(is:deleted id:{retweets}) OR -is:deleted"

    def posts():
        lake.select(query).where("-collection:new" if len(lake.collections()) > 2 else "").export(
            "now.jsonl", columns=list(expected[0])
        )
        return list(map(json.loads, Path("now.jsonl").read_text().splitlines()))

    assert posts() == expected
    assert (
        len(lake.rejects()),
        len(lake.select(f"is:deleted -id:{retweets}")),
        lake.describe("a")["number"][0].as_py(),
    ) == (1, 2, 7)
    lake.index_add({"name": "language_code", "key": "raw.lang"})
    load(lake, [tweet(2)], "new")
    lake.compact()
    assert posts() == expected
    assert len(lake.select("language_code:en")) == len(lake.select("lang:en")) > 0
