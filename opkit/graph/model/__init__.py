"""What ONNX says: the file, its inputs, and the types and values that a node gives."""
