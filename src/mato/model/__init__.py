"""A trained model: its head, its reasons and its archive."""
