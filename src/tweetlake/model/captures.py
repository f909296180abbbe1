"""How the captures of one post are ordered."""

# The greatest capture stands for its post, and the first among equals. `edited_at` and `event_at` are 0 where unknown.
RANK = ("edited_at", "fullness", "engagement", "event_at")
