"""Words and entities in plain text."""
