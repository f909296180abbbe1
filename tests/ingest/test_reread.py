"""`reread` mends what an older reader stored, and undoes nothing that was decided since."""

import pyarrow as pa
import pytest

from tests.helpers import deletion, ids, load, rows, tweet, values_of
from tweetlake import RevisedWarning
from tweetlake.ingest import reread
from tweetlake.runtime.arrays import with_column

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.RevisedWarning")


@pytest.fixture
def new_reader(monkeypatch):
    """Reads every post's language as Welsh."""
    read = reread.reread_posts
    monkeypatch.setattr(reread, "reread_posts", lambda old: with_column(read(old), "lang", pa.repeat("cy", len(old))))


def test_new_values_reach_columns_and_indexes_and_decisions_stay(lake, new_reader):
    load(lake, [tweet(1), tweet(2), tweet(3), tweet(3, favorite_count=9), deletion(2)])
    load(lake, [tweet(4)], "other")
    lake.label(pa.table({"id": ["1"], "label": ["wet"]}))
    assert rows(lake.reread("c")) == [(4, 4)]
    assert (ids(lake, "lang:cy"), ids(lake, "label:wet"), ids(lake, "is:deleted")) == (["1", "3"], ["1"], ["2"])
    assert values_of(lake, "likes", "id:3") == [9] and len(lake.check()) == 0
    assert rows(lake.reread()) == [(5, 1)] and rows(lake.reread()) == [(5, 0)]
    with pytest.warns(RevisedWarning):
        lake.select(as_of=1).count()


def test_a_withdrawn_account_does_not_come_back(lake, new_reader):
    reply = {"in_reply_to_status_id_str": "1", "in_reply_to_user_id_str": "7000123", "in_reply_to_screen_name": "bo_x"}
    load(lake, [tweet(1, user={"id_str": "7000123", "screen_name": "bo_x"}), tweet(2, "@bo_x yes", **reply)])
    lake.withdraw(account="7000123")
    before = lake.select().search(raw=True).drop_columns("lang")
    lake.reread()
    assert lake.select().search(raw=True).drop_columns("lang") == before
    assert before.select(["id", "reply_to_author"]).to_pylist() == [{"id": "2", "reply_to_author": None}]
