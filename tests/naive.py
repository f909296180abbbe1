"""A lake as a list of dicts, and every question as a plain loop. It shares no code with tweetlake."""

import math
import unicodedata
from collections import Counter
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import regex


def fold(text):
    return unicodedata.normalize("NFKC", text).casefold()


def words(text):
    unspaced = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
    return regex.findall(
        rf"(?!\p{{M}}){unspaced}\p{{M}}*|(?:(?!{unspaced})\w)+", fold(regex.sub(r"https?://\S+", " ", text))
    )


def kind(post):
    return next((name for name in ("retweet", "reply", "quote") if post[name]), "original")


def values(post, field):
    found = {
        "hashtag": lambda: map(fold, post["hashtags"]),
        "cashtag": lambda: map(fold, post["cashtags"]),
        "mention": lambda: map(fold, post["mentions"]),
        "author": lambda: [post["author"] and fold(post["author"])],
        "url": lambda: post["urls"],
        "domain": lambda: [urlsplit(url).hostname.removeprefix("www.") for url in post["urls"]],
        "word": lambda: words(post["text"]),
        "kind": lambda: [kind(post)],
        "retweet_of_id": lambda: [post["retweet"] and post["retweet"][0]],
    }.get(field, lambda: [post[field]])()
    return {value for value in found if value is not None}


def in_order(value):
    return (0, int(value), "") if isinstance(value, int) or value.isdigit() else (1, 0, value)


def value_order(field):
    return in_order if field.endswith("id") else lambda value: value


def rank(post):
    return post["fullness"], post["likes"] or 0


class NaiveLake:
    def __init__(self):
        self.loads = []
        self.last_load = 0

    def load(self, collection, posts, deleted):
        self.last_load += 1
        held = {post["id"]: rank(post) for post in self.copies() if post["collection"] == collection}
        standing, counts = [], Counter()
        for post in posts:
            if rank(post) <= held.get(post["id"], (-1,)):
                counts["duplicates"] += 1
                continue
            counts["replaced" if post["id"] in held else "added"] += 1
            held[post["id"]] = rank(post)
            standing.append(post | {"collection": collection, "load": self.last_load})
        self.loads.append(
            {
                "number": self.last_load,
                "collection": collection,
                "posts": standing,
                "captures": posts,
                "deleted": deleted,
            }
        )
        return counts

    def undo(self, collection):
        self.last_load += 1
        self.loads.remove([load for load in self.loads if load["collection"] == collection][-1])

    def copies(self, as_of=None):
        loads = [load for load in self.loads if as_of is None or load["number"] <= as_of]
        deleted = {id for load in loads for id in load["deleted"]}
        latest = {(post["collection"], post["id"]): post for load in loads for post in load["posts"]}
        # A retweet goes with its original, and all copies of a post go together.
        captures = [post for load in loads for post in load["captures"]]
        deleted |= {post["id"] for post in captures if post["retweet"] and post["retweet"][0] in deleted}
        return [post | {"deleted": post["id"] in deleted} for post in latest.values()]

    def select(self, query, as_of=None, scope=lambda post: True):
        best = {}
        for post in sorted(
            filter(scope, self.copies(as_of)), key=lambda post: (rank(post), -post["load"]), reverse=True
        ):
            best.setdefault(post["id"], post)
        return [post for post in best.values() if query(post) and not post["deleted"]]


def top(posts, field):
    counts = Counter(value for post in posts for value in values(post, field))
    return sorted(counts.items(), key=lambda item: (-item[1], value_order(field)(item[0])))


def span(posts, field, value):
    times = [post["time"] for post in posts if value in values(post, field) and post["time"]]
    return min(times, default=None), max(times, default=None)


def period(time, by, zone):
    if time is None:
        return None
    local = time.astimezone(zone)
    if by == "hour":
        return (
            local.replace(minute=0, second=0).isoformat() if zone is not UTC else local.strftime("%Y-%m-%dT%H:00:00Z")
        )
    if by == "week":
        return (local.date() - timedelta(local.weekday())).isoformat()
    return local.date().isoformat()[: {"day": 10, "month": 7, "year": 4}[by]]


def timeline(posts, by, zone):
    counts = Counter(period(post["time"], by, zone) for post in posts)
    times = [post["time"] for post in posts if post["time"]]
    labels = {}
    moment = min(times, default=None)
    while times and moment < max(times):
        labels[period(moment, by, zone)] = None
        moment += timedelta(minutes=30)
    labels |= dict.fromkeys([period(max(times), by, zone)] if times else [])
    return [(label, counts[label]) for label in labels] + ([(None, counts[None])] if counts[None] else [])


def timeline_per(posts, by, field, zone):
    return [
        (label, *row)
        for label, count in timeline(posts, by, zone)
        if count
        for row in top([post for post in posts if period(post["time"], by, zone) == label], field)
    ]


def related(posts, tag, threshold):
    holders = {
        other: {post["id"] for post in posts if other in values(post, "hashtag")} for other, _ in top(posts, "hashtag")
    }
    own = holders.pop(tag, set())
    found = [(other, len(own & ids), len(own & ids) / len(own | ids)) for other, ids in holders.items() if own & ids]
    return sorted((row for row in found if row[2] >= threshold), key=lambda row: (-row[2], row[0]))


def by_time(posts, sort):
    def merit(post):
        seconds = (post["time"] or datetime.min.replace(tzinfo=UTC)).timestamp()
        return post["time"] is not None, seconds if sort == "newest" else -seconds, in_order(post["id"])

    return [post["id"] for post in sorted(posts, key=merit, reverse=True)]


def bm25(post, sought, corpus):
    own = words(post["text"])
    average = sum(len(words(other["text"])) for other in corpus) / len(corpus)
    score = 0
    for word in sought:
        holders = sum(word in words(other["text"]) for other in corpus)
        weight = math.log(1 + (len(corpus) - holders + 0.5) / (holders + 0.5))
        score += weight * 2.2 * own.count(word) / (own.count(word) + 1.2 * (0.25 + 0.75 * len(own) / average))
    return score
