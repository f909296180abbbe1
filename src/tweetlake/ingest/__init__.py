"""Bringing posts in, with `load`, `sync` and `follow`, and taking a load back."""
