"""The forms that a fitted algorithm takes: score, explain, check."""
