"""Every row of the docs' table of Truthy's queries."""

import re
import shlex

from tests.helpers import cli, load, tweet
from tests.test_docs import PAGES

EXPECTED = {
    "get-tweets-with-meme": "12 13 11 10",
    "get-tweets-with-text": "12 11 10",
    "get-tweets-with-phrase": "12 10",
    "get-tweets-with-userid": "12 11 10",
    "get-retweets": "12",
    "meme-post-count": "flood,3 storm,2",
    "text-post-count": "flood,3 rising,2 river,2 storm,2 ada,1 levee,1 rt,1",
    "userid-post-count": "1,2 2,1",
    "timestamp-count": "2012-10-29,1 2012-10-30,0 2012-10-31,1",
    "text-timestamp-count": "2012-10-29,1 2012-10-30,0 2012-10-31,1",
    "userid-timestamp-count": "2012-10-29,2",
    "user-post-count": "ada,1 bo,1",
    "user-post-count-by-text": "ada,1 bo,1",
    "meme-cooccur-count": "flood,2 storm,2",
    "get-retweet-edges": "2,1,1,bo,ada",
    "get-mention-edges": "2,1,1,bo,ada",
    "related hashtags": "flood,2,0.6666666666666666",
}


def test_every_row(lake):
    ada, bo, cy = ({"id_str": str(number), "screen_name": name} for number, name in enumerate(["ada", "bo", "cy"], 1))
    first = tweet(10, "river rising #Storm #flood", user=ada)
    retweet = tweet(12, user=bo, retweeted_status=first, created_at="2012-10-31")
    load(lake, [first, tweet(11, "levee #flood", user=ada), retweet, tweet(13, "@bo hi", user=cy), tweet(14, user=cy)])
    found = {}
    for name, command in re.findall(r"^\| `?([^`|]+?)`? \| `tweetlake (.*)` \|", PAGES["truthy.md"], re.MULTILINE):
        arguments = [*shlex.split(command), "--format", "csv", *(["--columns", "id"] * command.startswith("search"))]
        found[name] = " ".join(cli(*arguments).stdout.split()[1:])
    assert found == EXPECTED
