"""Benchmarks that measure tweetlake and its peers in one run. See docs/performance.md."""
