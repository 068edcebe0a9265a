"""The models that `pca` and `cluster` make."""
