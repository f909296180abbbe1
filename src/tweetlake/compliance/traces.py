"""Taking withdrawn words out of what the lake's keeper wrote: the history's options, and the reasons for hiding."""

import json
import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.encoding import encode, fold_all
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.model.notices import HIDE, UNHIDE
from tweetlake.runtime.arrays import to_mask, with_column
from tweetlake.store.tables import HISTORY
from tweetlake.text.fold import fold
from tweetlake.text.words import words_of
from tweetlake.write.transaction import Transaction

_LEFT_OUT = "[withdrawn]"
# These options name parts of the lake, files or choices, which the ledger and the manifest have anyway.
_NAMING = {"collection", "old", "new", "source", "sources", "url", "move_to", "backup", "steps", "kind", "format", "tz"}
_OPERATOR = re.compile(r"\b[A-Za-z]\w*:(?=\S)(//)?")
_SHORTEST_WORD, _SHORTEST_PHRASE = 3, 3


class Traces:
    """Tells which texts give a withdrawn post away: by a word that no post has any longer, or by a phrase of it."""

    def __init__(self, transaction: Transaction, withdrawn: pa.Array) -> None:
        """The transaction has removed the posts already. `withdrawn` holds their texts and handles."""
        self._transaction, self._texts = transaction, withdrawn
        self._is_lost = cache(self._is_lost_word)

    def clear_history(self) -> None:
        def cleared(steps: pa.Table) -> pa.Table:
            options = {text: self._cleared_options(text) for text in steps["options"].unique().to_pylist()}
            return with_column(steps, "options", pa.array(map(options.get, steps["options"].to_pylist()), pa.string()))

        if len(self._texts):
            HISTORY.edit(self._transaction.folder, self._transaction.manifest, cleared)

    def cleared_notices(self, notices: pa.Table, erased_keys: pa.Array) -> pa.Table:
        """Removes the reason for hiding a post that is now erased, and any reason that gives one away."""
        if not (is_hiding := to_mask(pc.is_in(notices["kind"], pa.array([HIDE, UNHIDE])))).any():
            return notices
        records = notices["record"].filter(is_hiding).unique().to_pylist()
        telling = [record for record in records if record and self._tells(json.loads(record).get("reason") or "")]
        is_due = pc.or_(
            pc.is_in(notices["record"], pa.array(telling, pa.binary())), pc.is_in(notices["id"], erased_keys)
        )
        return with_column(notices, "record", pc.if_else(is_hiding & to_mask(is_due), b"", notices["record"]))

    def _cleared_options(self, stored: str | None) -> str | None:
        options = json.loads(stored or "{}")
        cleared = {name: value if name in _NAMING else self._cleared(value) for name, value in options.items()}
        return stored if cleared == options else json.dumps(cleared, ensure_ascii=False)

    def _cleared(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._cleared, value))
        if isinstance(value, dict):
            return {name: self._cleared(item) for name, item in value.items()}
        return _LEFT_OUT if isinstance(value, str) and self._tells(value) else value

    def _tells(self, text: str) -> bool:
        words = words_of(_OPERATOR.sub(" ", text))
        return any(map(self._is_lost, words)) or any(map(self._was_written, _phrases(words)))

    def _is_lost_word(self, word: str) -> bool:
        if (len(word) < _SHORTEST_WORD and word.isascii()) or not self._was_written(rf"\Q{word}\E"):
            return False
        keys = encode(pa.array([fold(word)]), "text")[0]
        return not any(_has(file, name, keys) for file in self._transaction.live_files() for name in ("word", "author"))

    def _was_written(self, pattern: str) -> bool:
        # The end is left open, since a query may ask for a word's start.
        start = r"(?:^|[^a-z0-9])" if pattern[2].isascii() else ""
        return bool(pc.any(pc.match_substring_regex(self._folded, start + pattern)).as_py())

    @cached_property
    def _folded(self) -> pa.Array:
        return fold_all(self._texts)


def _has(file: IndexFile, name: str, keys: Keys) -> bool:
    """Whether a live row has one of the keys in an index."""
    codes = file[name].keys.find(keys)
    rows = file[name].pairs(codes[codes >= 0])[1] >> file[name].position_bits
    return any(segment in file.live_segments for segment in file.by_segment(np.sort(file.places(rows))))


def _phrases(words: list[str]) -> Iterator[str]:
    """A pattern for each run of a few words."""
    for start in range(len(words) - _SHORTEST_PHRASE + 1):
        yield r"[^\pL\pN]*".join(rf"\Q{word}\E" for word in words[start : start + _SHORTEST_PHRASE])
