"""Where work runs: worker processes, threads, Spark and compiled loops, with helpers for arrays and streams."""
