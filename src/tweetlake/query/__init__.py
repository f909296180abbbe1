"""From query text to the rows that it selects."""
