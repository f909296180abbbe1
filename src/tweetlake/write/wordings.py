"""Telling that a retweet without an original's id is of a post, by its text."""

import re

from tweetlake.index.token_filters import RETWEET_PREFIX

# A retweet that was cut to 140 characters still has this many of its original's.
_KEPT_CHARACTERS = 100
_PREFIX = re.compile(f"^{RETWEET_PREFIX}")


def wording_of_retweet(text: str) -> str:
    """Only a retweet that was cut goes by its start, which other posts may share."""
    original = _PREFIX.sub("", text).strip()
    was_cut = len(original) > _KEPT_CHARACTERS and (text.endswith(("…", "...")) or len(text) == 140)
    return f"{original[:_KEPT_CHARACTERS]}…" if was_cut else original


def wordings_of_original(text: str) -> set[str]:
    """Those that its whole retweets and its cut ones have."""
    return {text.strip(), f"{text.strip()[:_KEPT_CHARACTERS]}…"}


def is_cut(wording: str) -> bool:
    return len(wording) == _KEPT_CHARACTERS + 1 and wording.endswith("…")


def retweeted(author: str | None, text: str) -> tuple[str | None, str]:
    """The handle and the text of a retweet's original, given its columns `retweet_of_author` and `text`."""
    prefix = _PREFIX.match(text)
    return (author or prefix[1], text[prefix.end() :]) if prefix else (author, text)
