"""A multilayer perceptron for tables: docs/methods/network.md has the plain version."""
