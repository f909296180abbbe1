"""The commands that add values to posts."""

from tweetlake.api.commands.shared import ENGINE, PROGRESS, SEED, WORKERS
from tweetlake.api.options import AS_OF, LOCAL, QUERY, TZ, Command, Option, path_argument, question, switch

COMMANDS = [
    Command(
        "enrich",
        "Add clean text, names, language, places and a spam flag to the posts that match QUERY.\n\n"
        "It does only posts that are not yet done, and commits as it goes. `text` never changes.",
        (
            Option("steps", str, "Of clean, entities, language, places and spam. Default: all.", "A,B,…"),
            Option("model", str, "A Hugging Face model for entities, in place of the built-in one.", "NAME_OR_FOLDER"),
            Option("model_languages", str, "The languages that it knows, or all. Default: as its card says.", "A,B,…"),
            switch("remove_banned", "Remove a hashtag or link that holds a banned word, instead of masking it."),
            switch("again", "Also do the posts that are done."),
            WORKERS,
            *ENGINE,
            PROGRESS,
            QUERY,
            TZ,
            AS_OF,
        ),
        "enrich collection:sandy && tweetlake top person",
        on=("selection",),
    ),
    question(
        "themes",
        "Find the themes of the posts that match QUERY, with each one's words, size and example posts.",
        Option("count", int, "How many themes.", "N", default=10, least=2, most=100),
        switch("save", "Store each post's theme probabilities and its cluster.", doors=LOCAL),
        SEED,
    ),
    Command(
        "label",
        "Give posts the labels and events in FILE, a table with the columns id, and label or event.",
        (path_argument("file", "The table."),),
    ),
    Command(
        "annotate",
        "Give posts the values in FILE, a table with id and any columns of text, numbers or booleans.\n\n"
        "Each becomes a column of the posts, a term such as NAME:value or NAME:1..5, and a field for `top`.",
        (path_argument("file", "The table."),),
        "annotate scores.csv && tweetlake count toxicity:0.8..",
    ),
    question(
        "classify",
        "Learn from the labelled posts that match QUERY, and give the others a predicted label with a probability.",
        switch("dry_run", "Only report; store no prediction."),
        SEED,
        served=False,
    ),
]
