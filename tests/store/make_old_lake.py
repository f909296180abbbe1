"""Makes the fixture of `test_upgrade.py`. Run it in an empty folder with tweetlake 0.4.0, and pack that folder."""

import json
import shutil
import warnings
from pathlib import Path

from tweetlake import Lake

FIRST, EDIT = "262885000000000000", "262886000000000000"
USER = {"id_str": "70", "screen_name": "ada_x", "created_at": "Mon Jan 02 10:00:00 +0000 2012", "verified": True}


def tweet(number, text, **fields):
    return {"id_str": str(number), "text": text, "created_at": "Mon Oct 29 12:00:00 +0000 2012", "user": USER} | fields


def status(number, text, **fields):
    account = {"acct": "bo", "url": "https://a.example/@bo"}
    return {"id": str(number), "uri": f"https://a.example/s/{number}", "content": text, "account": account} | fields


def write(name, *records):
    Path(name).write_text(
        "".join((record if isinstance(record, str) else json.dumps(record)) + "\n" for record in records)
    )
    return name


def main():
    warnings.simplefilter("ignore")
    lake, history = Lake("lake"), {"author_id": "70", "edit_history_tweet_ids": [FIRST, EDIT]}
    point = {"coordinates": {"coordinates": [4.9, 52.4]}, "user": {"id_str": "72", "screen_name": "cy_x"}}
    tweets = [
        tweet(1, "the rivers are rising…", truncated=True),
        tweet(1, "the rivers are rising fast", lang="en"),
        tweet(2, "deleted words"),
        tweet(3, "", retweeted_status=tweet(2, "deleted words")),
        tweet(4, "withdrawn words"),
        tweet(5, "locked words", user={"id_str": "71", "screen_name": "locked_x", "protected": True}),
        tweet(6, "somewhere", **point),
        {"id": FIRST, "text": "first wording"} | history,
        {"id": EDIT, "text": "second wording"} | history,
    ]
    lake.load("tweets", write("tweets.jsonl", *tweets))
    lake.load("flood", write("flood.csv", "id,text", *(f"{n},flood {n}" for n in range(1001, 1004))))
    lake.load("election", write("election.csv", "id,text", *(f"{n},election {n}" for n in range(1001, 1004))))
    lake.load("plain", write("plain.csv", "text,likes", "no id here,1", "no id here,1", "no id here,2", "nor here,3"))
    lake.load("numbered", write("numbered.csv", "id,text", *(f"{n},row number {n % 100}" for n in range(1, 121))))
    statuses = [status(11, "as first written"), status(11, "as edited", edited_at="2024-01-01T00:00:00Z")]
    lake.load("statuses", write("statuses.jsonl", *statuses, status(12, "direct words", visibility="direct")))
    lake.backup("backup")
    scrub = {"scrub_geo": {"user_id_str": "72", "up_to_status_id_str": "9"}}
    lake.load("tweets", write("notices.jsonl", {"delete": {"status": {"id_str": "2"}}}, scrub))
    lake.select("lang:en").enrich("clean")
    lake.label(write("labels.csv", "id,label", "1,wet", f"{EDIT},edited", "77,later"))
    lake.withdraw("id:4")
    lake.compact()
    lake.backup("backup")
    # They are derived, or name this folder.
    for name in ("indexes", "backups"):
        shutil.rmtree(Path("lake", name))


if __name__ == "__main__":
    main()
