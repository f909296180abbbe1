"""Notices of deleted posts and accounts, and private statuses."""

import pytest

from tests.helpers import deletion, ids, load, mastodon_event, mastodon_status, tweet, values_of
from tweetlake import Lake


def test_notices_outlive_their_collection_and_hold_for_later_posts(lake):
    account = {"did": "did:plc:a", "time_us": 1, "kind": "account", "account": {"active": False, "status": "deleted"}}
    load(lake, [deletion(1), account, tweet(9)], "notices")
    lake.drop("notices")
    record = {"$type": "app.bsky.feed.post", "text": "a", "createdAt": "2024-01-01T00:00:00Z"}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k", "record": record}
    load(lake, [tweet(1), tweet(2), {"did": "did:plc:a", "time_us": 2, "kind": "commit", "commit": commit}])
    assert (ids(lake), len(lake.select("is:deleted")), len(lake.check()), len(lake.select().gaps())) == (["2"], 2, 0, 0)


@pytest.mark.parametrize("notice_first", [False, True])
def test_a_mastodon_deletion_finds_its_status_in_another_source(lake, notice_first):
    number = "109" + "5" * 15
    files = [
        [mastodon_status(number), mastodon_status(12)],
        [mastodon_event("delete", number), mastodon_event("delete", "12")],
    ]
    for records in files[::-1] if notice_first else files:
        load(lake, records)
    assert ids(lake, "is:deleted") == [f"https://a.example/s/{number}"] and len(lake.check()) == 0
    lake.undo("c")
    assert ids(lake, "is:deleted") == []


def test_a_deleted_twitter_account_hides_its_posts(lake):
    def by(number, account):
        return tweet(number, user={"id_str": str(account)})

    load(lake, [by(1, 70), by(2, 71), by(70, 72)])
    gone, back = {"data": {"user_delete": {"user": {"id": "70"}}}}, {"user_undelete": {"id": 71}}
    load(lake, [gone, {"user_delete": {"id": 71}}, back], "notices")
    load(lake, [by(3, 70), by(4, 71)])
    assert (ids(lake), ids(lake, "is:deleted"), ids(lake, as_of=1)) == (["2", "4", "70"], ["1", "3"], ["1", "2", "70"])
    load(lake, [gone], "again")
    lake.undo("notices")
    assert ids(lake, "is:deleted") == ["1", "3"]
    load(lake, [{"user_undelete": {"id": 70}}, by(5, 70)], "back")
    assert (ids(lake, "is:deleted"), ids(lake, "is:deleted", as_of=5)) == ([], ["1", "3"])
    lake.undo("again")
    assert len(lake.select()) == 6


def test_undo_leaves_a_bluesky_account_deleted_while_a_notice_stands(lake):
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k", "record": {"text": "a"}}
    load(lake, [{"did": "did:plc:a", "kind": "commit", "commit": commit}])
    for name in ("first", "second"):
        load(lake, [{"did": "did:plc:a", "kind": "account", "account": {"active": False, "status": "deleted"}}], name)
    for name, shown in (("first", 0), ("second", 1)):
        lake.undo(name)
        assert len(lake.select()) == shown


def test_private_statuses_are_not_served(lake):
    kinds = ("public", "unlisted", "private", "direct")
    load(lake, [tweet(1), *(mastodon_status(number, kind, visibility=kind) for number, kind in enumerate(kinds))])
    assert sorted(values_of(lake, "text", "is:private")) == ["direct", "private"]
    assert sorted(values_of(Lake(lake.path, conceal_deleted=True), "text")) == ["hello", "public", "unlisted"]
