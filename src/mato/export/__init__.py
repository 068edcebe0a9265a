"""A model as one ONNX graph, written once for each step and each record."""
