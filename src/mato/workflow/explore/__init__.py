"""`mato pca` and `mato cluster`."""
