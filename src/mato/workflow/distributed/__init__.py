"""What is particular to Dask. Dask itself is imported only once a cluster is asked for.

The input is cut into `pieces`. A random sample of them (`sampling`) settles how columns are read.
Each piece is then parsed into a part (`parts`), and the parts are counted (`counts`). `dataset`
and `training_fold` answer `train` from those counts, that sample and the encoded `rows`.
"""
