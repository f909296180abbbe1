"""Made-up posts whose records come in every form that the lake must tell apart, and the notices about them."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

START = datetime(2022, 11, 1, tzinfo=UTC)
ACCOUNTS = {"7000001": "ada_x", "7000002": "bo_x", "7000003": "cy_x", "7000004": "locked_x"}
PROTECTED = "7000004"
LATITUDE = 12.34567


class Capture(NamedTuple):
    """What the model knows about a record."""

    key: str
    id: str
    text: str
    # The edit, fullness and likes.
    rank: tuple
    record: object
    author_id: str | None = None
    original: "Tweet | None" = None
    is_private: bool = False
    has_point: bool = False


class Notice(NamedTuple):
    kind: str
    subject: str
    record: dict | None = None


def snowflake(time):
    return str((int(time.timestamp() * 1000) - 1288834974657) << 22)


class Tweet:
    def __init__(self, number, random, earlier):
        self.time = START + timedelta(minutes=number)
        self.id, self.edit_id = snowflake(self.time), snowflake(self.time + timedelta(seconds=30))
        self.author_id = random.choices(list(ACCOUNTS), [4, 4, 4, 1])[0]
        # No other text has this word.
        self.marker = f"marker{number}x"
        self.text = f"{self.marker} about the flood"
        originals = [other for other in earlier if not other.original]
        kind = random.choice(["own", "own", "edited", "retweet", "quote", "placed"]) if originals else "own"
        self.original = random.choice(originals) if kind == "retweet" else None
        self.quoted = random.choice(originals) if kind == "quote" else None
        self.is_edited, self.has_point = kind == "edited", kind == "placed"
        if self.original:
            self.text = f"RT @{ACCOUNTS[self.original.author_id]}: {self.original.text}"

    def record(self, likes=0):
        user = {
            "id_str": self.author_id,
            "screen_name": ACCOUNTS[self.author_id],
            "protected": self.author_id == PROTECTED,
        }
        created_at = self.time.strftime("%a %b %d %H:%M:%S +0000 %Y")
        record = {"id_str": self.id, "created_at": created_at, "text": self.text, "user": user, "favorite_count": likes}
        if self.original:
            record["retweeted_status"] = self.original.record()
        if self.quoted:
            record |= {"quoted_status_id_str": self.quoted.id, "quoted_status": self.quoted.record()}
        if self.has_point:
            record["coordinates"] = {"type": "Point", "coordinates": [5.5, LATITUDE]}
        return record

    def capture(self, random):
        likes = random.choice([0, 0, 5, 900])
        is_private = PROTECTED in (self.author_id, self.original and self.original.author_id)
        shared = self.author_id, self.original, is_private
        if self.is_edited and random.random() < 0.5:
            text = f"{self.text}, corrected"
            tweet = {
                "id": self.edit_id,
                "text": text,
                "author_id": self.author_id,
                "created_at": (self.time + timedelta(seconds=30)).isoformat(),
                "edit_history_tweet_ids": [self.id, self.edit_id],
                "public_metrics": {"like_count": likes},
            }
            user = {"id": self.author_id, "username": ACCOUNTS[self.author_id], "protected": is_private}
            return Capture(
                self.id, self.edit_id, text, (1, 1, likes), {"data": [tweet], "includes": {"users": [user]}}, *shared
            )
        if not self.original and random.random() < 0.2:
            text = f"{self.marker} about…"
            record = self.record(likes) | {"text": text, "truncated": True}
            return Capture(self.id, self.id, text, (0, 0, likes), record, *shared, self.has_point)
        return Capture(self.id, self.id, self.text, (0, 1, likes), self.record(likes), *shared, self.has_point)


def table_row(random):
    """Several tables give the same few numbers to their rows."""
    number, table, likes = str(random.randrange(1001, 1004)), random.randrange(3), random.choice([0, 7])
    text = f"row{number}t{table}x of a table"
    return Capture(f"{number} {text}", number, text, (0, 0, likes), f"{number},{text},{likes}")


def status(random):
    number = random.randrange(4)
    uri, text = f"https://a.example/s/{number}", f"toot{number}x in a status"
    record = {
        "id": str(109000000000000000 + number),
        "uri": uri,
        "content": text,
        "visibility": ["public", "unlisted", "private", "direct"][number],
        "account": {"acct": "dee", "url": "https://a.example/@dee"},
    }
    return Capture(uri, uri, text, (0, 1, 0), record, is_private=number > 1)


def notice(random, tweets):
    tweet, account = random.choice(tweets), random.choice(list(ACCOUNTS))
    kind = random.choice(["delete"] * 4 + ["status", "scrub_geo", "status_withheld", "account", "account"])
    if kind == "delete":
        return Notice(kind, tweet.id, {kind: {"status": {"id_str": tweet.id, "user_id_str": tweet.author_id}}})
    if kind == "status":
        number = random.randrange(4)
        return Notice(
            "delete", f"https://a.example/s/{number}", {"event": "delete", "payload": str(109000000000000000 + number)}
        )
    if kind == "scrub_geo":
        return Notice(kind, account, {kind: {"user_id_str": account, "up_to_status_id_str": str(2**62)}})
    if kind == "status_withheld":
        return Notice(kind, tweet.id, {kind: {"id": int(tweet.id), "withheld_in_countries": ["DE"]}})
    kind = random.choice(["user_delete", "user_undelete", "user_protect", "user_unprotect"])
    return Notice(kind, account, {kind: {"id": int(account)}})
