"""How a command and its options are declared. Python, the command line, HTTP and the reference all read this."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar, cast

from tweetlake.errors import UsageError, check_choice
from tweetlake.model.steps import Step, taking

F = TypeVar("F", bound=Callable[..., Any])
PathName = str | os.PathLike[str]
# What Python makes of bytes in an argument that are not UTF-8.
_SURROGATE = re.compile("[\ud800-\udfff]")
# An address's user and password, and its parameters. A password may itself hold `@` or `/`.
_SECRET_IN_ADDRESS = re.compile(r"(?s)^(\w+://)(?:.*@)?([^?#]*).*")
# The ledger lists every source, so the history need not.
_MOST_ITEMS, _MOST_CHARACTERS = 20, 10_000

# The doors that offer an option. `LOCAL` is for what writes, or reaches this machine's files or network.
PYTHON, CLI, HTTP = ("python",), ("cli",), ("http",)
LOCAL = PYTHON + CLI
EVERYWHERE = LOCAL + HTTP


class Option(NamedTuple):
    """An option or an argument, under its Python name."""

    name: str
    # `str`, `int`, `float`, `bool`, `os.PathLike`, `list` for a text that may be repeated, or `object`.
    type: Any
    help: str = ""
    # Stands for the value in help, and in lower case names it in errors.
    metavar: str | None = None
    default: Any = None
    choices: tuple[str, ...] = ()
    least: float | None = None
    above: float | None = None
    most: float | None = None
    # A lower bound than `most`, for what strangers may ask over HTTP.
    most_served: float | None = None
    positional: bool = False
    required: bool = False
    doors: tuple[str, ...] = EVERYWHERE
    # For a command that is a method of both: the only one that takes this option.
    only: Literal["lake", "selection"] | None = None
    # Whether the history keeps it. Not so for what names posts that are being hidden or erased.
    recorded: bool = True

    @property
    def flag(self) -> str:
        return f"--{self.name.rstrip('_').replace('_', '-')}"

    @property
    def wanted(self) -> str:
        """What a number has to be, as in `a whole number from 1`."""
        bounds = {"from": self.least, "above": self.above, "up to": self.most}
        words = "".join(f" {word} {bound:,}" for word, bound in bounds.items() if bound is not None)
        return ("a whole number" if self.type is int else "a number") + words

    def check(self, value: Any) -> None:
        if self.choices:
            check_choice((self.metavar or self.name).lower(), str(value)[:80], self.choices)
        elif self.type in (int, float) and not self._is_in_bounds(value):
            raise UsageError(f"'{self.name}' takes {self.wanted}, and {value!r} is not.")
        elif self.type is str and self.name != "query" and isinstance(value, str) and _SURROGATE.search(value):
            raise UsageError(f"'{self.name}' is not valid Unicode. Check the terminal's encoding.")

    def _is_in_bounds(self, value: Any) -> bool:
        return (
            hasattr(value, "__index__" if self.type is int else "__float__")
            and (self.least is None or value >= self.least)
            and (self.above is None or value > self.above)
            and (self.most is None or value <= self.most)
        )


def switch(name: str, help: str, **more: Any) -> Option:
    return Option(name, bool, help, default=False, **more)


def argument(name: str, help: str, required: bool = True, **more: Any) -> Option:
    return Option(name, str, help, positional=True, required=required, **more)


def path(name: str, help: str, metavar: str = "FILE", doors: tuple[str, ...] = LOCAL, **more: Any) -> Option:
    """A file or folder, which is never taken over HTTP."""
    return Option(name, os.PathLike, help, metavar, doors=doors, **more)


def path_argument(name: str, help: str, required: bool = True) -> Option:
    return path(name, help, name.upper(), positional=True, required=required)


def python_only(name: str, default: Any = None) -> Option:
    return Option(name, object, default=default, doors=PYTHON)


LAKE = path("lake", "The lake's folder, or s3://bucket/prefix. Default: $TWEETLAKE_LAKE, else ./lake.", "PATH", CLI)
QUERY = argument("query", "The query. An empty one selects all posts.", required=False, default="")
TZ = Option("tz", str, "The time zone of dates and periods, such as Europe/Amsterdam.", "ZONE")
AS_OF = Option("as_of", int, "Answer from the lake as it was after step N.", "N", least=0)
LIMIT = Option("limit", int, "Give at most N rows.", "N", least=0)
EXACT = switch("exact", "In CSV, put no ' before text that a spreadsheet would run.")
TABLE_FORMATS = ("json", "jsonl", "csv", "parquet", "xlsx")


class Command(NamedTuple):
    # As typed. `index add` is the method `index_add` and the address /api/index/add.
    name: str
    # The first paragraph is the summary.
    about: str
    options: tuple[Option, ...] = ()
    example: str = ""
    # The classes that have it as a method. The first is the one that the other doors call.
    on: tuple[Literal["lake", "selection"], ...] = ("lake",)
    # Whether it is at /api. With its HTTP options alone, it must only read.
    served: bool = False
    # A method that gives the same rows as a stream.
    stream: str | None = None
    # The formats in which HTTP gives its rows.
    formats: tuple[str, ...] = TABLE_FORMATS
    # The formats in which the answer is no table, but a file that the method writes to `output`.
    documents: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return self.about.partition("\n\n")[0]

    @property
    def method(self) -> str:
        return self.name.replace("links ", "links.").replace(" ", "_")

    def offered(self, door: tuple[str, ...]) -> dict[str, Option]:
        return {option.name: option for option in self.options if door[0] in option.doors}

    def check(self, values: dict[str, Any]) -> None:
        for option in self.options:
            if (value := values.get(option.name)) is not None:
                option.check(value)

    def recorded(self, values: dict[str, Any]) -> dict[str, Any]:
        """The options for the history: plain values that differ from their defaults, without passwords."""
        given = ((option, values.get(option.name)) for option in self.options if option.recorded)
        plain = ((option, _plain(value)) for option, value in given if value is not None)
        return {option.name: value for option, value in plain if value not in (None, option.default, [], {})}

    def implemented_by(self, method: F) -> F:
        """Makes a method check its arguments against the declared bounds and choices, and run as a step."""
        positional = method.__code__.co_varnames[1 : method.__code__.co_argcount]

        @functools.wraps(method)
        def checking(owner: Any, *arguments: Any, **options: Any) -> Any:
            self.check(values := dict(zip(positional, arguments, strict=False)) | options)
            with taking(Step(self.name, lambda: self.recorded({"query": getattr(owner, "query", None)} | values))):
                return method(owner, *arguments, **options)

        return cast(F, checking)


def _plain(value: Any) -> Any:
    """The value as JSON can hold it, or None for a table, a function or the like."""
    if isinstance(value, str | os.PathLike):
        return _SECRET_IN_ADDRESS.sub(r"\1\2", os.fsencode(value).decode(errors="replace"))[:_MOST_CHARACTERS]
    if isinstance(value, list | tuple):
        return list(map(_plain, value[:_MOST_ITEMS]))
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    return value if isinstance(value, int | float) else None


def question(name: str, about: str, *options: Option, **more: Any) -> Command:
    """A command that reads the posts of a query and gives a table."""
    return Command(name, about, (*options, QUERY, TZ, LIMIT, AS_OF), on=("selection",), served=True)._replace(**more)
