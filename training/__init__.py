"""Training and measuring the built-in tagger. None of this is installed."""
