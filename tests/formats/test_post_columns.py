"""Visibility, edits and the other columns that only some records give; identity; and what survives an export."""

import json
from datetime import UTC, datetime

import pytest

from tests.helpers import cli, ids, load, mastodon_event, mastodon_status, only_post, rows, tweet, values_of
from tweetlake import Lake
from tweetlake.model.post import SHOWN

FIRST, SECOND, THIRD = "1587383947883450369", "1587385206174650369", "1587386206174650369"
NOON = datetime(2012, 10, 29, 12, tzinfo=UTC)
OPEN = {"id_str": "70", "screen_name": "ada_x", "protected": False, "verified": True, "created_at": "2012-10-29T12:00Z"}
LOCKED = OPEN | {"protected": True}
EVERYTHING = "is:private OR -is:private"


def graphql(number, user=None, **fields):
    account = {"rest_id": "70", "core": {"screen_name": "ada_x"}} | (user or {})
    legacy = {"full_text": "the start", "created_at": "Mon Oct 29 12:00:00 +0000 2012"}
    return {"rest_id": number, "legacy": legacy, "core": {"user_results": {"result": account}}} | fields


def skeet(operation, **fields):
    commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": "k", "record": {"text": "a"}}
    return {"did": "did:plc:a", "time_us": 1351512000_000000, "kind": "commit", "commit": commit} | fields


V2_RETWEET = {
    "data": [{"id": "2", "text": "RT", "author_id": "7", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}],
    "includes": {
        "tweets": [{"id": "1", "text": "a", "author_id": "8", "public_metrics": {"retweet_count": 3, "like_count": 4}}],
        "users": [{"id": "7", "username": "u", "protected": False}, {"id": "8", "username": "v", "protected": True}],
    },
}
ADVERT = {"tweet_results": {"result": graphql("5")}, "promotedMetadata": {}}
COUNTED = {"retweet_of_retweets": 3, "retweet_of_likes": 4}
CASES = [
    (tweet(1), {"visibility": None, "verified": None, "promoted": None, "local_id": False}),
    (tweet(1, user=OPEN), {"visibility": "public", "verified": True, "author_created_at": NOON}),
    (tweet(1, user=LOCKED), {"visibility": "protected"}),
    (
        tweet(2, user=OPEN, retweeted_status=tweet(1, user=LOCKED, retweet_count=3, favorite_count=4)),
        {"visibility": "protected", **COUNTED},
    ),
    (tweet(SECOND, edit_history={"initial_tweet_id": FIRST}), {"first_id": FIRST, "edited_at": NOON}),
    (tweet(SECOND, ext_edit_control={"edit": {"initial_tweet_id": FIRST}}), {"first_id": FIRST}),
    (tweet(FIRST, ext_edit_control={"initial": {"edit_tweet_ids": [FIRST, SECOND]}}), {"first_id": None}),
    ({"id": SECOND, "text": "a", "edit_history_tweet_ids": [FIRST, SECOND]}, {"first_id": FIRST}),
    (V2_RETWEET, {"visibility": "protected", **COUNTED}),
    (graphql(SECOND, edit_control={"initial_tweet_id": FIRST}), {"first_id": FIRST, "edited_at": NOON}),
    (graphql("5", {"privacy": {"protected": True}}), {"visibility": "protected"}),
    ({"data": {"entries": [ADVERT]}}, {"promoted": True}),
    ({"source_platform": "x.com", "data": graphql("5", promoted=True)}, {"promoted": True}),
    ({"id": 5, "date": "", "rawContent": "a", "user": {"protected": True}}, {"visibility": "protected"}),
    ({"verb": "post", "id": "tag:x:5", "body": "a", "actor": {"verified": True}}, {"verified": True}),
    (mastodon_status(1, visibility="private"), {"visibility": "followers"}),
    (mastodon_status(1, visibility="local"), {"visibility": "followers"}),
    (mastodon_status(1, visibility="unlisted", edited_at="2012-10-29T12:00:00Z"), {"edited_at": NOON}),
    (mastodon_status(2, reblog=mastodon_status(1, visibility="direct")), {"visibility": "protected"}),
    (mastodon_event("status.update", mastodon_status(1, created_at="2012-10-29T12:00Z")), {"edited_at": NOON}),
    (skeet("update"), {"visibility": "public", "edited_at": NOON}),
    ({"id": "5", "text": "a", "protected": True}, {"visibility": "protected", "local_id": True}),
    ({"id": "5", "text": "a", "visibility": "Private"}, {"visibility": "followers"}),
]


