"""A page's text, in the character set that its server or its head declares."""

import re
from contextlib import suppress


def as_declared(content: bytes, content_type: str) -> str | None:
    declared = re.search(r"charset=[\"']?([\w-]+)", f"{content_type} {content[:2048].decode('latin-1')}")
    # Many servers say Latin-1 of pages that are UTF-8.
    for encoding in ("utf-8", declared[1]) if declared else ():
        with suppress(LookupError, UnicodeError):
            return content.decode(encoding)
    return None
