"""The scikit-learn shells: each validates, calls a learner and keeps its record."""
