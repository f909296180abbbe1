"""A post's columns, and the fixed values of options."""
