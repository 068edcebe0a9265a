"""Linear models: least squares, Newton's method and plain descent."""
