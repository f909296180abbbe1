"""The usual names of columns, and the layouts of known tools."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tweetlake.model.post import DECODED

YTK_COLUMNS = (
    *("archivesource", "text", "to_user_id", "from_user", "id", "from_user_id", "iso_language_code", "source"),
    *("profile_image_url", "geo_type", "geo_coordinates_0", "geo_coordinates_1", "created_at", "time"),
)

# For each value, names from the surest to the least sure. Names between the same bars are equally sure, so a table
# with two of them is ambiguous. Case, spaces and punctuation do not count.
_USUAL = {
    "id": "id_str tweet_id_str | tweet_id status_id twitter_id | post_id | id",
    "text": "full_text tweet_full_text | text tweet_text tweet content tweet_content raw_content body message post_text"
    " | status post",
    "created_at": "timestamp_utc unix_timestamp | created_at tweet_created_at"
    " | tweet_time tweet_date publish_date published_at posted_at posted_time created created_time date_created"
    " | datetime timestamp | date | time",
    "lang": "lang tweet_lang iso_language_code | tweet_language language",
    "client": "source_name source_label tweet_client_name client | source tweet_source",
    "truncated": "truncated",
    "author_id": "from_user_id_str user_id_str | author_id from_user_id user_id",
    "author": "user_screen_name screen_name author_username user_username from_user author_handle user_handle"
    " | handle username | author | user",
    "author_name": "author_name user_display_name display_name from_user_realname author_fullname | user_name | name",
    "author_description": "author_description user_description from_user_description user_profile_description user_bio",
    "author_location": "author_location user_location user_reported_location",
    "followers": "user_followers_count user_followers author_followers from_user_followercount"
    " author_public_metrics_followers_count | followers_count follower_count followers",
    "friends": "user_friends_count user_friends user_following_count from_user_friendcount"
    " author_public_metrics_following_count | friends_count following_count friends following",
    "statuses": "user_statuses_count user_tweets user_tweet_count from_user_tweetcount"
    " author_public_metrics_tweet_count | statuses_count statuses updates",
    "favourites": "user_favourites_count user_favourites user_likes from_user_favourites_count",
    "listed": "user_listed_count user_list_count user_lists from_user_listed author_public_metrics_listed_count"
    " | listed_count listed",
    "likes": "like_count public_metrics_like_count favorite_count_like_count | favorite_count likes_count"
    " | likes favorites favourite_count",
    "retweets": "retweet_count public_metrics_retweet_count repost_count retweets_count | retweets",
    "replies": "reply_count public_metrics_reply_count replies_count | replies",
    "quotes": "quote_count public_metrics_quote_count | quotes",
    "retweet_of_id": "retweet_of_id retweeted_id referenced_tweets_retweeted_id retweeted_status_id"
    " retweet_status_id retweet_tweetid retweet_id",
    "retweet_of_author_id": "retweet_of_author_id retweeted_user_id retweet_user_id",
    "retweet_of_author": "retweet_of_author retweeted_user retweeted_username retweet_screen_name",
    "reply_to_id": "in_reply_to_status_id_str | reply_to_id in_reply_to_status_id in_reply_to_tweet_id to_tweetid"
    " reply_to_status_id referenced_tweets_replied_to_id",
    "reply_to_author_id": "in_reply_to_user_id_str | reply_to_author_id in_reply_to_user_id reply_to_user_id"
    " to_user_id",
    "reply_to_author": "reply_to_author in_reply_to_screen_name in_reply_to_username reply_to_screen_name to_user_name",
    "quote_of_id": "quoted_status_id_str | quote_of_id quoted_status_id quoted_id quoted_tweet_tweetid"
    " referenced_tweets_quoted_id",
    "quote_of_author_id": "quote_of_author_id quoted_user_id",
    "quote_of_author": "quote_of_author quoted_user quoted_username quoted_screen_name",
    "conversation_id": "conversation_id",
    "hashtags": "hashtags entities_hashtags",
    "cashtags": "cashtags symbols entities_cashtags",
    "mentions": "mentioned_names mentions_screen_name entities_mentions | mentions",
    "mention_ids": "mention_ids mentioned_ids mentions_user_id",
    "urls": "urls_expanded urls_expanded_url expanded_urls | urls entities_urls links",
    "media": "media_urls media_url attachments_media | media",
    "lat": "lat latitude geo_lat geo_coordinates_0",
    "lon": "lon lng long longitude geo_lng geo_coordinates_1",
    "place": "place_full_name geo_full_name | place_name | place",
    "platform": "platform",
    "visibility": "visibility",
    "edited_at": "edited_at",
    "first_id": "first_id initial_tweet_id",
    "local_id": "local_id",
    "promoted": "promoted | is_promoted",
    "author_created_at": "author_created_at | user_created_at | from_user_created_at | account_created_at"
    " | account_creation_date | user_created",
    "verified": "author_verified | user_verified | from_user_verified | verified | is_verified",
    "retweet_of_retweets": "retweet_of_retweets | retweet_retweet_count",
    "retweet_of_likes": "retweet_of_likes | retweet_favorite_count",
    "withheld": "withheld_in_countries | withheld_country_codes | withheld_scope | withheld",
    # The values below are not columns of a post, but help to fill them.
    "link": "status_url tweet_url twitter_url permalink tweet_link",
    "protected": "author_protected | user_protected | from_user_protected | protected | is_protected",
    "versions": "edit_history_tweet_ids",
    "zone": "timezone",
    "entities": "entities_str",
    "references": "referenced_tweets",
}


class Layout(NamedTuple):
    name: str
    # Columns that only this tool writes together.
    signs: str = ""
    # Where it departs from the usual names. An empty name means that no column holds the value.
    columns: Mapping[str, str] = {}
    # Whether text still has Twitter's HTML escapes.
    escaped: bool = True
    platform: str = "twitter"


TWEETLAKE = Layout("tweetlake", "platform collection author_id retweet_of_id mention_ids", escaped=False)
YTK = Layout("yourtwapperkeeper", "archivesource from_user", {"created_at": "time | created_at"})
TWARC_CSV = Layout(
    "twarc-csv",
    "author_username public_metrics_like_count",
    {"lon_lat": "geo_coordinates_coordinates", "inlined": "type"},
)
_TCAT = Layout(
    "dmi-tcat",
    "from_user_name from_user_realname",
    {"author": "from_user_name", "author_location": "location", "urls": "urls_expanded | urls"},
)
# Names of an export's columns that hardly any other table has. They tell an export of only some columns.
EXPORT_SIGNS = {
    *("local_id", "first_id", "mention_ids", "reply_to_author", "reply_to_author_id", "author_created_at"),
    *(name for name in DECODED.names if name.startswith(("retweet_of_", "quote_of_"))),
    *("visibility", "edited_at", "platform", "collection", "raw"),
}
OTHER = Layout("table")
_KNOWN = [
    TWEETLAKE,
    YTK,
    TWARC_CSV,
    # Its tables keep the escapes. Its exports decode them, and lack this column.
    _TCAT._replace(signs=f"{_TCAT.signs} retweet_id"),
    _TCAT._replace(escaped=False),
    Layout("tags", "id_str from_user status_url", {"lat_lon": "geo_coordinates"}),
    Layout(
        "sfm",
        "twitter_id twitter_url url1",
        {"lon_lat": "coordinates", "urls": "url1_expanded", "more_urls": "url2_expanded"},
    ),
    Layout(
        "sfm",
        "parsed_created_at tweet_type",
        {
            "lon_lat": "coordinates",
            "other_kind": "tweet_type",
            "other_id": "retweet_or_quote_id | reweet_or_quote_id",
            "other_author_id": "retweet_or_quote_user_id",
            "other_author": "retweet_or_quote_screen_name",
        },
    ),
    Layout("twitwi", "timestamp_utc user_screen_name", {"lon_lat": "coordinates"}, escaped=False),
    Layout(
        "twitwi-bluesky",
        "uri user_did user_handle",
        {
            "id": "uri",
            "text": "original_text | text",
            "author_id": "user_did",
            "lang": "user_langs",
            "reply_to_id": "to_post_uri",
            "reply_to_author_id": "to_user_did",
            "conversation_id": "to_root_post_uri",
            "quote_of_id": "quoted_uri",
            "quote_of_author_id": "quoted_user_did",
            "quote_of_author": "quoted_user_handle",
            "mentions": "mentioned_user_handles",
            "mention_ids": "mentioned_user_dids",
            "link": "",
        },
        escaped=False,
        platform="bluesky",
    ),
]


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def layout_of(names: set[str]) -> Layout:
    """Finds the known tool that writes these columns. `names` have been through `plain_name`."""
    return next((layout for layout in _KNOWN if names >= set(map(plain_name, layout.signs.split()))), OTHER)


def ranked_names(layout: Layout) -> dict[str, list[list[str]]]:
    if layout is TWEETLAKE:
        return {name: [[name]] for name in DECODED.names}
    return {
        value: [rank.split() for rank in names.split("|")] for value, names in (_USUAL | dict(layout.columns)).items()
    }
