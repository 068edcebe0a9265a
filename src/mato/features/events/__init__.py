"""From an event log to one row of features for each entity, as of a cut-off."""
