"""Index definitions, and building, merging and reading index files."""
