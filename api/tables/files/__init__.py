"""From a file's bytes to its cells, and which of those are the table."""