@pytest.mark.parametrize(("record", "expected"), CASES)
def test_columns(lake, record, expected):
    load(lake, [record])
    assert lake.select(EVERYTHING).search(columns=list(expected)).to_pylist() == [expected]


@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_with_its_note_is_the_fuller(lake, order):
    note = {"note_tweet_results": {"result": {"text": "the start and the end"}}}
    load(lake, [tweet(5, "the start"), graphql("5", note_tweet=note)][::order])
    load(lake, [tweet(6, "the start"), tweet(6, "the start", note_tweet={"text": "the start and the end"})][::order])
    assert ids(lake, "end") == ["5", "6"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize(
    "options", [(), ("--raw",), ("--columns", "id,text,visibility"), ("--columns", "id,platform,text,favourites")]
)
def test_an_export_loads_back(lake, suffix, options):
    records = [
        tweet(1, "=a &amp;amp; b", user=LOCKED | {"favourites_count": 9}, promoted=True),
        tweet(2, user=OPEN, retweeted_status=tweet(3, retweet_count=3, favorite_count=4)),
        tweet(SECOND, edit_history={"initial_tweet_id": FIRST}),
        mastodon_status(1, visibility="direct"),
    ]
    load(lake, records)
    load(lake, b"id,text\n7,a row\n")
    cli("export", EVERYTHING, "-o", f"out.{suffix}", *options)
    (again := Lake("again")).load("c", f"out.{suffix}")
    columns = [name for name in SHOWN if name not in ("load", "source", "line")]
    columns = options[1].split(",") if "--columns" in options else columns
    before, after = (sorted(rows(one.select(EVERYTHING).search(columns=columns))) for one in (lake, again))
    assert after == before


def test_an_export_without_visibility_takes_it_from_its_source_records(lake):
    status = mastodon_status(1, visibility="direct")
    load(lake, [{"id": status["uri"], "text": "hello", "platform": "mastodon", "raw": json.dumps(status)}])
    assert values_of(lake, "visibility", "is:private") == ["direct"]


@pytest.mark.parametrize(
    ("table", "is_local"),
    [
        ("id,text\n0,a", True),
        ("tweet_id,text\n1001,a", True),
        ("id,text\nrow-a,a", True),
        ("id,text\n1351512000000,a", True),
        (f"id,text\n{FIRST},a", False),
        ("id,text\n9187383947883450369,a", True),
        (f"id,text,date\n{FIRST},a,2022-11-01", False),
        (f"id,text,date\n{FIRST},a,2022-10-31 23:00", False),
        (f"id,text,date\n{FIRST},a,2020-11-01", True),
        ("id,text,where\n20,a,https://twitter.com/ada_x/status/20", False),
        ("id,text,where\n20,a,https://twitter.com/ada_x/status/201", True),
        ("id,text\n20,https://twitter.com/ada_x/status/20", True),
        ("id,text\nat://did:plc:a/app.bsky.feed.post/k,a", False),
        ("id,text,archivesource,from_user\n20,a,twitter-search,ada_x", False),
        ("id,text,local_id\n20,a,false", False),
        ('{"id": 20, "text": "a"}', True),
        ('{"id": "20", "text": "a"}', True),
        ('{"id": "20", "text": "a", "author_id": "7"}', False),
    ],
)
def test_an_id_is_local_unless_something_shows_otherwise(lake, table, is_local):
    load(lake, table.encode() + b"\n")
    (post,) = lake.select().search().to_pylist()
    assert post["local_id"] is is_local and not post["id"].startswith("made-")
    assert not (is_local and "date" not in table and post["created_at"])


def test_a_made_up_id_comes_from_author_second_and_text(lake):
    load(lake, b"username,date,text,mood\nADA_X,2012-10-29 14:00:00.4+02:00,hello ,grim\n", "table")
    load(lake, [tweet(1) | {"id_str": None, "id": 2.63e17}], "json")
    (made,) = ids(lake, "collection:table")
    assert ids(lake, "collection:json") == [made] and len(made) == len("made--0") + 20


def test_nothing_of_a_page_is_lost_but_its_secrets(lake):
    url = "https://me:SECRET@api.example/2/tweets?query=flood&next_token=SECRET&access_token=SECRET"
    page = {
        "data": [{"id": "1", "text": "a"}],
        "errors": [{"resource_id": "9", "title": "Not Found Error"}],
        "matching_rules": [{"id": "4", "tag": "flood"}],
        "__twarc": {"url": url, "retrieved_at": "2021-04-01T15:52:42+00:00"},
    }
    context = only_post(lake, page)["context"]
    twarc = page["__twarc"] | {"url": "https://api.example/2/tweets?query=flood"}
    assert json.loads(context) == {"matching_rules": page["matching_rules"], "__twarc": twarc}
    ((kind, record),) = rows(lake.notices().select(["kind", "record"]))
    assert (kind, json.loads(record)) == ("errors", {"errors": page["errors"]})
    cli("export", "--format", "raw", "-o", "out.jsonl")
    (again := Lake("again")).load("c", "out.jsonl")
    assert again.select().search(raw=True)["context"].to_pylist() == [context]


def status(number, parent=None, server="a.example", **fields):
    uri = f"https://{server}/users/ada/statuses/{number}"
    return mastodon_status(number, uri=uri, in_reply_to_id=parent and str(parent), created_at="2024-01-01", **fields)


def test_a_reply_names_its_parent_by_uri_where_that_is_known(lake):
    ada = {"id": "1", "acct": "ada", "url": "https://a.example/@ada"}
    bo, far = {"id": "2", "acct": "bo", "url": "https://a.example/@bo"}, {"id": "3", "acct": "cy@b.example"}
    replies = [
        status(11, 1, account=ada, in_reply_to_account_id="1"),
        status(12, 2, account=ada, in_reply_to_account_id="2", mentions=[bo]),
        status(13, 3, account=ada, in_reply_to_account_id="3", mentions=[far]),
        status(14, 4),
    ]
    load(lake, [{"ancestors": [], "descendants": [*replies, status(4, server="b.example")]}])
    assert sorted(values_of(lake, "reply_to_id", "is:reply")) == [
        "3",
        "https://a.example/users/ada/statuses/1",
        "https://a.example/users/bo/statuses/2",
        "https://b.example/users/ada/statuses/4",
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_thread_follows_server_numbers_and_reads_in_order(lake, order):
    root, first, second, third = (10**17 + n for n in (9, 1, 2, 3))
    statuses = [status(root, server="far.example"), status(second, root), status(first, second), status(third, root)]
    for record in [*statuses, tweet(root)][::order]:
        load(lake, [record])
    uris = [record["uri"] for record in statuses]
    for uri in uris:
        assert lake.thread(uri)["id"].to_pylist() == uris
    assert lake.thread(uris[0], limit=2, columns=["text"]).num_rows == 2


def test_every_id_of_an_edited_tweet_gives_the_same_thread(lake):
    versions = [tweet(number, edit_history={"initial_tweet_id": FIRST}) for number in (FIRST, SECOND, THIRD)]
    replies = [tweet(n, in_reply_to_status_id_str=parent) for n, parent in enumerate((FIRST, SECOND, THIRD), 1)]
    load(lake, [*versions[::-1], *replies])
    for number in (FIRST, SECOND, THIRD, 2):
        assert lake.thread(number)["id"].to_pylist() == [THIRD, "1", "2", "3"]
