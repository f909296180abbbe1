"""Everything that writes to a lake: load, undo and compact."""
