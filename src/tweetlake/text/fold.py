"""The form in which tags, handles and words are compared."""

from unicodedata import normalize


def fold(text: str) -> str:
    # Case folding can undo the normal form, as in ǰ, so normalise again after it.
    return normalize("NFKC", normalize("NFKC", text).casefold())
