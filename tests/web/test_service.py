"""The HTTP service, as a real server."""

import base64
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from random import Random

import psutil
import pytest
from hypothesis import given, settings

from tests import naive_ranking as naive
from tests import ranked_lakes
from tests.helpers import cli, deletion, load, tweet
from tests.ranked_lakes import BANNED, POPULAR, Q2, Q3, START, STOP, posts_of
from tests.serving import eventually, serving
from tweetlake import Lake

EVERYTHING = {"uid_start": 0, "uid_end": 99, "time_start": 0, "time_end": START * 2, "n1": 9, "n2": 9}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("served") / "lake")
    ranked_lakes.fill(lake, Random(1))
    lake.index_add({"name": "who", "key": "author_id", "fields": ["followers"]})
    with serving(lake.path, "--team", "Team,1") as client:
        yield lake, client, posts_of(lake.select())


def q2_reply(posts, asked):
    found = naive.similar(posts, POPULAR, **asked)
    return "\n".join(f"{id}\t{handle or ''}\t{about or ''}\t{text}" for id, handle, _, text, about in found)


@settings(max_examples=150)
@given(Q3)
def test_q3_follows_the_definition(served, asked):
    _, client, posts = served
    assert client.get("/q3", **asked).body.decode() == "Team,1\n" + naive.q3(posts, STOP, BANNED, **asked)


@settings(max_examples=80)
@given(Q2)
def test_q2_follows_the_definition(served, asked):
    _, client, posts = served
    assert client.get("/q2", **asked).body.decode() == "Team,1\n" + q2_reply(posts, asked)


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("collections", "collections"),
        ("describe?collection=a", "describe a"),
        ("loads?collection=b", "loads b"),
        ("search?q=%23t1&sort=impact&limit=7&mask=true", "search #t1 --sort impact --limit 7 --mask"),
        ("count?by=hour&per=lang&tz=Asia/Tokyo", "count --by hour --per lang --tz Asia/Tokyo"),
        ("gaps", "gaps"),
        ("fields", "fields"),
        ("grid?cell=2", "grid --cell 2"),
        ("thread?post_id=5", "thread 5"),
        ("top?field=word&prefix=r&mask=true", "top word --prefix r --mask"),
        ("top?field=hashtag&q=-rain&span=true", "top hashtag -rain --span"),
        ("related?hashtag=t1", "related t1"),
        ("topics?q=lang:en", "topics lang:en"),
        ("similar?user_id=5&type=reply", "similar 5 --type reply"),
        ("wordlist?kind=stop", "wordlist stop"),
        ("index/list", "index list"),
        ("index/scan?name=who&key=9..12&where=followers%3D1000", "index scan who --key 9..12 --where followers=1000"),
        ("export?format=json&raw=true", "export --raw"),
    ],
)
def test_the_command_gives_the_same_json(served, path, command):
    lake, client, _ = served
    assert (
        client.get(f"/api/{path}").body == cli(*command.split(), "--format", "json", "--lake", lake.path).stdout_bytes
    )


