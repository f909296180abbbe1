"""Language codes."""

# Twitter keeps the old codes for Indonesian, Hebrew and Yiddish.
_SAME_LANGUAGE = {"in": "id", "iw": "he", "ji": "yi"}


def language_of(lang: str) -> str:
    """A code without its region."""
    code = lang.lower().replace("_", "-").partition("-")[0]
    return _SAME_LANGUAGE.get(code, code)
