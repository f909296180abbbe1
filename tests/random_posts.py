"""Random posts, each with the record that states it, and random queries, each with what it means."""

from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st

from tests import naive

WORDS = [
    "the",
    "Flood",
    "flooding",
    "storm",
    "surge",
    "river",
    "Café",
    "cafe\u0301",
    "STRASSE",
    "straße",
    "東京",
    "京都",
    "น้ำท่วม",
    "x_1",
]
TAGS = ["Sandy", "sandy", "sand", "NYC", "café", "CAFE\u0301", "洪水", *(f"t{n}" for n in range(30))]
HANDLES = ["Ada_X", "ada_x", "bo", "cy", *(f"u{n}" for n in range(25))]
URLS = [
    "http://cnn.com/a",
    "https://www.cnn.com/b?x=1,2",
    "http://edition.CNN.com/",
    "http://notcnn.com/a",
    "https://bbc.co.uk/n",
]
START = datetime(2012, 10, 26, tzinfo=UTC)


def _some(random, choices, most):
    return [choices[int(len(choices) * random.random() ** 2)] for _ in range(random.randint(0, most))]


def random_post(random, id_range):
    def maybe(value, chance=0.8):
        return value if random.random() < chance else None

    number = random.randrange(id_range)
    urls = _some(random, URLS, 2)
    post = {
        "id": f"at:post/{number}" if number % 11 == 0 else str(number),
        "time": maybe(START + timedelta(minutes=random.randrange(12 * 24 * 2) * 30 + random.choice([0, 0, 7])), 0.95),
        "text": random.choice([" ", ", ", " - "]).join(_some(random, WORDS, 7) + urls),
        "author": maybe(_some(random, HANDLES, 50)[-1:] or ["bo"], 0.9),
        "author_id": str(random.randrange(40)),
        "hashtags": _some(random, TAGS, 3),
        "cashtags": _some(random, ["AAPL", "aapl", "GE"], 1),
        "mentions": _some(random, HANDLES, 2),
        "urls": urls,
        "lang": maybe(random.choice(["en", "en", "en", "es", "ja"])),
        "client": random.choice(["Web", "Phone App"]),
        "likes": maybe(int(50 * random.random() ** 3)),
        "followers": maybe(random.randrange(1000)),
        "point": maybe((random.randint(-80, 80) + 0.5, random.randint(-179, 178) + 0.5), 0.2),
        "media": random.random() < 0.1,
        "retweet": maybe((str(random.randrange(8)), random.choice(HANDLES)), 0.25),
        "reply": maybe(random.choice(HANDLES), 0.2),
        "truncated": random.random() < 0.3,
    }
    post["author"] = post["author"] and post["author"][0]
    post["quote"] = not post["retweet"] and random.random() < 0.15
    post["fullness"] = 2 * (not post["truncated"]) + bool(post["author"])
    record = _record(post)
    if post["retweet"]:
        post["text"] = f"RT @{post['retweet'][1]}: {post['text']}"
        post["mentions"] = [post["retweet"][1], *post["mentions"]]
    return post, record


def _record(post):
    body = {
        "text": post["text"],
        "truncated": post["truncated"],
        "entities": {
            "hashtags": [{"text": tag} for tag in post["hashtags"]],
            "symbols": [{"text": tag} for tag in post["cashtags"]],
            "user_mentions": [{"screen_name": name} for name in post["mentions"]],
            "urls": [{"expanded_url": url} for url in post["urls"]],
            "media": [{"media_url": "http://pictures.example/1"}] * post["media"],
        },
    }
    if post["retweet"]:
        body = {
            "text": "RT…",
            "retweeted_status": body | {"id_str": post["retweet"][0], "user": {"screen_name": post["retweet"][1]}},
        }
    return body | {
        "id_str": post["id"],
        "created_at": post["time"] and post["time"].strftime("%a %b %d %H:%M:%S +0000 %Y"),
        "user": {"id_str": post["author_id"], "screen_name": post["author"], "followers_count": post["followers"]},
        "lang": post["lang"],
        "source": post["client"],
        "favorite_count": post["likes"],
        "geo": post["point"] and {"coordinates": post["point"]},
        "in_reply_to_screen_name": post["reply"],
        "quoted_status_id_str": "3" if post["quote"] else None,
    }


def _has(field, operator, choices):
    return st.sampled_from(choices).map(
        lambda value: (f"{operator}{value}", lambda post: naive.fold(value) in naive.values(post, field))
    )


