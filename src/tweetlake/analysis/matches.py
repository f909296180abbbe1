"""Where in a text a query's words, phrases, tags and mentions stand."""

from collections.abc import Iterator

import pyarrow as pa

from tweetlake.query.syntax import Node, sought_terms
from tweetlake.text.fold import fold
from tweetlake.text.words import placed_words, words_of

MATCHES = pa.field("matches", pa.list_(pa.list_(pa.int64())))


def with_matches(posts: pa.RecordBatchReader, query: Node) -> pa.RecordBatchReader:
    sought = [
        (fold(term.text[0]) if term.operator else "", words, term.value.endswith("*"))
        for term in sought_terms(query)
        if (words := words_of(term.value.removesuffix("*")))
    ]

    def spans(text: str) -> Iterator[tuple[int, int]]:
        placed = list(placed_words(text)) if sought else []
        words = [word for word, _, _ in placed]
        for sigil, wanted, is_prefix in sought:
            for first in range(len(words) - len(wanted) + 1):
                *leading, last = words[first : first + len(wanted)]
                start = placed[first][1] - len(sigil)
                is_same = leading == wanted[:-1] and (last.startswith(wanted[-1]) if is_prefix else last == wanted[-1])
                if is_same and start >= 0 and fold(text[start : placed[first][1]]) == sigil:
                    yield start, placed[first + len(leading)][2]

    def extended(batch: pa.RecordBatch) -> pa.RecordBatch:
        found = [_joined(spans(text or "")) for text in batch["text"].to_pylist()]
        return batch.append_column(MATCHES, pa.array(found, MATCHES.type))

    return pa.RecordBatchReader.from_batches(posts.schema.append(MATCHES), map(extended, posts))


def _joined(spans: Iterator[tuple[int, int]]) -> list[list[int]]:
    joined: list[list[int]] = []
    for start, stop in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], stop)
        else:
            joined.append([start, stop])
    return joined
