"""The scikit-learn estimators: each validates, calls a learner and keeps its record."""
