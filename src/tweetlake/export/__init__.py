"""Handing the selected posts, or their linked pages, out as a stream or a file."""
