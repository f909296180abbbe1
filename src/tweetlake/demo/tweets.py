"""Seeded, made-up tweets in the shape of API v1.1: long-tailed authors, words, tags and links; retweets; bursts."""

import time
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

import msgspec
import numpy as np
from isal import igzip

from tweetlake.demo.vocabulary import (
    CLIENTS,
    COMMON_TAGS,
    COMMON_WORDS,
    EVENTS,
    OTHER_LANGUAGES,
    PLACES,
    Event,
    invented_word,
    long_tailed,
)
from tweetlake.runtime.arrays import Ints, Numbers

Tweet = dict[str, Any]

# Sixty days from 1 October 2012.
_START, _DAYS = 1349049600, 60
_SNOWFLAKE_EPOCH_MS = 1288834974657
_WORDS, _TAGS, _SITES = 500_000, 200_000, 20_000
_BATCH = 10_000
# Retweets, replies and quotes refer to one of this many recent posts.
_REMEMBERED = 2000


def write_tweets(path: Path, count: int, seed: int) -> None:
    """Writes JSON lines, with gzip if the name ends in `.gz`."""
    encode = msgspec.json.Encoder().encode
    with igzip.open(path, "wb") if path.suffix == ".gz" else path.open("wb") as file:  # type: ignore[no-untyped-call]
        for batch in _Maker(count, seed).batches():
            file.write(b"\n".join([*map(encode, batch), b""]))


def made_up_tweets(count: int, seed: int) -> Iterator[Tweet]:
    """Yields tweets, oldest first. The same count and seed always give the same tweets."""
    for batch in _Maker(count, seed).batches():
        yield from batch


