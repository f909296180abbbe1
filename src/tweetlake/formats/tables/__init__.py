"""Tables of posts: which column is what, and the kinds of file that hold tables."""
