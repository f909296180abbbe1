"""Replacing one of a lake's word lists."""

import codecs
import re
from pathlib import Path

import pyarrow as pa

from tweetlake.errors import SourceError
from tweetlake.ranking.word_lists import WORD_LISTS
from tweetlake.sources.user_text import read_text
from tweetlake.text.fold import fold
from tweetlake.text.topic_words import lowered
from tweetlake.write.transaction import Transaction


def read_words(path: Path, kind: str, rot13: bool) -> list[str]:
    """Reads a word list, split at lines, commas, semicolons and tabs. A line that starts with `# ` is a comment."""
    text = re.sub(r"(?m)^\s*#[ #].*$", "", read_text(path).replace("\r", "\n"))
    if "\0" in text:
        raise SourceError(f"{path} is not a text file. Save the list as plain text, with a word on each line.")
    entries = [entry.strip().strip('"').strip() for entry in re.split(r"[\n,;\t]", text)]
    entries = [codecs.decode(entry, "rot13") if rot13 else entry for entry in entries]
    if kind == "stop" or not re.search(r"[\n,;\t]", text.strip()):
        # Stop words often come as running text. A banned phrase must not ban each of its words.
        entries = [word for entry in entries for word in entry.split()]
    return sorted({fold(entry).removeprefix("#") if kind == "popular" else lowered(entry) for entry in entries} - {""})


def set_words(transaction: Transaction, kind: str, words: list[str] | None) -> None:
    """Replaces one of the lake's word lists. None goes back to the list that comes with tweetlake."""
    table = WORD_LISTS[kind]
    transaction.manifest.tables.pop(table.name, None)
    if words is not None:
        transaction.manifest.tables[table.name] = []
        table.append(transaction.folder, transaction.manifest, pa.table({"word": pa.array(words, pa.string())}))
    transaction.commit()
