"""Reports on an ONNX model."""
