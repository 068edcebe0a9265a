"""The models that `train` can try."""
