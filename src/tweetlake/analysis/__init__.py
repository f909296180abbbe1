"""Questions about a selection, each answered as an Arrow table."""
