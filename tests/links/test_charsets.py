"""Decoding fetched pages."""

from tweetlake.links.charsets import as_declared


def test_a_page_is_read_in_its_own_character_set():
    assert as_declared("é".encode("latin-1"), "text/html; charset=ISO-8859-1") == "é"
    assert as_declared("é".encode(), "text/html; charset=ISO-8859-1") == "é"
    assert as_declared('<meta charset="shift_jis">台風'.encode("shift_jis"), "text/html").endswith("台風")
