"""The links in posts: where they led, whether they were archived, what their pages say, and the report."""
