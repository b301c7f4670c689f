"""One reader per file format. Each ends as a Graph."""
