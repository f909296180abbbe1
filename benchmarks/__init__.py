"""Each figure beside its peer, measured in one run. See docs/performance.md."""
