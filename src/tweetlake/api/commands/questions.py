"""The commands that ask about a lake and its posts."""

from tweetlake.api.commands.shared import COLLECTION, IMPORTANCE, WORKERS
from tweetlake.api.options import (
    AS_OF,
    EXACT,
    LIMIT,
    LOCAL,
    PYTHON,
    TABLE_FORMATS,
    Command,
    Option,
    argument,
    path,
    python_only,
    question,
    switch,
)
from tweetlake.model.choices import CONTACT_TYPES, PERIODS, SORTS

_ONE_COLLECTION = COLLECTION._replace(required=False, help="Only this collection.")
_MASK = switch("mask", "Star out banned words.")
_POSTS = (
    Option("columns", str, "Only these columns.", "A,B,…"),
    switch("raw", "Add the source record, as `raw` and `context`."),
    _MASK,
)
_SORT = Option("sort", str, "newest, oldest, relevance, impact or importance.", "ORDER", choices=SORTS)
_MATCHES = switch("matches", "Add where the query's words start and end in the text.")
CONTACTS = (
    argument("user_id", "The account's id."),
    Option("type", str, "Contacts by reply, retweet or both.", "TYPE", default="both", choices=CONTACT_TYPES),
    Option("phrase", str, "Favour contacts whose posts hold this text, as written.", default=""),
    Option("hashtag", str, "Favour contacts whose posts have this tag.", default=""),
)

COMMANDS = [
    Command("collections", "List the collections, with their sizes and spans.", (LIMIT, AS_OF), served=True),
    Command(
        "loads",
        "List each source of each load, with every record counted.",
        (_ONE_COLLECTION, LIMIT, AS_OF),
        served=True,
    ),
    Command(
        "rejects", "List the records that could not be read, and why.", (_ONE_COLLECTION, LIMIT, AS_OF), served=True
    ),
    Command(
        "notices",
        "List deletions and other messages.",
        (_ONE_COLLECTION, Option("kind", str, "Only this kind, such as delete or limit."), LIMIT, AS_OF),
    ),
    Command("history", "List the steps: every change to the lake, by its number.", (LIMIT, AS_OF), served=True),
    Command(
        "versions",
        "List every capture of the post POST_ID: its edits, and each record of it that differed.",
        (
            argument("post_id", "Any of the post's ids."),
            *_POSTS[1:],
            switch("show_deleted", "Also if the post is deleted, private or hidden.", doors=LOCAL),
            LIMIT,
            AS_OF,
        ),
        served=True,
    ),
    question(
        "search",
        "Show the posts that match QUERY.",
        _SORT._replace(default="newest"),
        *_POSTS,
        _MATCHES,
        switch("pages", "Look for the words in linked pages, and show those."),
        *IMPORTANCE,
        stream="batches",
        example="""search '"storm surge" -is:retweet' --sort relevance""",
    ),
    question(
        "count",
        "Count the posts that match QUERY, in all or by period.",
        Option(
            "by", str, "hour, day, week, month, year, or auto for one that fits a chart.", "PERIOD", choices=PERIODS
        ),
        Option("per", str, "Within each period, count each value of FIELD.", "FIELD"),
        switch("gaps", "Add the column `gap` to a timeline, in any format."),
        example="count '#sandy' --by day -o timeline.png",
    ),
    question(
        "gaps", "List outages, limit notices and unlikely silences in the collections of the posts that match QUERY."
    ),
    question(
        "top",
        "Count the posts for each value of FIELD, most first.\n\n"
        "FIELD is hashtag, cashtag, mention, author, url, domain, lang, client, word, kind, retweet_of_id or another "
        "index.",
        argument("field", "An index, such as hashtag.", metavar="FIELD"),
        switch("span", "Add the times of each value's first and last post."),
        Option("prefix", str, "Only the values that start with it.", default=""),
        _MASK,
        example="top domain '#sandy' --limit 10",
    ),
    question(
        "related",
        "List the hashtags that are used together with HASHTAG.",
        argument("hashtag", "The tag."),
        Option("threshold", float, "The lowest Jaccard index to list.", "SHARE", default=0.005, least=0, most=1),
        _MASK,
        example="related sandy since:2012-10-29",
    ),
    question(
        "topics",
        "List the topic words of the posts that match QUERY, weighted by the posts' impact.",
        _MASK,
        example="topics '#sandy lang:en' --limit 20",
    ),
    Command(
        "similar",
        "Rank the users who replied to or retweeted USER_ID, or the other way round.\n\nOnly posts with a hashtag "
        "count, in Arabic, English, French, Indonesian, Japanese, Portuguese, Spanish or Turkish.",
        (*CONTACTS, _MASK, LIMIT, AS_OF),
        served=True,
    ),
    Command(
        "thread",
        "Show the posts that replies tie to POST_ID, the oldest first.",
        (argument("post_id", "The post's id."), *_POSTS, LIMIT, AS_OF),
        served=True,
    ),
    question(
        "grid",
        "Count the posts that have a point, in the cells of a grid.",
        Option("cell", float, "A cell's width.", "DEGREES", default=1, least=0.000001, most=360),
    ),
    Command("fields", "List the indexes that queries and `top` can name in this lake.", (LIMIT,), served=True),
    Command(
        "sql",
        "Run a DuckDB statement that only reads, over the view `posts`.",
        (argument("statement", "The statement."), LIMIT, AS_OF),
        "sql 'SELECT lang, avg(likes) FROM posts GROUP BY lang'",
        on=("lake", "selection"),
        stream="sql_batches",
    ),
    question(
        "export",
        "Write the posts that match QUERY to a file, in the order of loading unless --sort gives another.\n\n"
        "Besides the usual formats, --format takes raw (the source records), ids, avro, hbase and solr.",
        path("output", "The file.", doors=PYTHON, required=True),
        python_only("format"),
        EXACT._replace(doors=PYTHON),
        _SORT,
        *_POSTS,
        _MATCHES,
        switch("pages", "Write the posts' linked pages instead."),
        switch("importance", "Add that of each post and its author."),
        *IMPORTANCE,
        stream="batches",
        formats=(*TABLE_FORMATS, "ids", "raw"),
        example="export 'collection:sandy load:18..' -o new.csv",
    ),
    question(
        "index scan",
        "Read the entries of the index NAME, for the posts that match QUERY, without opening a segment.",
        argument("name", "The index."),
        Option("key", str, "Only these keys: a list a,b, a range a..b or a /regex/.", "VALUES"),
        Option("where", list, "The same for a field, the order or id.", "FIELD=VALUES", default=()),
        on=("selection", "lake"),
        stream="index_batches",
        example="index scan zone --key '/^Eastern/' --where followers=1000..",
    ),
    Command(
        "serve",
        "Serve the web page, and answer questions at /api/…, /q2 and /q3. No request can write.",
        (
            Option("port", int, "0 picks a free one.", "N", default=8000, least=0, most=65535),
            Option("host", str, "Any address but loopback needs a token.", "ADDRESS", default="127.0.0.1"),
            Option("token", str, "The secret that requests must bring. Default: $TWEETLAKE_TOKEN.", "SECRET"),
            Option("team", str, "The first line of /q2 and /q3, which are then prepared at the start.", "LINE"),
            switch("show_deleted", "Let /api and the page show deleted, private and hidden posts."),
            Option("time_limit", float, "For a request.", "SECONDS", default=60, above=0),
            WORKERS,
            Option("browser", bool, "Open the page. Default: from a terminal on a desktop."),
        ),
    ),
]
