"""Using a model of an event log: read the log and the master, make the features, and score."""