def test_pages_lead_through_everything_and_downloads_are_whole(served):
    lake, client, posts = served
    found, address = [], "/api/search?columns=id&q="
    following = f'<(.*as_of={lake.select().last_load})>; rel="next"'
    while address:
        reply = client.get(address)
        found += reply.json()
        address = reply.headers["link"] and re.fullmatch(following, reply.headers["link"])[1]
    assert [post["id"] for post in found] == [post["id"] for post in posts]
    for form in ("csv", "jsonl", "parquet", "ids", "raw"):
        lake.select().export(path := Path(f"all.{form}"), format=form)
        assert client.get("/api/export", format=form).body == path.read_bytes()
    assert client.get("/api/top", field="lang", format="xlsx").body.startswith(b"PK")


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/count?q=(a", 400, "not closed"),
        ("/api/count?q=" + "(" * 99 + "a", 400, "nested deeper"),
        ("/api/count?q=" + "a" * 10_001, 400, "longer than the limit"),
        ("/api/count?q=" + "a+" * 600, 400, "500 terms"),
        ("/api/count?q=" + "word:/a/+" * 9, 400, "regular expressions"),
        ("/api/count?q=%ff", 400, "UTF-8"),
        ("/api/count?tz=../../etc/passwd", 400, "no time zone"),
        ("/api/count?as_of=99", 400, "no step 99"),
        ("/api/search?limit=-1", 400, "whole number"),
        ("/api/search?q=is:deleted", 400, "--show-deleted"),
        ("/api/top", 400, "'field' is missing"),
        ("/api/export?output=x.csv", 400, "no parameter 'output'"),
        ("/api/describe?collection=a&keyword=x", 400, "no parameter 'keyword'"),
        ("/api/sql?statement=select+1", 404, "nothing at this address"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_says_why(served, path, status, cause):
    reply = served[1].get(path)
    assert (reply.status, cause in reply.json()["error"]) == (status, True)


def test_invalid_plain_requests_keep_their_form(served):
    client = served[1]
    assert client.get("/q2", user_id="x", type="both", phrase="", hashtag="").body == b"Team,1\nINVALID"
    reply = client.get("/q3", **EVERYTHING | {"uid_start": 100})
    assert (reply.status, reply.body, reply.headers["x-error"]) == (400, b"Team,1\n", "A range ends before it starts.")


def test_only_this_machine_may_ask_and_only_to_read(served):
    client = served[1]
    hosts = ["localhost:1", "[::1]:80", "127.0.0.1.evil.example", "evil.example"]
    assert [client.get("/health", {"Host": host}).status for host in hosts] == [200, 200, 403, 403]
    assert client.get("/api/count", method="POST").status == 405
    assert "cannot be used" in cli("serve", "--lake", served[0].path, "--port", client.port, status=1).stderr
    assert "needs a token" in cli("serve", "--lake", served[0].path, "--host", "0.0.0.0", status=2).stderr


def test_schemathesis_finds_nothing(served):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"http://127.0.0.1:{served[1].port}/openapi.json"]
    # The schema cannot say which strings are queries, so a 400 for one is no fault.
    options = [
        "--seed=1",
        "--max-examples=15",
        "--exclude-checks=positive_data_acceptance",
        "--phases=coverage,fuzzing",
    ]
    Path("schemathesis.toml").write_text('checks.negative_data_rejection.expected-statuses = ["4xx"]')
    run = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout


def test_token_deleted_posts_and_time_limit(lake):
    load(lake, [tweet(1), tweet(2)])
    load(lake, [deletion(1)])
    bearer = {"Authorization": "Bearer s3cret", "Host": "archive.example"}
    with serving(lake.path, "--token", "s3cret", "--workers", "1") as client:
        basic = {"Authorization": "Basic " + base64.b64encode(b"any:s3cret").decode()}
        tried = [{}, {"Authorization": "Bearer wrong"}, bearer, basic]
        assert [client.get("/api/count", headers).status for headers in tried] == [401, 401, 200, 200]
        assert client.get("/api/search", bearer, columns="id", as_of=1).json() == [{"id": "2"}]
    with serving(lake.path, "--show-deleted", "--workers", "1") as client:
        assert client.get("/api/search", columns="id", q="is:deleted").json() == [{"id": "1"}]
    with serving(lake.path, "--time-limit", "0.0001", "--workers", "1") as client:
        reply = client.get("/api/topics")
        assert (reply.status, "took longer than the limit" in reply.json()["error"]) == (503, True)
        # Nothing may go on listening when the server is killed.
        children = psutil.Process(client.process.pid).children(recursive=True)
        client.process.kill()
        eventually(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
        socket.create_server(("127.0.0.1", client.port)).close()


def test_changes_are_seen_without_a_restart_or_a_rebuild(lake):
    ranked_lakes.fill(lake, random := Random(2))
    asked = {"user_id": "5", "type": "both", "phrase": "haha", "hashtag": "t1"}

    def is_current(client):
        posts = posts_of(lake.select())
        expected = [naive.q3(posts, STOP, BANNED, **EVERYTHING), q2_reply(posts, asked)]
        replies = [client.get("/q3", **EVERYTHING), client.get("/q2", **asked)]
        return [reply.body.decode().removeprefix("tweetlake\n") for reply in replies] == expected

    with serving(lake.path, "--workers", "1") as client:
        assert is_current(client)
        first = set(lake.path.glob("indexes/ranking/part-*"))
        for change in (lambda: ranked_lakes.grow(lake, random, "c", 100), lambda: lake.undo("a")):
            change()
            eventually(lambda: is_current(client))
            assert first <= set(lake.path.glob("indexes/ranking/part-*"))
        for _ in range(12):
            ranked_lakes.grow(lake, random, "c", 20)
        lake.compact()
        eventually(lambda: is_current(client))
        assert client.get("/api/count").json() == [{"count": len(lake.select())}]


def test_nothing_is_prepared_until_it_is_wanted(lake):
    ranked_lakes.fill(lake, Random(3))
    shards = lake.path / "indexes/ranking"
    with serving(lake.path, "--workers", "2") as client:
        assert client.get("/api/topics").json() and client.get("/q3").status == 400
        assert not shards.exists()
        expected = "tweetlake\n" + naive.q3(posts_of(lake.select()), STOP, BANNED, **EVERYTHING)
        assert {client.get("/q3", **EVERYTHING).body.decode() for _ in range(8)} == {expected}
    shutil.rmtree(shards)
    with serving(lake.path, "--team", "Team,1"):
        eventually(lambda: list(shards.glob("part-*.index")))
