"""Graphs of posts or from files: their edges, ranks, communities and layout."""
