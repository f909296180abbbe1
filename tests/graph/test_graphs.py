"""Edges from posts, ranks and communities, against naive versions and NetworkX."""

import itertools
import time
from collections import Counter, defaultdict
from random import Random

import networkx
import pytest

from tests.helpers import cli, deletion, file_of, lines, load, rows, tweet
from tests.naive import fold
from tweetlake import Lake, SourceError, UsageError

ROLES = {"retweet": "retweet_of_author", "reply": "reply_to_author", "quote": "quote_of_author"}


def account(random):
    """Some have changed their handle, some share one, and some come without an id."""
    number = random.randrange(30)
    handle = random.choice([f"User{number}", f"user{number}", f"new{number // 2}"])
    return {"id_str": str(number * 7 + 1) if random.random() < 0.8 and number < 27 else None, "screen_name": handle}


def random_tweet(random):
    entities = {
        "hashtags": [{"text": tag} for tag in random.choices(["a", "A", "b", "c", "é"], k=random.randrange(4))],
        "urls": [{"expanded_url": f"http://x.example/{n}"} for n in random.sample(range(5), random.randrange(3))],
        "user_mentions": [account(random) for _ in range(random.randrange(3))],
    }
    other, body = account(random), {"text": "hi", "entities": entities}
    body = random.choice(
        [
            body,
            {"text": "RT", "retweeted_status": body | {"id_str": str(random.randrange(6)), "user": other}},
            body | {"in_reply_to_user_id_str": other["id_str"], "in_reply_to_screen_name": other["screen_name"]},
            body | {"quoted_status": {"id_str": "3", "text": "q", "user": other}},
        ]
    )
    counts = {
        f"{name}_count": random.randrange(500) for name in ("followers", "friends", "statuses", "favourites", "listed")
    }
    moment = time.strftime(
        "%a %b %d %H:%M:%S +0000 %Y", time.gmtime(1351500000 + (number := random.randrange(900)) * 5)
    )
    return body | {"id_str": str(number), "created_at": moment, "user": account(random) | counts}


@pytest.fixture(scope="module")
def graphed(tmp_path_factory):
    lake, random = Lake(tmp_path_factory.mktemp("graphs") / "lake"), Random(4)
    for step, collection in enumerate("abab"):
        records = [*(random_tweet(random) for _ in range(120)), deletion(step)]
        load(lake, file_of(lines(*records), lake.path.with_name(f"{step}.jsonl")), collection)
    known = defaultdict(set)
    for post in [post for name in "ab" for post in lake.select(f"collection:{name}").search().to_pylist()]:
        named = [(post[f"{role}_id"], post[role]) for role in ("author", *ROLES.values())]
        for id, handle in [*named, *zip(post["mention_ids"], post["mentions"], strict=True)]:
            known[fold(handle or "")] |= {id} - {None}
    return (
        lake,
        lambda id, handle: (
            id or (handle and (min(known[fold(handle)]) if len(known[fold(handle)]) == 1 else fold(handle)))
        ),
    )


def naive_edges(posts, who, kind, window=60, with_retweets=False, with_hashtags=False):
    edges, shares = Counter(), defaultdict(list)

    def both_ways(*ends):
        edges[tuple(sorted(ends, key=id_order))] += 1

    for post in posts:
        author, tags = who(post["author_id"], post["author"]), set(map(fold, post["hashtags"]))
        mentioned = (
            set(map(who, post["mention_ids"], post["mentions"]))
            if with_retweets or not post["retweet_of_id"]
            else set()
        )
        if kind in ROLES and post[ROLES[kind]]:
            edges[author, who(post[f"{ROLES[kind]}_id"], post[ROLES[kind]])] += 1
        edges.update((author, other) for other in mentioned if kind == "mention")
        edges.update(itertools.combinations(sorted(tags), 2) if kind == "hashtag" else ())
        for item in [post["retweet_of_id"]] if post["retweet_of_id"] else post["urls"]:
            shares[item].append((author, post["created_at"].timestamp()))
        if kind == "social":
            others = [
                f"user:{author}",
                *(f"url:{url}" for url in post["urls"]),
                *(f"hashtag:{tag}" for tag in tags if with_hashtags),
            ]
            for other in others + [f"post:{post['retweet_of_id']}"] * bool(post["retweet_of_id"]):
                both_ways(f"post:{post['id']}", other)
            for other in filter(None, [*mentioned, who(post["retweet_of_author_id"], post["retweet_of_author"])]):
                both_ways(f"user:{author}", f"user:{other}")
    for sharers in shares.values() if kind == "coshare" else ():
        for pair in {
            frozenset([a, b])
            for (a, s), (b, t) in itertools.combinations(sharers, 2)
            if a != b and abs(s - t) <= window
        }:
            both_ways(*pair)
    return sorted(
        ((*ends, weight) for ends, weight in edges.items()), key=lambda edge: (-edge[2], *map(id_order, edge[:2]))
    )


