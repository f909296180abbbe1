"""Tables to text, files and charts."""
