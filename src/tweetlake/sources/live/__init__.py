"""Sources that never end: Jetstream, Mastodon and standard input."""
