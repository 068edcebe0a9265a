"""One solver a file: rows in, a record out."""
