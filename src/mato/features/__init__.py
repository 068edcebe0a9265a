"""Recipes: fitted preprocessing, as plain data."""
