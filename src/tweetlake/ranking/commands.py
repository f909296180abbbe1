"""What `wordlist` does."""

from pathlib import Path

import pyarrow as pa

from tweetlake.errors import UsageError
from tweetlake.query.open_lake import OpenLake
from tweetlake.ranking.word_lists import word_lists


def wordlist(lake: OpenLake, kind: str, file: Path | None, rot13: bool, reset: bool) -> pa.Table:
    if file is not None and reset:
        raise UsageError("Give a file or --reset, not both.")
    if file is not None or reset:
        from tweetlake.ranking.word_list_files import read_words, set_words
        from tweetlake.write.transaction import open_transaction

        words = None if file is None else read_words(file, kind, rot13)
        with open_transaction(lake.folder, lake.latest()) as transaction:
            set_words(transaction, kind, words)
    return pa.table({"word": pa.array(word_lists(lake.folder, lake.latest().manifest).words(kind), pa.string())})
