"""Who may ask: this machine under its own name, or whoever has the token."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from functools import lru_cache


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


@lru_cache(maxsize=64)
def names_loopback(host_header: str) -> bool:
    """A page elsewhere can point its own name at 127.0.0.1, but cannot change the Host header that it then sends."""
    host = host_header[1:].partition("]")[0] if host_header.startswith("[") else host_header.partition(":")[0]
    return is_loopback(host)


def has_token(authorization: str, token: str) -> bool:
    """As a bearer token, or as the password of any user, which a browser can ask for."""
    scheme, _, credentials = authorization.partition(" ")
    given = credentials.strip().encode()
    if scheme.lower() == "basic":
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return False
    return scheme.lower() in ("basic", "bearer") and hmac.compare_digest(given, token.encode())