def id_order(node):
    kind, _, key = node.partition(":") if ":" in node else ("", "", node)
    return kind, not key.isdigit(), int(key) if key.isdigit() else 0, key


@pytest.mark.parametrize("query", ["", "#b collection:b", "id:9999"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in (*ROLES, "mention", "hashtag", "coshare", "social")),
        ("mention", {"with_retweets": True}),
        ("coshare", {"window": 900}),
        ("social", {"with_hashtags": True, "with_retweets": True}),
    ],
)
def test_edges_and_ranks(graphed, query, kind, options):
    lake, who = graphed
    selection = lake.select(query)
    expected = naive_edges(selection.search().to_pylist(), who, kind, **options)
    assert [edge[:3] for edge in rows(selection.edges(kind, **options))] == expected
    peer = networkx.Graph() if kind in ("hashtag", "coshare", "social") else networkx.DiGraph()
    peer.add_weighted_edges_from(expected)
    assert rows(selection.rank(kind, summary=True, **options)) == [(len(peer), len(expected))]
    ranked = selection.rank(kind, **options).to_pylist()
    assert {row["node"]: row["rank"] for row in ranked} == pytest.approx(
        networkx.pagerank(peer, tol=1e-13, max_iter=999)
    )
    assert {row["node"]: row["out_degree"] for row in ranked} == {node: len(peer[node]) for node in peer}
    assert (
        len(selection.communities(kind, **options))
        == len(selection.communities(kind, method="lpa", **options))
        == len(peer)
    )


def test_a_renamed_account_is_one_node_with_its_latest_name(lake):
    def retweet(number, handle, when, of):
        return tweet(number, author=handle, created_at=when, retweeted_status={"id_str": "1", "text": "x", "user": of})

    bo, own = {"id_str": "9", "screen_name": "Bo"}, {"id_str": "70", "screen_name": "Old"}
    load(
        lake,
        [
            retweet(2, "New", "2013-01-01", bo),
            retweet(3, "Old", "2012-01-01", bo),
            retweet(4, "Old", "2011-01-01", own),
        ],
    )
    assert rows(lake.select().edges("retweet")) == [("70", "9", 2, "New", "Bo"), ("70", "70", 1, "New", "New")]
    assert len(lake.select().edges("retweet", no_loops=True)) == 1
    assert rows(lake.select().rank("retweet", by="followers", no_loops=True))[0] == ("9", "Bo", 1, 1, 0)


def test_importance(graphed):
    lake, who = graphed
    posts = lake.select("#a").search(sort="oldest").to_pylist()
    weights = {"followers": 0.25, "friends": 0.25, "statuses": 0.1, "favourites": 0.25, "listed": 2}
    sums = {who(p["author_id"], p["author"]): sum(p[name] * weight for name, weight in weights.items()) for p in posts}
    users = {user: (own - min(sums.values())) / (max(sums.values()) - min(sums.values())) for user, own in sums.items()}
    uses = Counter(url for post in posts for url in post["urls"])
    scores = {
        post["id"]: 0.7 * users[who(post["author_id"], post["author"])]
        + 0.3 * max(map(uses.get, post["urls"]), default=0) / uses.total()
        for post in posts
    }
    assert dict(rows(lake.select("#a").search(sort="importance", weights="listed=2", columns="id"))) == pytest.approx(
        scores
    )
    expected = {f"user:{user}": score for user, score in users.items()} | {
        f"post:{id}": score for id, score in scores.items()
    }
    expected |= {f"url:{url}": count / uses.total() for url, count in uses.items()}
    for row in lake.select("#a").rank("social", by="importance", weights={"listed": 2}).to_pylist():
        assert row["rank"] == pytest.approx(expected.pop(row["node"], 0))
    assert not expected
    assert len(lake.select("id:9999").rank("social", by="importance")) == 0


def test_counts_come_from_a_file_where_posts_have_none(lake):
    load(
        lake, [tweet(n, user={"id_str": str(n), "screen_name": name}) for n, name in enumerate(["Ada", "bo", "cy"], 1)]
    )
    assert "rank by PageRank" in cli("rank", "social", "--by", "importance", status=2).stderr
    table = file_of(b"Accounts\n\nUser ID;Screen name;Followers count\n;@ADA;1.000\n2;;500\n3;cy;0\n", "accounts.csv")
    found = lake.select().search(sort="importance", accounts=table, columns="id")
    assert rows(found) == [("1", 0.7), ("2", 0.35), ("3", 0)]
    with pytest.raises(SourceError, match=r"Row 2 .* 'many'"):
        lake.select().search(sort="importance", accounts=file_of(b"id,followers\n1,many", "bad.csv"))


def test_too_many_pairs_are_refused(graphed, monkeypatch):
    monkeypatch.setattr("tweetlake.graph.coshares.MAX_PAIRS", 10)
    with pytest.raises(UsageError, match="Shorten --window"):
        graphed[0].select().edges("coshare", window=9000)
