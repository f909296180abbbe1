"""Bytes to batches of posts."""
