"""Reading, column kinds and writing: the only place that opens data files."""
