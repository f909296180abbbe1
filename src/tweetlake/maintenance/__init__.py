"""Looking after a lake: `compact`, `check`, `backup`, `restore`, `describe` and `rename`."""
