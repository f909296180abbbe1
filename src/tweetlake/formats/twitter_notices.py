"""What Twitter sent between tweets: deletions, limits and the like, and the results of compliance jobs."""

from datetime import timedelta

from tweetlake.formats import twitter_v1, twitter_v2
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Id, Members, Shape, decode_as, dig, id_text, members_of, parse
from tweetlake.text.times import parse_time, snowflake_time

DELETE, USER_DELETE, USER_UNDELETE = "delete", "user_delete", "user_undelete"
# Prefixes the id in a notice about an account, since a tweet may have the same id.
ACCOUNT = "account:"
_STREAM_KINDS = {
    *(DELETE, "scrub_geo", "limit", "status_withheld", "user_withheld", "disconnect", "warning", "control"),
    *(USER_DELETE, USER_UNDELETE, "user_protect", "user_unprotect", "user_suspend", "user_unsuspend"),
}
# A v2 response that found nothing has no `data`.
_WITHOUT_DATA = {"errors", "meta", "includes", "__twarc"}
_V2_KINDS = tuple(f'"{kind}"'.encode() for kind in (DELETE, USER_DELETE, USER_UNDELETE))
_COMPLIANCE_RESULT = {"id", "action", "reason"}


class _Subject(Shape):
    id_str: str | None = None
    id: Id = None


class _Deletion(Shape):
    status: _Subject | None = None
    tweet: _Subject | None = None


class _ComplianceResult(Shape):
    id: Id = None
    action: str | None = None
    created_at: str | None = None


def claims(members: Members) -> bool:
    names = members.keys()
    if len(names) <= 2 and "text" not in names and not _STREAM_KINDS.isdisjoint(names):
        return True
    if "data" in names:
        return bytes(memoryview(members["data"])[:32]).lstrip(b"{ \r\n\t").startswith(_V2_KINDS)
    return bool(names and names <= _WITHOUT_DATA) or (names >= _COMPLIANCE_RESULT and "text" not in names)


def decode(record: bytes, members: Members, batch: Batch) -> None:
    format_name = twitter_v1.NAME
    if "data" in members:
        members, format_name = members_of(members["data"]), twitter_v2.NAME
    if "action" in members:
        _add_compliance_result(record, batch)
    elif members.keys() <= _WITHOUT_DATA:
        batch.notice("error" if "errors" in members else "empty", None, record, twitter_v2.NAME)
    elif DELETE in members:
        deletion = decode_as(_Deletion, members[DELETE])
        subject = deletion.status or deletion.tweet or _Subject()
        batch.notice(DELETE, id_text(subject.id_str or subject.id), record, format_name)
    elif "limit" in members:
        stated = str(dig(parse(record), "limit", "timestamp_ms"))
        batch.notice("limit", None, record, format_name, parse_time(stated[:-3]) or batch.time_of_last_post())
    elif (kind := min(_STREAM_KINDS & members.keys())) in (USER_DELETE, USER_UNDELETE):
        about = parse(bytes(members[kind]))
        account = id_text(dig(about, "user", "id") or dig(about, "id_str") or dig(about, "id"))
        batch.notice(kind, account and ACCOUNT + account, record, format_name)
    else:
        batch.notice(kind, None, record, format_name)


def _add_compliance_result(record: bytes, batch: Batch) -> None:
    """Adds a compliance job's result as a notice.

    Results for tweets and for users look alike. Only a tweet's id is sure to agree with its time.
    """
    result = decode_as(_ComplianceResult, record)
    post_id = id_text(result.id)
    implied, stated = snowflake_time(post_id), parse_time(result.created_at or "")
    if result.action == DELETE and implied and stated and abs(implied - stated) < timedelta(seconds=2):
        batch.notice(DELETE, post_id, record, twitter_v2.NAME)
    else:
        batch.notice("compliance", None, record, twitter_v2.NAME)
