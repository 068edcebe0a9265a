"""Charts and pages. They draw summaries and never fit."""
