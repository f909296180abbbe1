"""Reading times and pauses."""

from tweetlake.text.times import pause_asked


def test_a_pause_is_a_number_or_a_time_and_is_bounded():
    asked = ("7", "86400", "Mon, 29 Oct 2012 12:00:00 GMT", "soon", "")
    assert [pause_asked(value, 60) for value in asked] == [7, 3600, 0, 60, 60]
