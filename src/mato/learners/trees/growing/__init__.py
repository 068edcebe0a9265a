"""The grower that trees and forests share.

`ranks` turns values into ranks, once. `grower` splits node after node: `impurity` measures a
node, and `search` draws features, turns their ranks into `keys`, and finds the best cut with
a `histogram` or, where its bins would be mostly empty, a `sweep`. `packing` makes the record.
"""
