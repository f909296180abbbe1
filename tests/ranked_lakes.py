"""A random lake for ranking: contacts, renames, repeats across collections, fuller copies and deletions."""

import json
import time

from hypothesis import strategies as st

from tests.helpers import deletion, file_of, lines, load

STOP, BANNED, POPULAR = {"the", "i", "it's"}, {"cloud", "regenwürmer"}, {"t0"}
START = 1351500000
_WORDS = "the I it’s Cloud cloudy cloud-rain rain RAIN haha hahaha 2020 x_y su-per-b! lovin' Regenwürmer 東京 &amp; \n http://t.co/x"
_USERS = [*map(str, range(5, 30)), "did:plc:abc"]

Q2 = st.fixed_dictionaries(
    {
        "user_id": st.sampled_from([*_USERS, "999"]),
        "type": st.sampled_from(["reply", "retweet", "both"]),
        "phrase": st.sampled_from(["haha", "RAIN", "ü", "", "I it’s"]),
        "hashtag": st.sampled_from(["T0", "t1", "café", ""]),
    }
)
Q3 = st.builds(
    lambda users, times, n1, n2: dict(
        zip(
            ["uid_start", "uid_end", "time_start", "time_end", "n1", "n2"],
            [*sorted(users), *sorted(times), n1, n2],
            strict=True,
        )
    ),
    st.tuples(st.integers(-1, 31), st.integers(-1, 31)),
    st.tuples(st.sampled_from(range(START - 1, START + 200, 7)), st.sampled_from(range(START + 200, START, -9))),
    st.sampled_from([3, 1, 50, 0]),
    st.sampled_from([5, 1, 500, 0]),
)


def _user(random):
    number = _USERS[int(len(_USERS) * random.random() ** 2)]
    return {
        "id_str": number,
        "screen_name": f"u{number[-2:]}_{random.randrange(3)}",
        "description": random.choice([None, "a\tb", f"about {random.randrange(9)}"]),
        "followers_count": random.choice([None, 0, 3, 1000]),
    }


def _tweet(random):
    tags = random.choices(["t0", "t1", "T1", "t2", "Café", "t3"], k=random.randrange(4))
    body = {
        "text": " ".join([*random.choices(_WORDS.split(" "), k=random.randrange(7)), f"w{random.randrange(40)}"]),
        "truncated": random.random() < 0.3,
        "entities": {"hashtags": [{"text": tag} for tag in tags]},
    }
    if random.random() < 0.3:
        body = {"text": "RT", "retweeted_status": body | {"id_str": "1", "user": _user(random)}}
    elif random.random() < 0.4:
        body["in_reply_to_user_id_str"] = random.choice([_user(random)["id_str"], "77"])
    return body | {
        "id_str": str(random.randrange(1, 1500)),
        "created_at": time.strftime("%a %b %d %H:%M:%S +0000 %Y", time.gmtime(START + random.randrange(200))),
        "user": _user(random),
        "lang": random.choice(["en", "en", "en", "es", "de"]),
        "favorite_count": random.choice([None, None, 0, 7]),
    }


def grow(lake, random, collection, posts):
    records = [*(_tweet(random) for _ in range(posts)), *(deletion(random.randrange(1500)) for _ in range(posts // 20))]
    load(lake, file_of(lines(*records), lake.path.with_name(f"{random.random()}.jsonl")), collection)


def fill(lake, random):
    for collection in "abaab":
        grow(lake, random, collection, 200)
    for kind, words in {"stop": STOP, "banned": BANNED, "popular": POPULAR}.items():
        lake.wordlist(kind, file_of("\n".join(words).encode(), lake.path.with_name("words.txt")))


def posts_of(selection):
    posts = selection.search(raw=True).to_pylist()
    for post in posts:
        post["retweeted_description"] = (
            json.loads(post["raw"]).get("retweeted_status", {}).get("user", {}).get("description")
        )
    return posts
