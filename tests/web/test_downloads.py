"""What a download may hold."""

import pytest

from tests.helpers import load, tweet
from tweetlake import UsageError
from tweetlake.web.answering import Answerer


def test_a_masked_download_has_no_source_records(lake):
    load(lake, [tweet(1)])
    with pytest.raises(UsageError, match="cannot be masked"):
        Answerer(lake.path, False).start_download("export", {"mask": True, "raw": True}, "jsonl", False)
