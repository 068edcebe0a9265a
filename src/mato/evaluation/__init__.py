"""Scores with intervals, thresholds, leaks, drift, bias and variance."""
