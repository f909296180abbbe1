"""Which copy of a post stands for it, and what becomes of the others."""

import pytest

from tests.helpers import ids, load

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.errors.LoadWarning")


def test_a_whole_text_replaces_one_that_the_api_cut(lake):
    start = "word " * 22
    load(lake, f"id,text\n7,{start}… https://t.co/abc\n".encode())
    load(lake, f"id,text\n7,{start}ending\n".encode())
    long = {"id": "8", "text": start * 2, "author_id": "1", "edit_history_tweet_ids": ["8"]}
    load(lake, [{"data": [long]}, {"data": [long | {"note_tweet": {"text": start * 3 + "ending"}}]}])
    assert ids(lake, "ending") == ["7", "8"]
