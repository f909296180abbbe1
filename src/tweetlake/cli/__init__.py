"""The command line: parse arguments, call the library, render a table."""
