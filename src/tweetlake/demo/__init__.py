"""Made-up posts for the demo, the tests and the benchmarks."""
