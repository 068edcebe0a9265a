"""`mato diagnose`: bias, variance and learning curves."""
