"""Errors, notices, matrices, row blocks, the thread pool and the Numba decorators."""
