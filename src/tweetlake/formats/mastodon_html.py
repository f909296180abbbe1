"""The text and links in the HTML of statuses and profiles."""

from html import escape, unescape
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.values import lists_of
from tweetlake.runtime.arrays import text_buffers, to_mask, with_mapped

_NAMES = "(?:p|br|a|span|ul|ol|li|strong|em|b|i|u|del|code|pre|blockquote)"
# No value ends in `=`, so ` href="` can only start an attribute.
_ATTRIBUTE = ' [a-z-]+="(?:=*(?:[^"<>&=]|&amp;))*"'
# HTML that can be cut at its brackets. Nearly all that servers write is.
_PLAIN = f"^(?:[^<]|<{_NAMES}(?:{_ATTRIBUTE})*>|</{_NAMES}>|<br ?/>)*$"
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def texts_and_links(html: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each one's text, and the links in it other than hashtags and mentions."""
    html = html.fill_null("")
    html = with_mapped(html, ~to_mask(pc.match_substring_regex(html, _PLAIN)), _as_plain)
    # Each part is a tag and the text after it. The first has an empty tag.
    parts = pc.split_pattern(pc.binary_join_element_wise(">", html, ""), "<")
    halves = pc.split_pattern(parts.values, ">", max_splits=1)
    tags, texts = pc.list_element(halves, 0), _unescaped(pc.list_element(halves, 1))
    is_break = pc.or_(pc.starts_with(tags, "br"), pc.starts_with(tags, "li"))
    breaks = pc.if_else(pc.equal(tags, "/p"), "\n\n", pc.if_else(is_break, "\n", ""))
    texts = pc.binary_join_element_wise(breaks, texts, "")
    whole = pc.binary_join(pa.ListArray.from_arrays(parts.offsets, texts), "")
    return pc.utf8_trim(whole, _SPACES), _links(tags, texts, parts)


def text_of(html: str) -> str:
    return str(texts_and_links(pa.array([html]))[0][0])


def _links(tags: pa.Array, texts: pa.Array, parts: pa.Array) -> pa.Array:
    rows, is_end = pc.list_parent_indices(parts).to_numpy(), to_mask(pc.equal(tags, "/a"))
    places = np.flatnonzero(is_end | to_mask(pc.starts_with(tags, "a ")))
    around = pc.split_pattern(tags.take(places), ' href="')
    last = around.values.take(around.offsets.to_numpy()[1:] - 1)
    targets = pc.list_element(pc.split_pattern(last, '"', max_splits=1), 0)
    counts = is_end[places] | to_mask(pc.and_(pc.greater(pc.list_value_length(around), 1), pc.not_equal(targets, "")))
    places, targets = places[counts], targets.filter(counts)
    starts, ends = places[:-1], places[1:]
    bounds, content = text_buffers(texts)
    is_worded = bounds[starts] < bounds[ends]
    is_link = ~is_end[starts] & is_end[ends] & (rows[starts] == rows[ends])
    is_link[is_worded] &= ~np.isin(content[bounds[starts[is_worded]]], list(b"#@"))
    return lists_of(len(parts), (rows[starts[is_link]], _unescaped(targets.take(np.flatnonzero(is_link)))))


def _unescaped(texts: pa.Array) -> pa.Array:
    return with_mapped(texts, to_mask(pc.match_substring(texts, "&")), unescape)


def _as_plain(html: str) -> str:
    parser = _Plain()
    # HTMLParser gives up on a malformed marked section, and no status has a real one.
    parser.feed(html.replace("<![", "&lt;!["))
    parser.close()
    return "".join(parser.written)


class _Plain(HTMLParser):
    """Writes any HTML again, with only the tags that matter."""

    def __init__(self) -> None:
        super().__init__()
        self.written: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("br", "li", "a"):
            self.written.append(f'<{tag} href="{escape(dict(attrs).get("href") or "")}">')

    def handle_endtag(self, tag: str) -> None:
        if tag in ("p", "a"):
            self.written.append(f"</{tag}>")

    def handle_data(self, data: str) -> None:
        self.written.append(escape(data))
