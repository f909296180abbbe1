"""The words, tags, names and sites that made-up posts are built from, commonest first."""

from typing import NamedTuple

import numpy as np

from tweetlake.runtime.arrays import Ints

COMMON_WORDS = """
the to a i and in of is for you on it my this that at with be so just we are have not all me out up was now
your no but from like get new if day what will about more people can do one they good today time our how go has
love see after here know as by still night when back home us an got need last some over off think going right
city news there work great down first really why been everyone watch who live make never want tonight morning
please help week looks thanks way very world school power water street photo video year house friends much
tomorrow best game say take should hope next open long better wait coming big read stay safe family music
train coffee weather report story update million local north south river bridge market price team season town
""".split()  # noqa: SIM905
COMMON_TAGS = """
news music photo weather sports travel food art books science jobs health tech nature coffee film history
""".split()  # noqa: SIM905
OTHER_LANGUAGES = {
    "es": "de la que el en y a los se del las un por con mañana ciudad agua noche aquí también está día".split(),  # noqa: SIM905
    "fr": "de la le et les des en un du une que est pour été déjà ville fenêtre journée très où".split(),  # noqa: SIM905
    "ja": ["今日", "は", "東京", "で", "天気", "が", "とても", "いい", "です", "電車", "を", "待って", "います", "。"],
}
CLIENTS = ["Web", "Phone App", "Tablet App", "Deck", "Feed Robot", "Photo Share", "Scheduler"]
PLACES = [
    ("Harbour City", 40.7, -74.0),
    ("Hill Town", 37.2, -80.4),
    ("Lakeside", 41.9, -87.6),
    ("Old Port", 51.5, -0.1),
]


class Event(NamedTuple):
    """A news event. Posts about it peak on its day, and then die away."""

    day: float
    mean_days: float
    share: float
    tags: list[str]
    phrases: list[str]


EVENTS = [
    Event(28.5, 1.6, 0.14, ["storm", "Storm", "flood", "outage", "staysafe", "relief"],
          ["storm surge", "power is out", "flood warning", "the river is rising", "shelter open"]),
    Event(36.8, 0.7, 0.10, ["election", "vote", "results", "Election"],
          ["polling station", "long lines", "exit poll", "too close to call"]),
    Event(12.7, 0.3, 0.03, ["final", "football", "goal"], ["what a goal", "extra time", "penalty kick"]),
    Event(50.2, 0.5, 0.02, ["eclipse", "astronomy", "photo"], ["total eclipse", "clear sky"]),
]  # fmt: skip

_SYLLABLES = [consonant + vowel for vowel in "aeiou" for consonant in "bdfgklmnprstvz"]


def invented_word(number: int) -> str:
    """A different pronounceable word for each number."""
    word = ""
    number += len(_SYLLABLES)
    while number:
        number, digit = divmod(number, len(_SYLLABLES))
        word += _SYLLABLES[digit]
    return word


def long_tailed(random: np.random.Generator, count: int, size: int, flatness: float = 2.0) -> Ints:
    """Ranks below `size` by Zipf's law. `flatness` keeps the very first ranks from taking too much."""
    ranks: Ints = (flatness * ((size + flatness) / flatness) ** random.random(count) - flatness).astype(np.int64)
    return np.minimum(ranks, size - 1)
