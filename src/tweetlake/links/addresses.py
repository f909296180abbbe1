"""What can be told from an address alone."""

import ipaddress
import re
from urllib.parse import parse_qs, quote, urlsplit, urlunsplit

_TRACKING = re.compile(
    r"(?i)(utm_\w*|fbclid|gclid|dclid|msclkid|igshid|mc_[ce]id|_hs(enc|mi)|ref_(src|url)|cmpid|ncid|ocid|smid|smtyp|"
    r"xtor|wt\.\w+|ns_\w+|at_(medium|campaign|custom\d)|mkt_tok|mbid|twclid|yptr|soc_(src|trk))(=|$)"
)
# Pages that stand before a flagged link, with the parameter that holds it.
_WARNINGS = {
    "/safety/unsafe_link_warning": (("twitter.com", "x.com"), "unsafe_link"),
    "/a/warning": (("bitly.com",), "url"),
}
_HOME = re.compile(r"(?i)/?((index|default|home)(\.\w+)?|(de|en|es|fr|it|ja|nl|pt|ru|uk|us|zh)(-[a-z]{2})?)?/?")
_SHORT_CODE = re.compile(r"/\w*/?")
_LOCAL_ENDINGS = (".local", ".localhost", ".internal", ".lan", ".home.arpa")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def with_scheme(url: str) -> str:
    """Adds a scheme to an address without one, since people post `example.com/page`."""
    return url.strip() if re.match(r"\s*[A-Za-z][A-Za-z0-9+-]*:(?!\d)", url) else f"http://{url.strip()}"


def from_bytes(address: bytes) -> str:
    """Decodes an address from a header or page. Bytes that are not UTF-8 go back to the server as they came."""
    try:
        return address.decode().strip()
    except UnicodeDecodeError:
        return quote(address.strip(), safe="".join(map(chr, range(33, 127))))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


def looks_private(url: str) -> bool:
    """Whether an address holds a password, or names a host that only a private network knows."""
    host = domain_of(url := with_scheme(url)) or ""
    if host and urlsplit(url).password is not None:
        return True
    try:
        return not is_public(host)
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_ENDINGS)


def domain_of(url: str) -> str | None:
    try:
        return (urlsplit(url).hostname or "").removeprefix("www.").rstrip(".") or None
    except ValueError:
        return None


def behind_warning(url: str) -> str | None:
    address = urlsplit(url)
    hosts, parameter = _WARNINGS.get(address.path, ((), ""))
    return parse_qs(address.query).get(parameter, [None])[0] if domain_of(url) in hosts else None


def lost_page(chain: list[str]) -> str | None:
    """If the chain ends on a home page, the deep link that led there. A short link to a home page has lost nothing."""
    *earlier, last = map(urlsplit, chain)
    if not _HOME.fullmatch(last.path) or urlsplit(without_tracking(chain[-1])).query:
        return None
    for url, address in reversed(list(zip(chain, earlier, strict=False))):
        is_same_site = (domain_of(url), address.port) == (domain_of(chain[-1]), last.port)
        if not _HOME.fullmatch(address.path) and (is_same_site or not _SHORT_CODE.fullmatch(address.path)):
            return url
    return None


def without_tracking(url: str) -> str:
    address = urlsplit(url)
    return urlunsplit(
        address._replace(
            query="&".join(pair for pair in address.query.split("&") if not _TRACKING.match(pair)), fragment=""
        )
    )
