"""`mato train`. Start with `command.py`, which calls the other files in order."""
