"""Every platform's notices, as a kind, a subject, a time and a last id."""

import json
from datetime import UTC, datetime

import pytest

from tests.helpers import ids, load, tweet
from tweetlake.formats.rereading import notice_in_reject, reread_notice

NOON = datetime(2012, 10, 29, 12, tzinfo=UTC)
MS, ISO = {"timestamp_ms": "1351512000000"}, "2012-10-29T12:00:00.000Z"
SNOWFLAKE, ITS_TIME = "1050118621198921728", "2018-10-10T20:19:24.211Z"
USER, TWEET = {"user": {"id": "7"}}, {"tweet": {"id": "5", "author_id": "7"}}
DELETED_POST = {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "k"}
URI = "at://did:a/app.bsky.feed.post/k"


def v2(kind, **fields):
    return {"data": {kind: fields | {"event_at": ISO}}}


def gnip(verb, **fields):
    return {"verb": verb, "timestampMs": ISO, **fields}


def jetstream(kind, value):
    return {"did": "did:a", "time_us": 1351512000_000000, "kind": kind, kind: value}


def result(number, created_at, reason="deleted"):
    return {"id": number, "action": "delete", "created_at": created_at, "reason": reason, "redacted_at": ISO}


CASES = [
    ({"delete": {"status": {"id": 5, "user_id": 7}, **MS}}, "delete", "5", None),
    ({"delete": {"favorite": {"tweet_id": 5, "user_id": 7}, **MS}}, "delete", None, None),
    ({"scrub_geo": {"user_id": 7, "up_to_status_id": 9, **MS}}, "scrub_geo", "account:7", 9),
    ({"status_withheld": {"id": 5, "user_id": 7, **MS}}, "status_withheld", "5", None),
    ({"user_withheld": {**USER, "timestampMs": ISO}}, "user_withheld", "account:7", None),
    ({"user_protect": {"id": 7, **MS}}, "user_protect", "account:7", None),
    ({"tweet_edit": {"id": "6", "initial_tweet_id": "5", **MS}}, "tweet_edit", "5", None),
    (v2("delete", **TWEET), "delete", "5", None),
    (v2("withheld", **TWEET), "status_withheld", "5", None),
    (v2("drop", **TWEET), "drop", "5", None),
    (v2("scrub_geo", **USER, up_to_tweet_id="9"), "scrub_geo", "account:7", 9),
    (v2("user_withheld", **USER), "user_withheld", "account:7", None),
    (v2("tweet_edit", tweet={"id": "6"}, edit_tweet_ids=["5", "6"]), "tweet_edit", "5", None),
    (gnip("delete", object={"id": "tag:x,2005:5"}, actor={"id": "id:x:7"}), "delete", "5", None),
    (gnip("scrub_geo", actor={"id": "id:x:7"}, target={"up_to_id": "tag:x,2005:9"}), "scrub_geo", "account:7", 9),
    (gnip("user_protect", object={"id": "tag:x,2005:7"}), "user_protect", "account:7", None),
    (jetstream("commit", DELETED_POST), "delete", URI, None),
    (jetstream("account", {"active": False, "status": "deleted"}), "account-deleted", "account:did:a", None),
    (jetstream("account", {"active": True}), "account-active", "account:did:a", None),
    (jetstream("account", {"active": False, "status": "throttled"}), "account", None, None),
    (result(SNOWFLAKE, ITS_TIME), "delete", SNOWFLAKE, None),
    (result(SNOWFLAKE, ITS_TIME, "protected"), "protect", SNOWFLAKE, None),
    (result(SNOWFLAKE, ITS_TIME, "scrub_geo"), "scrub_geo", SNOWFLAKE, None),
    (result(SNOWFLAKE, "2018-10-10T20:19:24+00:00", "suspended"), "user_delete", f"account:{SNOWFLAKE}", None),
    (result("1234567890", "2009-02-21T18:00:00+00:00", "deactivated"), "delete", "1234567890", None),
    (result("21500000", "2009-02-21T18:00:00.000Z"), "user_delete", "account:21500000", None),
    (result("1234567890", "2013-03-02T18:00:00.000Z", "protected"), "user_protect", "account:1234567890", None),
    (result("20", "2006-03-21T20:50:14.000Z"), "delete", "20", None),
    (result("20", "2006-03-21T20:50:14+00:00"), "user_delete", "account:20", None),
    (result("20", None), "compliance", None, None),
]


@pytest.mark.parametrize(("record", "kind", "subject", "up_to"), CASES)
def test_notice(record, kind, subject, up_to):
    encoded = json.dumps(record).encode()
    assert notice_in_reject(encoded) == reread_notice("old", None, encoded) == (kind, subject, NOON, up_to)


def test_tap_gives_times_only_in_revisions():
    identity = {"type": "identity", "identity": {"did": "did:a", "is_active": False, "status": "deleted"}}
    assert notice_in_reject(json.dumps(identity).encode()) == ("account-deleted", "account:did:a", None, None)
    deletion = {"type": "record", "record": DELETED_POST | {"did": "did:a", "rev": "3jzfcijpj2z2a"}}
    assert notice_in_reject(json.dumps(deletion).encode())[2].date().isoformat() == "2023-06-30"


@pytest.mark.parametrize("record", [b"{", b"[]", b'{"a": 1}', b'{"data": {"withheld": {}, "id": "1", "text": "a"}}'])
def test_other_records_are_no_notices(record):
    assert notice_in_reject(record) is None


def test_a_stored_notice_keeps_what_its_record_does_not_say():
    assert reread_notice("delete", "https://a.example/s/1", b"1") == ("delete", "https://a.example/s/1", None, None)
    assert reread_notice("account-deleted", "did:a", b"") == ("account-deleted", "account:did:a", None, None)


def test_a_result_that_may_be_of_a_tweet_or_an_account_reaches_both(lake):
    other = "1050118621198921729"
    load(lake, [tweet(SNOWFLAKE), tweet(1, user={"id_str": other}), tweet(2)])
    assert load(lake, [result(SNOWFLAKE, "2018-10-10T20:19:24+00:00"), result(other, None)])["notices"] == 2
    assert ids(lake) == ["2"]
