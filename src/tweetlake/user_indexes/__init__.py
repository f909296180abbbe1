"""Indexes that a user defines: reading a definition, adding, dropping and scanning."""
