"""The lake on disk: the Delta log, manifests, segments and side tables."""
