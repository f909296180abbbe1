"""The values of options, which the command line and the service offer without importing what acts on them."""

GRAPH_KINDS = ("retweet", "reply", "quote", "mention", "hashtag", "coshare", "social")
SORTS = ("newest", "oldest", "relevance", "impact", "importance")
METHODS = ("leiden", "lpa")
DIVISIONS = ("total", "year", "collection", "category")
MEASURES = ("pagerank", "followers", "importance")
PERIODS = ("hour", "day", "week", "month", "year", "auto")
CONTACT_TYPES = ("reply", "retweet", "both")
