"""Made-up records of the formats other than v1.1 that the extractor reads, with most of the fields that count."""

_URI = "at://did:plc:bo/app.bsky.feed.post/1"
_RECORD = {
    "text": "é 🌊 @bo.example #Tag",
    "createdAt": "2024-01-01T00:00:00.123456789+02:00",
    "langs": ["en"],
    "tags": ["$CASH"],
    "facets": [
        {"index": {"byteStart": 8, "byteEnd": 19}, "features": [{"did": "did:plc:bo"}]},
        {"features": [{"tag": "Tag"}, {"uri": "https://a.example"}]},
    ],
    "reply": {"parent": {"uri": _URI}, "root": {"uri": _URI}},
    "embed": {"record": {"record": {"uri": _URI}}, "media": {"images": [{"image": {"ref": {"$link": "x"}}}]}},
}
JETSTREAM = [
    {
        "did": "did:plc:ada",
        "time_us": 1_725_000_000_000_000,
        "kind": "commit",
        "commit": {"operation": operation, "collection": f"app.bsky.feed.{kind}", "rkey": "2", "record": record},
    }
    for operation, kind, record in (
        ("create", "post", _RECORD),
        ("update", "post", {"text": "a", "embed": {"external": {"uri": "https://b.example"}}}),
        ("create", "repost", {"subject": {"uri": _URI}}),
    )
]

_STATUS = {
    "id": "110000000000000002",
    "uri": "https://m.example/users/ada/statuses/110000000000000002",
    "created_at": "2023-03-01T00:00:00.000Z",
    "spoiler_text": "",
    "visibility": "private",
    "content": '<p>é &amp; <a href="https://m.example/t">#<span>Tag</span></a><br><a href="https://a.example">a</a></p>',
    "account": {"id": "7", "acct": "ada", "url": "https://m.example/@ada", "note": "<p>hi</p>", "statuses_count": 3},
    "tags": [{"name": "tag"}],
    "mentions": [{"id": "8", "acct": "bo", "url": "https://m.example/@bo"}],
    "media_attachments": [{"url": "https://m.example/1.png"}],
    "in_reply_to_id": "110000000000000001",
    "in_reply_to_account_id": "8",
}
MASTODON = [
    _STATUS,
    _STATUS | {"id": "110000000000000001", "uri": "https://m.example/1", "visibility": "public", "reblog": _STATUS},
]

_USER = {"id": "7", "username": "Ada", "protected": True, "public_metrics": {"followers_count": 2}}
_TWEET = {
    "id": "2",
    "text": "RT @Ada: é…",
    "author_id": "7",
    "public_metrics": {"like_count": 1},
    "geo": {"place_id": "p", "coordinates": {"coordinates": [1.5, -20]}},
    "edit_history_tweet_ids": ["1", "2"],
    "referenced_tweets": [{"type": "retweeted", "id": "1"}],
}
_ORIGINAL = {
    "id": "1",
    "text": "é @ada",
    "author_id": "7",
    "entities": {"mentions": [{"username": "ada"}], "urls": [{"url": "https://t.example", "media_key": "3_1"}]},
    "attachments": {"media_keys": ["3_1"], "poll_ids": ["4"]},
}
V2_FLAT = [_TWEET | {"author": _USER, "referenced_tweets": [_ORIGINAL | {"type": "retweeted", "author": _USER}]}]
V2_PAGES = [
    {
        "data": [_TWEET, _ORIGINAL],
        "includes": {
            "users": [_USER],
            "tweets": [_ORIGINAL],
            "media": [{"media_key": "3_1", "url": "https://a.example/1.png"}],
            "places": [{"id": "p", "full_name": "Here"}],
            "polls": [{"id": "4"}],
        },
        "matching_rules": [{"tag": "a"}],
    }
]
