"""What notices can say, whatever their platform, and what each kind does to the posts that it names.

A notice's subject is a post's id or alias, or `ACCOUNT` and an account's id. Kinds without an effect are only kept.
"""

from typing import NamedTuple

# Starts the subject of a notice about an account, whose id a post may have too.
ACCOUNT = "account:"

# The kinds of mark. A query leaves out the first three unless it asks for them.
DELETED, PRIVATE, HIDDEN = CONCEALING = "deleted", "private", "hidden"
WITHHELD, EDITED, SCRUBBED, REPLACED = "withheld", "edited", "scrubbed", "replaced"

DELETE, USER_DELETE, USER_UNDELETE = "delete", "user_delete", "user_undelete"
ACCOUNT_DELETED, ACCOUNT_ACTIVE = "account-deleted", "account-active"
PROTECT, USER_PROTECT, USER_UNPROTECT = "protect", "user_protect", "user_unprotect"
STATUS_WITHHELD, USER_WITHHELD = "status_withheld", "user_withheld"
SCRUB_GEO, TWEET_EDIT = "scrub_geo", "tweet_edit"
HIDE, UNHIDE = "hide", "unhide"


class Effect(NamedTuple):
    mark: str
    # False if it takes back what an earlier notice for the same subject did.
    sets: bool = True


EFFECTS = {
    # With a time, it spares a capture whose `event_at` is later: that post was made again under the same id.
    DELETE: Effect(DELETED),
    USER_DELETE: Effect(DELETED),
    USER_UNDELETE: Effect(DELETED, sets=False),
    ACCOUNT_DELETED: Effect(DELETED),
    # Bluesky erases a deleted account's posts, so this spares only those from its time on.
    ACCOUNT_ACTIVE: Effect(DELETED, sets=False),
    PROTECT: Effect(PRIVATE),
    USER_PROTECT: Effect(PRIVATE),
    USER_UNPROTECT: Effect(PRIVATE, sets=False),
    STATUS_WITHHELD: Effect(WITHHELD),
    USER_WITHHELD: Effect(WITHHELD),
    # For one post, or for an account's posts with ids up to the notice's `up_to`.
    SCRUB_GEO: Effect(SCRUBBED),
    TWEET_EDIT: Effect(EDITED),
    HIDE: Effect(HIDDEN),
    UNHIDE: Effect(HIDDEN, sets=False),
}
