"""A v1.1 tweet inside another object: an item of a personal archive, or one of twitwi's pairs."""

from tweetlake.formats import twitter_v1
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Members, starts_with


def claims(members: Members) -> bool:
    return (len(members) == 1 and starts_with(members.get("tweet"), b"{")) or members.keys() == {"source", "normalized"}


def decode(record: bytes, members: Members, batch: Batch) -> None:
    tweet = bytes(members["tweet"] if "tweet" in members else members["source"])
    twitter_v1.add_tweet(tweet, record, twitter_v1.NAME, batch)
