"""Posts with labelled names, from the CoNLL files under $TWEETLAKE_DATA/ner, and scoring against them."""

import html
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_KINDS = {"PER": 0, "person": 0, "ORG": 1, "corporation": 1, "group": 1, "LOC": 2, "location": 2}


class Labelled(NamedTuple):
    text: str
    # Start, end and kind, without handles.
    spans: list[tuple[int, int, int]]


def read(name: str) -> list[Labelled]:
    content = (Path(os.environ["TWEETLAKE_DATA"], "ner", name)).read_text("utf-8")
    blocks = [[line.split() for line in block.split("\n")] for block in re.split(r"\n\s*\n", content)]
    rows = [[(fields[0], fields[-1]) for fields in block if len(fields) > 1] for block in blocks]
    return [_labelled(tokens) for tokens in rows if tokens and tokens[0][0] != "-DOCSTART-"]


def _labelled(tokens: list[tuple[str, str]]) -> Labelled:
    text, spans, previous = "", [], "O"
    for token, tag in tokens:
        # The corpora cut some tokens that posts write as one.
        is_joined = (text.endswith((" @", " #")) and token[0].isalnum()) or re.fullmatch(
            r"(?i)n['’]t|['’](m|re|ve|ll|d)", token
        )
        text += "" if is_joined else " "
        start = len(text) - 1 if text.endswith("@") else len(text)
        text += "http://t.co/x" if re.fullmatch(r"URL\d+", token) else html.unescape(token)
        if (kind := _KINDS.get(tag[2:])) is not None:
            if tag[0] == "I" and previous[2:] == tag[2:]:
                start = spans.pop()[0]
            spans.append((start, len(text), kind))
        previous = tag
    spans = [(start + text.startswith("#", start), end, kind) for start, end, kind in spans]
    return Labelled(text, [span for span in spans if text[span[0] : span[1]][:1] not in ("@", "")])


def broad_twitter() -> tuple[list[Labelled], list[Labelled]]:
    """The training and development sets of the Broad Twitter Corpus."""
    last = read("broad-twitter-corpus/h.conll")
    training = [post for section in "abeg" for post in read(f"broad-twitter-corpus/{section}.conll")]
    return training + last[: len(last) // 2], last[len(last) // 2 :]


def scores(posts: Sequence[Labelled], found: Sequence[Sequence[Sequence[str]]]) -> tuple[float, float, float]:
    """Precision, recall and F1 over each post's distinct names, where both kind and text must be right."""
    wanted = {
        (n, kind, post.text[start:end].strip()) for n, post in enumerate(posts) for start, end, kind in post.spans
    }
    given = {(n, kind, name) for kind, column in enumerate(found) for n, names in enumerate(column) for name in names}
    right = len(wanted & given)
    return right / max(len(given), 1), right / len(wanted), 2 * right / (len(wanted) + len(given))
