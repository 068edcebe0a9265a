"""Moments, folds, curves, measures and calibration."""
