"""The words that topics are made of. Unlike searched words, they keep `'` and `-`, and need a letter."""

import pyarrow as pa
import pyarrow.compute as pc
import regex

from tweetlake.text.words import blanking, split_words

URL = r"(?:https?|ftp)://[^\t\r\n /$.?#][^\t\r\n ]*"
# A letter or digit with its combining marks. Variation selectors and the keycap belong to emoji.
CHARACTER = r"[\p{L}\p{N}][\p{M}--[\p{Variation_Selector}\u20e3]]*"
_BLANKS = blanking("'-")
_RUN = regex.compile(rf"(?:{CHARACTER}|['-])+", regex.VERSION1)
_LETTER = regex.compile(r"\p{L}")


def lowered(text: str) -> str:
    return text.lower().replace("’", "'")


def topic_words(texts: pa.Array) -> pa.LargeListArray:
    """The lower-cased words of each text, in order, as lists over a dictionary that may hold repeats."""
    without_urls = pc.ascii_lower(pc.replace_substring_regex(texts.fill_null(""), URL, ""))
    return split_words(without_urls, _BLANKS, pc.ascii_is_lower, _space_words)


def _space_words(runs: list[str]) -> str:
    spaced = (
        run if run.isalpha() else " ".join(filter(_LETTER.search, _RUN.findall(run.replace("’", "'")))) for run in runs
    )
    # Whole words are lower-cased, since what a capital sigma becomes depends on its place in one.
    return "\n".join(spaced).lower()
