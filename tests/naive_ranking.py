"""Topic words and similar users, a post at a time, straight from their definitions."""

import math
import re
from collections import Counter, defaultdict
from decimal import ROUND_HALF_UP, Decimal

from tests.naive import fold

LANGUAGES = ["ar", "en", "fr", "in", "pt", "es", "tr", "ja"]


def words(text):
    text = re.sub(r"(https?|ftp)://[^\t\r\n /$.?#][^\t\r\n ]*", "", text).replace("’", "'")
    return [run.lower() for run in re.findall(r"(?:[^\W_]|['-])+", text) if any(map(str.isalpha, run))]


def impact(post, stop):
    counts = [post[name] for name in ("likes", "retweets", "followers") if post[name] is not None]
    return sum(word not in stop for word in words(post["text"])) * (sum(counts) if counts else 1)


def topics(posts, stop):
    sums, holders = defaultdict(list), Counter()
    for post in posts:
        own = words(post["text"])
        for word in set(own) - stop:
            sums[word].append(own.count(word) / len(own) * math.log(impact(post, stop) + 1))
            holders[word] += 1
    scores = {word: math.fsum(sums[word]) * math.log(len(posts) / holders[word]) for word in sums}
    return sorted(scores.items(), key=lambda pair: (-round(pair[1], 9), pair[0]))


def masked(text, banned):
    return re.sub(
        r"[^\W_]+", lambda m: m[0][0] + "*" * (len(m[0]) - 2) + m[0][-1] if m[0].lower() in banned else m[0], text
    )


def q3(posts, stop, banned, uid_start, uid_end, time_start, time_end, n1, n2):
    posts = [
        post
        for post in posts
        if post["lang"] == "en"
        and post["author_id"].isdigit()
        and uid_start <= int(post["author_id"]) <= uid_end
        and time_start <= post["created_at"].timestamp() <= time_end
    ]
    if not (best := dict(topics(posts, stop)[:n1])):
        return ""
    holders = [post for post in posts if best.keys() & set(words(post["text"]))]
    holders.sort(key=lambda post: (impact(post, stop), int(post["id"])), reverse=True)
    first = "\t".join(f"{masked(word, banned)}:{_rounded(score, '0.01')}" for word, score in best.items())
    return first + "\n" + "\n".join(f"{impact(p, stop)}\t{p['id']}\t{masked(p['text'], banned)}" for p in holders[:n2])


def similar(posts, popular, user_id, type, phrase, hashtag):
    """Posts need `retweeted_description`. Gives id, handle, score, text and description."""
    posts = [post for post in posts if post["lang"] in LANGUAGES and post["hashtags"]]
    posts.sort(key=lambda post: (post["created_at"], int(post["id"])))
    profiles, tags, contacts = {}, defaultdict(Counter), defaultdict(list)
    for post in posts:
        if post["retweet_of_author_id"]:
            profiles[post["retweet_of_author_id"]] = post["retweet_of_author"], post["retweeted_description"]
        profiles[post["author_id"]] = post["author"], post["author_description"]
        tags[post["author_id"]].update(fold(tag) for tag in post["hashtags"] if fold(tag) not in popular)
        other = post["retweet_of_author_id"] or post["reply_to_author_id"]
        if other and user_id in (other, post["author_id"]):
            kind = "retweet" if post["retweet_of_author_id"] else "reply"
            contacts[other if post["author_id"] == user_id else post["author_id"]].append((kind, post))
    found = []
    for other, between in contacts.items():
        if not (wanted := [post for kind, post in between if type in (kind, "both")]):
            continue
        shared = sum(tags[other][tag] + count for tag, count in tags[user_id].items() if tags[other][tag])
        matches = sum(len(re.findall(f"(?={re.escape(phrase)})", post["text"])) for post in wanted if phrase)
        matches += sum(fold(tag) == fold(hashtag) for post in wanted for tag in post["hashtags"])
        score = math.log(1 + sum(2 if kind == "reply" else 1 for kind, _ in between)) * (1 + math.log(matches + 1))
        score *= 1 + math.log(1 + shared - 10) if shared > 10 and other != user_id else 1
        handle, description = profiles.get(other, (None, None))
        found.append((other, handle, float(_rounded(score, "0.00001")), wanted[-1]["text"], description))
    return sorted(found, key=lambda row: (row[2], int(row[0]) if row[0].isdigit() else math.inf), reverse=True)


def _rounded(score, unit):
    return Decimal(repr(score)).quantize(Decimal(unit), ROUND_HALF_UP)
