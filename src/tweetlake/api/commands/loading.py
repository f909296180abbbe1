"""The commands that bring posts in, and that take a load back."""

from tweetlake.api.commands.shared import COLLECTION, ENGINE, PROGRESS, WORKERS, YES
from tweetlake.api.options import CLI, Command, Option, argument, path, python_only

COMMANDS = [
    Command(
        "demo",
        "Make a lake of made-up posts at ./demo-lake or --lake, and show answers from it.",
        (
            Option("posts", int, "How many to make up.", "N", default=100_000, least=1),
            Option("seed", int, "For what is random.", "N", default=1, least=0),
        ),
        on=(),
    ),
    Command(
        "load",
        "Bring the posts in files, folders, - (standard input) or mysql://…?table= into COLLECTION.\n\n"
        "Formats are known by their content. It commits as it goes: run it again after an interruption, and it skips "
        "what is done.",
        (
            COLLECTION._replace(required=False),
            Option("sources", list, "Files, folders and addresses.", "SOURCE...", default=(), positional=True),
            path("each", "A collection for each file or subfolder of FOLDER.", "FOLDER"),
            Option("column", list, "The table's column for a value, as in text=Tweet.", "VALUE=NAME"),
            Option("date_order", str, "dmy or mdy, for dates such as 01/02/2012.", "ORDER"),
            Option("encoding", str, "For text that is not UTF-8 and has no byte order mark.", "NAME"),
            *ENGINE,
            WORKERS,
            PROGRESS,
        ),
        "load sandy tweets/*.jsonl.gz z_312.csv",
    ),
    Command(
        "sync",
        "Bring in what is new in a database of yourTwapperKeeper or DMI-TCAT.",
        (
            argument("url", "The database's address."),
            Option(
                "every", str, "Keep going, with this time between starts: 30s, 10m, 1h or 1d.", "INTERVAL", doors=CLI
            ),
            Option("move_to", str, "Copy the rows to this database too, then delete them from the first.", "URL"),
            WORKERS,
            PROGRESS,
        ),
        "sync mysql://reader@localhost/twapper --every 1h",
    ),
    Command(
        "follow",
        "Keep new posts in COLLECTION, until Ctrl-C. SERVICE is bluesky, mastodon or - (JSON lines).",
        (
            COLLECTION,
            argument("service", "Where the posts come from.", choices=("bluesky", "mastodon", "-")),
            Option("match", str, "Keep only the posts that match.", "QUERY"),
            Option("server", str, "The Mastodon server, or another Jetstream.", "URL"),
            Option("tag", str, "For Mastodon: follow this hashtag's timeline instead of the public one."),
            python_only("stop"),
            PROGRESS,
        ),
        "follow floods bluesky --match 'flood* lang:en'",
    ),
    Command(
        "reread",
        "Decode the stored records again with today's readers, to fill new columns and mend old misreads.",
        (COLLECTION._replace(required=False, help="Only this collection."),),
    ),
    Command(
        "undo",
        "Take back the latest load of COLLECTION.",
        (COLLECTION, YES, python_only("load"), python_only("dry_run", False)),
    ),
]
