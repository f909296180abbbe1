"""What each term of a query means."""

import re
from collections.abc import Callable, Mapping
from datetime import tzinfo
from typing import Any

import numpy as np

from tweetlake.errors import QueryError, suggest
from tweetlake.index.definitions import ALIASES, BUILT_IN, ENRICHED_INDEXES, IN_STATE, ON_DEMAND, TRAITS, KeyKind
from tweetlake.model.notices import CONCEALING, EDITED, WITHHELD
from tweetlake.query import values
from tweetlake.query.indexes import Indexes
from tweetlake.query.matchers import AllOf, AnyOf, During, HasKey, Matcher, Phrase, Picker, Without
from tweetlake.query.syntax import AND, Node, Not, Term, is_quoted, unquote
from tweetlake.query.zones import time_span
from tweetlake.runtime.arrays import INT64_MAX, NO_TIME
from tweetlake.text.fold import fold

# The flags that marks decide, each with its kind of mark.
MARK_FLAGS = {f"is:{kind}": kind for kind in (*CONCEALING, WITHHELD, EDITED)}
FLAGS = list(dict.fromkeys([*(trait for trait in TRAITS if ":" in trait), *MARK_FLAGS, "is:spam"]))
_ALIASES = {"from": "author"}
_SIGILS = {"hashtag": "#", "cashtag": "$", "mention": "@", "author": "@", "to": "@", "retweets_of": "@"}
_MINIMUMS = {"min_faves": "likes", "min_retweets": "retweets", "min_followers": "followers"}
# `person:obama` finds Barack Obama.
_NAMES = ("person", "organization", "location", "geo_name")
_MAX_PHRASE_WORDS = 1000
# The operators that are not the name of an index.
OPERATORS = {*_ALIASES, *_MINIMUMS, "since", "until", "is", "has", "category", "final_domain", "bbox", "http", "https"}


class Planner:
    def __init__(
        self,
        collections: Mapping[str, Mapping[str, Any]],
        zone: tzinfo,
        marked: Callable[[str], Matcher],
        widen: Callable[[Term, Matcher], Matcher],
        indexes: Indexes,
    ) -> None:
        """Plans queries for these collections and indexes. `widen` may change a term's matcher once it is planned."""
        self._widen, self._indexes = widen, indexes
        self._collections, self._zone, self._marked = collections, zone, marked

    def plan(self, node: Node) -> Matcher:
        if isinstance(node, Not):
            return Without(self.plan(node.operand))
        if not isinstance(node, Term):
            return (AllOf if node.joiner == AND else AnyOf)([self.plan(operand) for operand in node.operands])
        meaning = self._meaning(node)
        try:
            return self._widen(node, meaning(node.value))
        except QueryError as error:
            message = f"'{node.text[:80]}' {error}"
            raise QueryError(message if message.endswith((".", "?")) else f"{message}.", node.position) from None

    def _meaning(self, term: Term) -> Callable[[str], Matcher]:
        name = _ALIASES.get(term.operator or "", term.operator)
        special: dict[str | None, Callable[[str], Matcher]] = {
            None: _text,
            "word": _word_keys,
            "since": lambda value: During(self._time(value), INT64_MAX),
            "until": lambda value: During(NO_TIME + 1, self._time(value)),
            "is": lambda value: self._trait(f"is:{value.lower()}"),
            "has": lambda value: self._trait(f"has:{value.lower()}"),
            "collection": self._collection,
            "category": self._category,
            "client": _client,
            "url": _url,
            "domain": _domain,
            "final_domain": lambda value: _domain(value, self._indexes.named("final_domain").name),
            "bbox": _bounding_box,
        }
        if name in special:
            return special[name]
        if name in _MINIMUMS:
            return lambda value: HasKey(_MINIMUMS[name], values.between(values.number(value), None))
        if name and name in self._indexes.names:
            index, sigils = self._indexes.named(name), _SIGILS.get(name, "")
            if index.name.partition(IN_STATE)[0] in _NAMES:
                return lambda value: _by_pattern(index.name, value, lambda words: _whole_words(words, index.kind))
            if self._indexes.is_as_written(name):
                return lambda value: _as_written(index.name, value)
            return lambda value: HasKey(index.name, values.picker_for(value, index.kind, sigils, self._zone))
        known = [*filter(None, special), *_ALIASES, *_MINIMUMS, *self._indexes.names]
        hint = f'{suggest(str(name), known)} To search for it as text, write "{term.text[:80]}".'
        raise QueryError(f"There is no operator '{name}:'. {hint}", term.position)

    def _time(self, value: str) -> int:
        return time_span(unquote(value), self._zone)[0]

    def _trait(self, name: str) -> Matcher:
        if name in MARK_FLAGS:
            return self._marked(MARK_FLAGS[name])
        if name == "is:spam":
            return HasKey(self._indexes.named("spam").name, values.exactly("true"))
        if name not in FLAGS:
            raise QueryError(f"is not known. {suggest(name, FLAGS)}")
        return having(name)

    def _collection(self, value: str) -> Matcher:
        for item in () if values.is_regex(value) else values.items_of(value):
            is_pattern = not is_quoted(item) and (item.endswith("*") or ".." in item)
            if not is_pattern and unquote(item) not in self._collections:
                raise QueryError(f"names no collection of this lake. {suggest(unquote(item), self._collections)}")
        return HasKey("collection", values.picker_for(value, "text"))

    def _category(self, value: str) -> Matcher:
        category_of = {name: fold(about.get("category") or "") for name, about in self._collections.items()}
        wanted = [fold(unquote(item)) for item in values.items_of(value)]
        for category in wanted:
            if not category or category not in category_of.values():
                raise QueryError(
                    f"names no category of this lake. {suggest(category, set(category_of.values()) - {''})}"
                )
        names = [name for name, category in category_of.items() if category in wanted]
        return HasKey("collection", values.any_of([values.exactly(name) for name in names]))


