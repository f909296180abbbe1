"""The errors, named by what the caller has to mend."""

from collections.abc import Iterable


class TweetlakeError(Exception):
    """The base of every error that tweetlake raises on purpose."""


class UsageError(TweetlakeError, ValueError):
    """An argument is wrong."""


class QueryError(UsageError):
    """A query cannot be understood. `position` counts characters from 0, where it is known."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position


class SourceError(TweetlakeError):
    """A source is missing, damaged or of another kind."""


class IndexerError(UsageError):
    """The function of an index is not installed, or fails."""


class LakeError(TweetlakeError):
    """The lake is missing, damaged or too new, or cannot be written."""


class NetworkError(TweetlakeError):
    """The network, or a service on it, is down. Nothing was recorded as dead for that."""


class LoadWarning(UserWarning):
    """A load kept what it could read, but some of a source was rejected or missing."""


class RevisedWarning(UserWarning):
    """An answer as of an earlier step may have changed, since posts of that step were erased or read again."""


def require(extra: str, *modules: str) -> None:
    """Fails early, and without importing them, if an extra's modules are missing."""
    from importlib.util import find_spec

    if missing := [module for module in modules if find_spec(module) is None]:
        raise TweetlakeError(
            f'This needs {missing[0]}, which is not installed. In tweetlake\'s folder, run: pip install ".[{extra}]"'
            + " torch" * ("torch" in missing)
        )


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the nearest known one."""
    from difflib import get_close_matches

    names = sorted(known)
    if nearest := get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return f"Did you mean '{nearest[0]}'?"
    if not names:
        return "There are none yet."
    return f"Choose from {', '.join(names[:30])}{' and others' if len(names) > 30 else ''}."


def check_choice(what: str, name: str, known: Iterable[str]) -> None:
    names = list(known)
    if name not in names:
        raise UsageError(f"There is no {what} '{name}'. {suggest(name, names)}")


def check_account_id(account: str) -> None:
    """A number, a DID or an address."""
    if not (account.isascii() and account.isdecimal()) and not account.startswith(
        ("did:", "at://", "http://", "https://")
    ):
        raise UsageError(
            f"'{account[:80]}' is not an account's id. To find it, run: tweetlake top author_id from:HANDLE"
        )
