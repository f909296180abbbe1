"""JSON from Gnip, scrapers, Bluesky and Mastodon."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import ids, lines, load, only_post, rows
from tests.odd_values import JSON, with_value_somewhere
from tweetlake.formats.batch import Batch
from tweetlake.formats.json.records import decode_lines

NOON = datetime(2012, 10, 29, 12, tzinfo=UTC)


def activity(number, handle, **fields):
    actor = {"id": f"id:twitter.com:7{number}", "preferredUsername": handle, "followersCount": 5}
    return {
        "id": f"tag:search.twitter.com,2005:{number}",
        "verb": "post",
        "actor": actor,
        "postedTime": NOON.isoformat(),
    } | fields


def graphql(number, handle, **legacy):
    user = {"rest_id": f"7{number}", "core": {"screen_name": handle}, "legacy": {"followers_count": 5}}
    legacy |= {"created_at": "Mon Oct 29 12:00:00 +0000 2012"}
    return {"__typename": "Tweet", "rest_id": str(number), "core": {"user_results": {"result": user}}, "legacy": legacy}


def scraped(number, handle, **fields):
    user = {"id": 70 + number, "username": handle, "followersCount": 5}
    return {
        "_type": "snscrape.modules.twitter.Tweet",
        "id": number,
        "date": NOON.isoformat(),
        "user": user,
        "renderedContent": "",
    } | fields


TAGGED = {"hashtags": [{"text": "Levee"}]}
NOTED = graphql(1, "bo", full_text="long…") | {
    "note_tweet": {"note_tweet_results": {"result": {"text": "long &amp; whole #Levee", "entity_set": TAGGED}}}
}
X_RETWEET = graphql(2, "ada_x", full_text="RT @bo: lo…", retweeted_status_result={"result": {"tweet": NOTED}})
RETWEETS = [
    (
        "gnip",
        activity(
            2,
            "ada_x",
            verb="share",
            object=activity(
                1, "bo", body="lo…", long_object={"body": "long &amp; whole #Levee", "twitter_entities": TAGGED}
            ),
        ),
    ),
    (
        "snscrape",
        scraped(2, "ada_x", retweetedTweet=scraped(1, "bo", rawContent="long &amp; whole #Levee", hashtags=["Levee"])),
    ),
    ("x-graphql", X_RETWEET),
    (
        "x-graphql",
        {"data": {"timeline": {"entries": [{"content": {"tweet_results": {"result": X_RETWEET}}}, {"cursor": "x"}]}}},
    ),
    ("zeeschuimer", {"source_platform": "twitter.com", "item_id": "2", "data": X_RETWEET}),
]


@pytest.mark.parametrize(("name", "record"), RETWEETS)
def test_the_same_retweet_from_each_tool(lake, name, record):
    post = only_post(lake, record)
    wanted = {"id": "2", "text": "RT @bo: long & whole #Levee", "author": "ada_x", "author_id": "72", "followers": 5}
    wanted |= {"retweet_of_id": "1", "retweet_of_author_id": "71", "hashtags": ["Levee"], "created_at": NOON}
    assert post | wanted == post
    assert lake.loads()["format"].to_pylist() == [name]


def test_a_gnip_deletion(lake):
    load(lake, [activity(1, "bo", body="a"), {"verb": "delete", "object": {"id": "tag:search.twitter.com,2005:1"}}])
    assert ids(lake, "is:deleted") == ["1"]


def uri(name, kind="post", did="ada"):
    return f"at://did:plc:{did}/app.bsky.feed.{kind}/{name}"


def event(name, record, kind="post", operation="create"):
    commit = {"operation": operation, "collection": f"app.bsky.feed.{kind}", "rkey": name, "record": record}
    return {"did": "did:plc:ada", "time_us": int(NOON.timestamp() * 1e6), "kind": "commit", "commit": commit}


def view(name, did="ada"):
    return {
        "uri": uri(name, did=did),
        "author": {"did": f"did:plc:{did}", "handle": f"{did}.example"},
        "record": {"text": name},
        "likeCount": 3,
    }


SKY_POST = {
    "text": "é 🌊 @bo.example #Tag",
    "createdAt": "2999-01-01T00:00:00.123456789Z",
    "facets": [
        {"index": {"byteStart": 8, "byteEnd": 19}, "features": [{"did": "did:plc:bo"}]},
        {"features": [{"tag": "Tag"}, {"uri": "https://a.example"}]},
    ],
    "reply": {"parent": {"uri": uri("p", did="bo")}, "root": {"uri": uri("r")}},
    "embed": {
        "record": {"record": {"uri": uri("q", did="cy")}},
        "media": {"images": [{"image": {"ref": {"$link": "x"}}}]},
    },
}


def test_a_jetstream_post(lake):
    post = only_post(lake, event("1", SKY_POST))
    wanted = {
        "id": uri("1"),
        "platform": "bluesky",
        "created_at": NOON,
        "mentions": ["bo.example"],
        "mention_ids": ["did:plc:bo"],
    }
    wanted |= {
        "hashtags": ["Tag"],
        "urls": ["https://a.example"],
        "reply_to_author_id": "did:plc:bo",
        "quote_of_id": uri("q", did="cy"),
    }
    assert post | wanted == post
    assert len(post["media"]) == 1


def test_jetstream_reposts_likes_and_deletions(lake):
    subject = {"subject": {"uri": uri("1")}}
    records = [
        event("1", SKY_POST),
        event("2", subject, "repost"),
        event("3", subject, "like"),
        event("1", None, operation="delete"),
    ]
    row = load(lake, [*records, {"did": "did:plc:ada", "kind": "identity"}])
    assert (row["added"], row["notices"]) == (2, 3)
    assert ids(lake, "is:retweet is:deleted") == [uri("2", "repost")]
    assert ids(lake, "-is:retweet is:deleted") == [uri("1")]


REASON = {
    "$type": "app.bsky.feed.defs#reasonRepost",
    "by": {"did": "did:plc:bo", "handle": "bo.example"},
    "uri": uri("r", "repost", "bo"),
}
FEED = {"feed": [{"post": view("a"), "reply": {"parent": view("context")}}, {"post": view("b"), "reason": REASON}]}
THREAD = {
    "thread": {"post": view("c"), "parent": {"post": view("d")}, "replies": [{"post": view("e")}, {"notFound": True}]}
}


def test_feeds_and_threads_and_a_view_replaces_its_event(lake):
    row = load(lake, [event("a", {"text": "a"}), FEED, THREAD])
    assert (row["added"], row["replaced"]) == (5, 1)
    assert sorted(rows(lake.select().search(columns=["author", "text"]))) == [
        *(("ada.example", text) for text in "acde"),
        ("bo.example", "RT @ada.example: b"),
    ]


def status(number, handle="ada", **fields):
    account = {"id": "7", "acct": handle, "url": f"https://m.example/@{handle}", "note": "<p>hi</p>"}
    return {
        "id": str(number),
        "uri": f"https://m.example/s/{number}",
        "account": account,
        "content": "",
        "created_at": NOON.isoformat(),
    } | fields


TOOT = status(
    1,
    content='<p>a &amp;amp; b<br><a href="https://m.example/tags/x">#<span>Tag</span></a></p><p><a href="https://a.example/long">a.example</a></p>',
    tags=[{"name": "tag"}],
    mentions=[{"id": "8", "acct": "bo@n.example", "url": "https://n.example/@bo"}],
    in_reply_to_id="5",
    in_reply_to_account_id="8",
)


def test_a_status_and_its_boost(lake):
    load(lake, json.dumps([TOOT, status(2, "cy", reblog=TOOT)]).encode())
    post, boost = lake.select().batches().read_all().to_pylist()
    wanted = {
        "id": TOOT["uri"],
        "platform": "mastodon",
        "author": "ada@m.example",
        "text": "a &amp; b\n#Tag\n\na.example",
    }
    wanted |= {
        "hashtags": ["Tag"],
        "urls": ["https://a.example/long"],
        "reply_to_author": "bo@n.example",
        "author_description": "hi",
    }
    assert post | wanted == post
    assert (boost["text"], boost["retweet_of_id"]) == (f"RT @ada@m.example: {post['text']}", TOOT["uri"])


@pytest.mark.parametrize("transport", ["server-sent events", "WebSocket frames"])
def test_a_mastodon_deletion_finds_its_status_and_no_tweet(lake, transport):
    load(lake, [{"id_str": "1", "text": "a tweet"}], "tweets")
    events = [("update", json.dumps(TOOT)), ("update", json.dumps(status(2))), ("notification", "{}"), ("delete", "1")]
    frames = lines(*({"event": name, "payload": data} for name, data in events))
    stream = b":)\n" + "".join(f"event: {name}\ndata: {data}\n\n" for name, data in events).encode()
    row = load(lake, frames if transport == "WebSocket frames" else stream)
    assert (row["added"], row["notices"], ids(lake, "is:deleted")) == (2, 2, [TOOT["uri"]])


ROW = {
    "from_user": "a",
    "text": "b",
    "id": "1",
    "hashtags": ["c"],
    "lat": 1.5,
    "lon": 2,
    "likes": 3,
    "created_at": "2012-10-29",
}
SAMPLES = [*(record for _, record in RETWEETS), event("1", SKY_POST), FEED, THREAD, TOOT, status(2, reblog=TOOT), ROW]


@settings(max_examples=1500)
@given(record=st.sampled_from(SAMPLES), value=JSON, data=st.data())
def test_no_value_in_any_field_stops_a_load(record, value, data):
    findings = (batch := Batch()).end_piece(decode_lines(lines(with_value_somewhere(record, value, data)), batch))
    assert len(batch.table()) == findings.posts
    assert findings.posts + len(findings.notices) + len(findings.rejects) >= 1
