"""Pages of answers while a step has not finished."""

import json

from tests.helpers import load, tweet
from tweetlake.store.commits import commit
from tweetlake.store.folder import Folder
from tweetlake.web.answering import Answerer
from tweetlake.write.transaction import open_transaction


def test_only_an_answer_of_several_pages_is_pinned_to_the_last_finished_step(lake):
    load(lake, [tweet(1), tweet(2)])
    load(lake, [tweet(3)])
    with open_transaction(Folder(lake.path)) as transaction:
        transaction.manifest.running = True
        commit(transaction.folder, transaction.snapshot.head, transaction.manifest)
    answerer = Answerer(str(lake.path), show_deleted=False)
    assert json.loads(answerer.page("count", {}).body) == [{"count": 3}]
    body, following = answerer.page("search", {"columns": "id", "limit": 1})
    assert (json.loads(body), following) == ([{"id": "2"}], {"offset": 1, "as_of": 1})
    assert lake.select().release("out")["ids"][0].as_py() == 2
