"""Learned matchers as ONNX graphs with NumPy between them. Only `graphs` needs torch."""
