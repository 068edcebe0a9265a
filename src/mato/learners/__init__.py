"""The algorithms, a folder for each family: rows in, a record out."""
