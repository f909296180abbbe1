"""The commands that look after a lake, and those that erase."""

from tweetlake.api.commands.shared import COLLECTION, ENGINE, YES
from tweetlake.api.options import (
    AS_OF,
    LIMIT,
    LOCAL,
    PYTHON,
    QUERY,
    TZ,
    Command,
    Option,
    argument,
    path,
    path_argument,
    python_only,
    switch,
)

_REASON = Option("reason", str, "For the log of withdrawals. It is kept, so put no content in it.", recorded=False)
_UNRECORDED_QUERY = QUERY._replace(recorded=False)
_DRY_RUN = python_only("dry_run", False)

COMMANDS = [
    Command(
        "describe",
        "Show or set what is known about COLLECTION. An empty text clears a detail.",
        (
            COLLECTION,
            Option("keyword", str, "What was collected, such as #sandy.", doors=LOCAL),
            Option(
                "number",
                int,
                "Its number in your catalogue. The hbase and solr exports use it.",
                "N",
                least=0,
                most=2**63 - 1,
                doors=LOCAL,
            ),
            Option("category", str, "A group of collections, for category: in queries.", doors=LOCAL),
            Option("description", str, "Anything else about it.", doors=LOCAL),
        ),
        served=True,
    ),
    Command(
        "rename",
        "Give the collection OLD the name NEW.",
        (COLLECTION._replace(name="old"), argument("new", "Its new name.")),
    ),
    Command(
        "wordlist",
        "Replace a word list with the words in FILE, or show it. KIND is stop, banned or popular (hashtags).",
        (
            argument("kind", "Which list.", choices=("stop", "banned", "popular")),
            path_argument("file", "The new list.", required=False),
            switch("rot13", "The file is in ROT13.", doors=LOCAL),
            switch("reset", "Go back to the list that comes with tweetlake.", doors=LOCAL),
        ),
        served=True,
    ),
    Command(
        "index add",
        "Build the index that the TOML in FILE defines. Later loads keep it up.\n\n"
        'FILE holds lines such as name = "zone", key = "raw.user.time_zone" and fields = ["author", "followers"].',
        (path_argument("definition", "The definition.")._replace(metavar="FILE"), *ENGINE),
    ),
    Command("index list", "List your own indexes.", (LIMIT,), served=True),
    Command(
        "index drop", "Remove the index NAME, and list the others. No post changes.", (argument("name", "The index."),)
    ),
    Command("compact", "Merge small files and fold marks in. No answer changes."),
    Command(
        "check",
        "Verify every file, the ledger and the indexes. Each fault is a row, and any that stays gives exit status 1.",
        (
            switch("repair", "Rebuild damaged indexes."),
            path("from_", "Also fetch damaged files from this backup.", "BACKUP"),
        ),
    ),
    Command(
        "backup",
        "Add a point to the backup in DEST. Only what is new is copied, and loads may go on meanwhile.",
        (
            path_argument("dest", "The backup's folder or address."),
            Option("keep", int, "Then prune all but the latest N points.", "N", least=1),
            switch("verify", "Also check the files that DEST has, and copy damaged ones again."),
        ),
    ),
    Command(
        "restore",
        "Make a new lake from BACKUP, at --lake. It never overwrites one.",
        (
            path_argument("backup", "The backup's folder or address."),
            Option("point", int, "Default: the latest.", "N"),
            switch("list", "Only list the points."),
        ),
    ),
    Command(
        "hide",
        "Leave the posts that match QUERY, and their retweets, out of every answer that does not ask for is:hidden.",
        (Option("reason", str, "Kept with the notices that hide them.", recorded=False), _UNRECORDED_QUERY, TZ),
        "hide from:ada_x --reason 'under review'",
        on=("selection", "lake"),
    ),
    Command(
        "unhide",
        "Show the hidden posts that match QUERY again.",
        (Option("reason", str, "Kept with the notices that show them.", recorded=False), _UNRECORDED_QUERY, TZ),
        on=("selection", "lake"),
    ),
    Command(
        "withdraw",
        "Erase the posts that match QUERY for good, with their retweets and their copies inside other posts.",
        (
            Option(
                "account",
                str,
                "In place of QUERY: all of this account, now and later.",
                "ID",
                only="lake",
                recorded=False,
            ),
            _REASON,
            YES,
            _DRY_RUN,
            python_only("confirm"),
            _UNRECORDED_QUERY,
            TZ,
        ),
        "withdraw --account 12345 --reason 'request 17'",
        on=("lake", "selection"),
    ),
    Command(
        "drop",
        "Erase COLLECTION for good. Other collections keep their copies of its posts.",
        (COLLECTION, _REASON, YES, _DRY_RUN),
    ),
    Command("withdrawals", "List what has been withdrawn, when and why.", (LIMIT,), served=True),
    Command(
        "release",
        "Write the ids of the posts that match QUERY, with a datasheet, to the new folder that -o names.",
        (path("output", "The folder.", doors=PYTHON, required=True), QUERY, TZ, AS_OF),
        on=("selection",),
    ),
]
