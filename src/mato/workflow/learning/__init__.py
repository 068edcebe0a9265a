"""Pictures of how a classifier learns: its decision boundary, and its loss in each epoch."""