def is_operator(name: str) -> bool:
    """Whether queries have a meaning for the name in every lake."""
    return any(name in names for names in (OPERATORS, BUILT_IN, ON_DEMAND, ENRICHED_INDEXES, ALIASES))


def having(trait: str) -> Matcher:
    return HasKey("traits", lambda keys: np.flatnonzero(keys.numbers & TRAITS[trait]))


def word_pickers(text: str) -> list[tuple[str, Picker]]:
    """For each word of a term, in order: its name, and what picks it. A final `*` makes the last one a prefix."""
    from tweetlake.text.words import words_of

    words = words_of(text.removesuffix("*"))
    pickers = [(word, values.exactly(word)) for word in words]
    if words and text.endswith("*"):
        pickers[-1] = f"{words[-1]}*", values.starting_with(words[-1])
    return pickers


def _text(value: str) -> Matcher:
    pickers = [picker for _, picker in word_pickers(value)]
    if not pickers:
        raise QueryError("has no letters or digits, and only words can be searched for. For a link, use url:")
    if len(pickers) > _MAX_PHRASE_WORDS:
        raise QueryError(f"has more than the limit of {_MAX_PHRASE_WORDS} words")
    return HasKey("word", pickers[0]) if len(pickers) == 1 else Phrase(pickers)


def _word_keys(value: str) -> Matcher:
    return HasKey("word", values.picker_for(value, "folded"))


def _escaped(text: str) -> str:
    """Escapes text for an RE2 pattern."""
    return re.sub(r"[^A-Za-z0-9\x80-\U0010ffff]", lambda match: f"\\x{ord(match[0]):02x}", text)


def _by_pattern(name: str, value: str, pattern_of: Callable[[str], str]) -> Matcher:
    """Matches keys whatever their case, by a pattern for each item of a list."""
    if values.is_regex(value):
        return HasKey(name, values.by_regex(value[1:-1], ignore_case=True))
    patterns = []
    for item in values.items_of(value):
        is_prefix = item.endswith("*")
        patterns.append(f"^{_escaped(item[:-1])}" if is_prefix else pattern_of(unquote(item)))
    return HasKey(name, values.by_regex("|".join(patterns), ignore_case=True))


def _as_written(name: str, value: str) -> Matcher:
    if not values.is_regex(value) and any(".." in item and not is_quoted(item) for item in values.items_of(value)):
        return HasKey(name, values.picker_for(value, "text"))
    return _by_pattern(name, value, lambda whole: f"^{_escaped(whole)}$")


def _whole_words(text: str, kind: KeyKind) -> str:
    return rf"(?:^|[^\pL\pN]){_escaped(fold(text) if kind == 'folded' else text)}(?:$|[^\pL\pN])"


def _client(value: str) -> Matcher:
    return _by_pattern("client", value, lambda name: f"^{_escaped(name)}$")


def _domain(value: str, index: str = "domain") -> Matcher:
    return _by_pattern(index, value, lambda host: rf"(?:^|\.){_escaped(fold(host).removeprefix('www.').strip('.'))}$")


def _url(value: str) -> Matcher:
    if not re.match(r'["“]?https?://', value, re.IGNORECASE):
        return _by_pattern("url", value, _escaped)
    # Commas and dots are ordinary characters in an address.
    urls = re.split(r',(?="?https?://)', value) if not is_quoted(value) else [value]
    pickers = [values.starting_with(url[:-1]) if url.endswith("*") else values.exactly(unquote(url)) for url in urls]
    return HasKey("url", values.any_of(pickers))


def _bounding_box(value: str) -> Matcher:
    sides = [values.number(side) for side in value.split(",")]
    if len(sides) != 4 or sides[1] > sides[3] or max(map(abs, sides[::2])) > 180 or max(map(abs, sides[1::2])) > 90:
        raise QueryError("needs four numbers in degrees: west,south,east,north")
    west, south, east, north = sides
    # A box whose west side lies east of its east side spans the 180th meridian.
    longitudes = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    picker = values.any_of([values.between(low, high) for low, high in longitudes])
    return AllOf([HasKey("lat", values.between(south, north)), HasKey("lon", picker)])
