"""Writing any table as text, a file or a chart."""
