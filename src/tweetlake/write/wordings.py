"""Telling that a retweet without an original's id is of a post, by its text."""

import re

# A retweet that was cut to 140 characters still has this many of its original's.
_KEPT_CHARACTERS = 100
_PREFIX = re.compile(r"^RT @[\w.@-]+:? ?")


def wording_of_retweet(text: str) -> str:
    """Only a retweet that was cut goes by its start, which other posts may share."""
    original = _PREFIX.sub("", text).strip()
    is_cut = len(original) > _KEPT_CHARACTERS and (text.endswith(("…", "...")) or len(text) == 140)
    return f"{original[:_KEPT_CHARACTERS]}…" if is_cut else original


def wordings_of_original(text: str) -> set[str]:
    """Those that its whole retweets and its cut ones have."""
    return {text.strip(), f"{text.strip()[:_KEPT_CHARACTERS]}…"}