def _phrase(chosen):
    wanted = naive.words(" ".join(chosen))

    def matches(post):
        own = naive.words(post["text"])
        return any(own[start : start + len(wanted)] == wanted for start in range(len(own)))

    return f'"{" ".join(chosen)}"', matches


def _time(minutes, operator):
    time = START + timedelta(minutes=minutes * 30)
    return (
        f"{operator}:{time:%Y-%m-%dT%H:%M}",
        lambda post: bool(post["time"]) and (post["time"] >= time) == (operator == "since"),
    )


def _starts(post, field, prefix):
    return any(value.startswith(prefix) for value in naive.values(post, field))


def _number(post):
    return int(post["id"]) if post["id"].isdigit() else -1


FIXED_TERMS = {
    "flood*": lambda post: _starts(post, "word", "flood"),
    "s*": lambda post: _starts(post, "word", "s"),
    "#SAND*": lambda post: _starts(post, "hashtag", "sand"),
    "hashtag:/^t1/": lambda post: _starts(post, "hashtag", "t1"),
    "hashtag:t2,nyc,none": lambda post: bool({"t2", "nyc"} & naive.values(post, "hashtag")),
    "author:b..d": lambda post: bool({"bo", "cy"} & naive.values(post, "author")),
    "cnn": lambda post: False,
    "京": lambda post: "京" in post["text"],
    "ท่วม": lambda post: "ท่วม" in post["text"],
    "to:ada_x": lambda post: (post["reply"] or "").lower() == "ada_x",
    "retweets_of:@BO": lambda post: bool(post["retweet"]) and post["retweet"][1] == "bo",
    "retweet_of_id:2..5": lambda post: bool(post["retweet"]) and 2 <= int(post["retweet"][0]) <= 5,
    "id:1,9,10,at:post/11": lambda post: post["id"] in ("1", "9", "10", "at:post/11"),
    "id:9..120": lambda post: 9 <= _number(post) <= 120,
    "id:..20": lambda post: 0 <= _number(post) <= 20,
    "author_id:30..": lambda post: int(post["author_id"]) >= 30,
    'client:"phone app"': lambda post: post["client"] == "Phone App",
    "domain:cnn.com": lambda post: bool({"cnn.com", "edition.cnn.com"} & naive.values(post, "domain")),
    f"url:{URLS[1]}": lambda post: URLS[1] in post["urls"],
    "url:bbc": lambda post: URLS[4] in post["urls"],
    "is:retweet": lambda post: bool(post["retweet"]),
    "is:reply": lambda post: bool(post["reply"]),
    "is:quote": lambda post: post["quote"],
    "has:links": lambda post: bool(post["urls"]),
    "has:hashtags": lambda post: bool(post["hashtags"]),
    "has:mentions": lambda post: bool(post["mentions"]),
    "has:media": lambda post: post["media"],
    "has:geo": lambda post: bool(post["point"]),
    "min_faves:0": lambda post: post["likes"] is not None,
    "min_faves:10": lambda post: (post["likes"] or 0) >= 10,
    "min_retweets:1": lambda post: False,
    "min_followers:900": lambda post: (post["followers"] or 0) >= 900,
    "bbox:-100,-40,60,70": lambda post: (
        bool(post["point"]) and -40 < post["point"][0] < 70 and -100 < post["point"][1] < 60
    ),
    "bbox:100,-90,-100,90": lambda post: bool(post["point"]) and abs(post["point"][1]) > 100,
}

_terms = st.one_of(
    st.sampled_from(list(FIXED_TERMS.items())),
    st.sampled_from(list(FIXED_TERMS.items())[::-1]),
    _has("hashtag", "#", TAGS[:12]),
    _has("cashtag", "$", ["aapl", "GE"]) | _has("mention", "@", HANDLES[:5]) | _has("author", "from:", HANDLES[:5]),
    _has("lang", "lang:", ["en", "ES", "xx"]),
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(_phrase),
    st.builds(_time, st.integers(-5, 600), st.sampled_from(["since", "until"])),
)


def _combine(parts):
    def joined(joiner, combine):
        return st.lists(parts, min_size=2, max_size=3).map(
            lambda chosen: (
                f"({joiner.join(text for text, _ in chosen)})",
                lambda post: combine(test(post) for _, test in chosen),
            )
        )

    return (
        joined(" ", all)
        | joined(" OR ", any)
        | parts.map(lambda part: (f"-({part[0]})", lambda post: not part[1](post)))
    )


QUERIES = st.recursive(_terms, _combine, max_leaves=6)
QUERIES_OR_NONE = st.one_of(QUERIES, QUERIES, st.just(("", lambda post: True)))
