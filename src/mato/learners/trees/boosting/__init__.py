"""Histogram gradient boosting.

`fitting` is the way in. `binning` turns the values into bytes, once. In each round, `loss` gives
every row a gradient and a Hessian, and `grower` grows a tree on them: `histogram` sums them by
bin, `splitting` finds the best cut in those sums, `partition` deals the rows out to the children,
and `leaves` gives the nodes their values. `tasks` shares each of those steps among threads, and
`rounds` is the loop over them. `plan` and `rows` prepare the arrays that `state` describes.
"""
