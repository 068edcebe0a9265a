"""`mato evaluate`: how a model did on new labelled rows."""
