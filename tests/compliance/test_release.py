"""Releases of ids, with their datasheets."""

import hashlib
import json
from pathlib import Path

import pytest

from tests.helpers import cli, deletion, file_of, load, tweet


@pytest.fixture
def filled(lake):
    load(lake, [*(tweet(n, f"word{n} #tag") for n in range(10, 60)), b"{", deletion(11)], "a")
    load(lake, [tweet(70), tweet(10)], "b")
    return lake


def test_a_release_holds_only_what_may_be_published(filled):
    toot = {
        "id": "1",
        "uri": "https://private.example/users/ada_x/1",
        "content": "secret",
        "account": {"acct": "ada_x"},
    }
    load(filled, file_of(b"text,user\nsecret words,ada_x\n", "private-notes.csv"), "a")
    load(filled, [toot, tweet(9)], "a")
    load(filled, [deletion(12), tweet(5)], "a")
    done = cli("release", "from:ada_x OR #tag OR secret", "--as-of", 4, "-o", "out", "--format", "csv")
    assert done.stdout.split()[1] == "out,50,2,1,1,0,0,0"
    assert Path("out/ids.txt").read_text().split() == list(map(str, [9, 10, *range(13, 60), 70]))
    sheet = json.loads(Path("out/datasheet.json").read_text())
    assert (sheet["query"], sheet["as_of"], len(sheet["sources"])) == ("from:[left out] OR #tag OR secret", 4, 3)
    for digest, name in map(str.split, Path("out/SHA256SUMS").read_text().splitlines()):
        content = Path("out", name).read_bytes()
        assert hashlib.sha256(content).hexdigest() == digest
        assert not [
            word for word in (b"ada_x", b"word1", b"private", b"source-", str(Path.cwd()).encode()) if word in content
        ]
    assert "not empty" in cli("release", "-o", "out", status=2).stderr
    assert filled.select("id:0").release("empty")["ids"][0].as_py() == 0


def test_a_release_leaves_out_and_counts_what_is_not_public(lake):
    guarded = tweet(2, user={"id_str": "71", "screen_name": "bo", "protected": True})
    load(lake, [tweet(1), guarded, tweet(3)])
    load(lake, b"id,text\n7,a row\n")
    lake.hide("id:3")
    (done,) = lake.select(as_of=2).release("out").to_pylist()
    assert [done[name] for name in ("ids", "private", "hidden", "local_id")] == [1, 1, 1, 1]
    assert Path("out/ids.txt").read_text().split() == ["1"]
