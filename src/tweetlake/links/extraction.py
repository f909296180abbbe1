"""Extracting a page's text and metadata. This runs in a worker, which is stopped if a page takes too long."""

import re
from contextlib import suppress
from datetime import date
from typing import Any
from urllib.parse import urljoin

import htmldate
import trafilatura
from lxml.html import HtmlElement

from tweetlake.enrich.languages import UNDETERMINED, detected
from tweetlake.links.charsets import as_declared
from tweetlake.text.languages import language_of

_META = {
    "published": ("article:published_time", "datePublished"),
    "modified": ("article:modified_time", "dateModified"),
}


def extract(content: bytes, content_type: str, url: str) -> dict[str, Any]:
    """Extracts a page's values for the columns of the table of pages."""
    if (tree := trafilatura.load_html(as_declared(content, content_type) or content)) is None:
        return {"problem": "it is not an HTML page"}
    found = _dates(tree, url) | {"links": _outgoing(tree, url)}
    language, about = language_of(tree.get("lang", "")), trafilatura.extract_metadata(tree, url, extensive=False)
    text = trafilatura.extract(tree, url, include_comments=False) or ""
    if not language.isalpha():
        language = detected(text[:500])
    named = {"title": about.title, "author": about.author, "site": about.sitename}
    return found | named | {"text": text, "language": None if language == UNDETERMINED else language}


def _dates(tree: HtmlElement, url: str) -> dict[str, Any]:
    """Finds a page's dates. A date of last change is never given as that of publication."""
    found: dict[str, Any] = {}
    scripts = " ".join(tree.xpath("//script[@type='application/ld+json']/text()"))
    for kind, (meta, linked) in _META.items():
        stated = [(meta, value) for value in tree.xpath("//meta[@property=$name or @name=$name]/@content", name=meta)]
        stated += [(linked, value) for value in re.findall(rf'"{linked}"\s*:\s*"([^"]*)', scripts)]
        for source, value in reversed(stated):
            with suppress(ValueError):
                if (day := date.fromisoformat(value.strip()[:10])).year >= 1990:
                    found |= {f"{kind}_at": day, f"{kind}_from": source}
    if "published_at" not in found:
        # The wider search would take any year in the page, such as a copyright's.
        guess = htmldate.find_date(tree, extensive_search=False, original_date=True, url=url)
        if guess and date.fromisoformat(guess) != found.get("modified_at"):
            found |= {"published_at": date.fromisoformat(guess), "published_from": "htmldate"}
    return found


def _outgoing(tree: HtmlElement, url: str) -> list[str]:
    links = []
    for written in tree.xpath("//a/@href"):
        with suppress(ValueError):
            links.append(urljoin(url, written.strip()).partition("#")[0])
    return [link for link in dict.fromkeys(links) if link.startswith(("http://", "https://")) and link != url]
