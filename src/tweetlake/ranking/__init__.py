"""Topic words, impact and similar users, with the word lists and the prepared files that they use."""
