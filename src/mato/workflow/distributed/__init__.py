"""Fitting on a Dask cluster. Dask itself is imported only once a cluster is asked for.

The learners see their data through `Rows.reduce`, so `rows.ClusterRows` runs them unchanged.
What is judged rather than summed (kinds, leaks, quantiles) is judged by the in-memory code, on
a bounded sample that one worker holds: the `pilot`.
"""
