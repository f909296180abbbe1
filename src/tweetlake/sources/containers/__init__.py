"""Files that hold other files: tar, zip and WARC."""