class _Maker:
    def __init__(self, count: int, seed: int) -> None:
        self._count, self._seed = count, seed
        self._arrays, self._random = np.random.default_rng(seed), Random(seed)
        self._recent: dict[int, deque[Tweet]] = {event: deque(maxlen=_REMEMBERED) for event in range(-1, len(EVENTS))}
        self._authors = max(50, count // 5)
        self._words = self._draws(_WORDS, 1.5)
        self._tags = self._draws(_TAGS, 3)
        self._sites = self._draws(_SITES, 1)
        self._people = self._draws(self._authors, 30)
        self._famous = self._draws(self._authors, 2)
        self._ages = self._draws(_REMEMBERED, 20)

    def batches(self) -> Iterator[list[Tweet]]:
        seconds, events = self._schedule()
        for start in range(0, self._count, _BATCH):
            moments = zip(
                seconds[start : start + _BATCH].tolist(), events[start : start + _BATCH].tolist(), strict=True
            )
            yield [self._tweet(start + n, moment, event) for n, (moment, event) in enumerate(moments)]

    def _draws(self, size: int, flatness: float) -> Iterator[int]:
        while True:
            yield from long_tailed(self._arrays, _BATCH, size, flatness).tolist()

    def _schedule(self) -> tuple[Numbers, Ints]:
        """When each post is made, and which event it is about, or -1."""
        shares = [event.share for event in EVENTS]
        events = self._arrays.choice(len(EVENTS) + 1, self._count, p=[1 - sum(shares), *shares]) - 1
        days = self._arrays.integers(_DAYS, size=self._count) + self._arrays.beta(3, 2, self._count)
        for number, event in enumerate(EVENTS):
            about = events == number
            days[about] = event.day + self._arrays.gamma(1.5, event.mean_days / 1.5, int(about.sum()))
        order = np.argsort(days)
        return _START + days[order] * 86400, events[order]

    def _tweet(self, number: int, moment: float, event: int) -> Tweet:
        random, recent = self._random.random, self._recent[event]
        post_id = (int(moment * 1000) - _SNOWFLAKE_EPOCH_MS) << 22 | (self._seed * 7919 + number) % (1 << 22)
        user = _user(next(self._people))
        client = CLIENTS[int(len(CLIENTS) * random() ** 2.5)]
        tweet: Tweet = {
            "created_at": time.strftime("%a %b %d %H:%M:%S +0000 %Y", time.gmtime(moment)),
            "id": post_id,
            "id_str": str(post_id),
            "source": f'<a href="https://clients.example" rel="nofollow">{client}</a>',
            "user": user,
            "retweet_count": 0,
            "favorite_count": 0,
        }
        kind = random()
        other = recent[-1 - next(self._ages) % len(recent)] if recent and kind < 0.45 else None
        if other and kind < 0.3:
            # The better known of two authors is the one who gets retweeted.
            rival = recent[-1 - next(self._ages) % len(recent)]
            other = max(other, rival, key=lambda post: post["user"]["followers_count"])
            text = f"RT @{other['user']['screen_name']}: {other['text']}"
            mention = {"user_mentions": [_mention(other["user"])]}
            cut = text if len(text) <= 140 else f"{text[:139]}…"
            return tweet | {"text": cut, "lang": other["lang"], "entities": mention, "retweeted_status": other}
        self._add_body(tweet, EVENTS[event] if event >= 0 else None)
        if other and kind < 0.42:
            tweet["text"] = f"@{other['user']['screen_name']} {tweet['text']}"
            tweet["entities"]["user_mentions"].insert(0, _mention(other["user"]))
            tweet["in_reply_to_status_id_str"] = other["id_str"]
            tweet["in_reply_to_user_id_str"] = other["user"]["id_str"]
            tweet["in_reply_to_screen_name"] = other["user"]["screen_name"]
        elif other:
            tweet["quoted_status_id_str"] = other["id_str"]
            tweet["quoted_status"] = {name: other[name] for name in ("id_str", "text", "user")}
        if random() < 0.02:
            name, lat, lon = self._random.choice(PLACES)
            point = [round(lon + random() - 0.5, 5), round(lat + random() - 0.5, 5)]
            tweet |= {"coordinates": {"type": "Point", "coordinates": point}, "place": {"full_name": name}}
        tweet["favorite_count"] = int(user["followers_count"] ** 0.5 * random() ** 6)
        tweet["retweet_count"] = int(tweet["favorite_count"] * random())
        recent.append(tweet)
        return tweet

    def _add_body(self, tweet: Tweet, event: Event | None) -> None:
        random, choice = self._random.random, self._random.choice
        length = 4 + int(random() * 14)
        lang = "en" if event or random() < 0.85 else choice(list(OTHER_LANGUAGES))
        if lang == "en":
            words = [_word(next(self._words)) for _ in range(length)]
        else:
            words = self._random.choices(OTHER_LANGUAGES[lang], k=length)
        if event and random() < 0.6:
            words.insert(int(random() * length), choice(event.phrases))
        phrases = [
            ("" if lang == "ja" else " ").join(words).capitalize() + choice(["", "", ".", "!", " &amp; more", " 🌊"])
        ]
        tags = [_tag(next(self._tags)) for _ in range(int(random() ** 3 * 3.4))]
        if event:
            tag_count = 2 if random() < 0.4 else 1
            tags += [event.tags[int(len(event.tags) * random() ** 2.5)] for _ in range(tag_count)]
        tags = list(dict.fromkeys(tags))
        mentions = [_mention(_user(next(self._famous)))] if random() < 0.15 else []
        phrases += [f"@{mention['screen_name']}" for mention in mentions] + [f"#{tag}" for tag in tags]
        urls = []
        if random() < 0.3:
            page = f"https://{invented_word(next(self._sites))}.example/{invented_word(next(self._words))}"
            urls = [{"url": f"https://t.example/{self._random.getrandbits(40):x}", "expanded_url": page}]
            phrases.append(urls[0]["url"])
        entities = {"hashtags": [{"text": tag} for tag in tags], "symbols": [], "urls": urls, "user_mentions": mentions}
        tweet |= {"text": " ".join(phrases), "lang": lang, "entities": entities}


@lru_cache(maxsize=_WORDS)
def _word(rank: int) -> str:
    return COMMON_WORDS[rank] if rank < len(COMMON_WORDS) else invented_word(rank)


def _tag(rank: int) -> str:
    return COMMON_TAGS[rank] if rank < len(COMMON_TAGS) else invented_word(rank)


def _mention(user: Tweet) -> Tweet:
    return {"screen_name": user["screen_name"], "id_str": user["id_str"]}


@lru_cache(maxsize=200_000)
def _user(rank: int) -> Tweet:
    scatter = rank * 2654435761 % 2**32
    name = invented_word(rank)
    return {
        "id_str": str(1000 + scatter),
        "screen_name": f"{name}_{rank % 97}",
        "name": f"Made-up {name.capitalize()}",
        "description": " ".join(COMMON_WORDS[(scatter >> shift) % len(COMMON_WORDS)] for shift in range(0, 24, 3)),
        "location": PLACES[scatter % len(PLACES)][0],
        "followers_count": 2_000_000 // (rank + 3) + scatter % 300,
        "friends_count": scatter % 900,
        "statuses_count": scatter % 20_000,
        "favourites_count": scatter % 3000,
        "listed_count": 5000 // (rank + 3),
    }
