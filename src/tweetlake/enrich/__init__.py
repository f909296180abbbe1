"""What can be worked out about posts: clean text, names, language, places, spam, themes and classes."""
