"""Learning from an event log: a log and a master become a problem for `train`."""
