"""From JSON records to columns, for the fields that a shape lists."""
