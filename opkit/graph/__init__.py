"""ONNX models on the operators: lowering, layout inference, fusion, running and comparing.

Its modules need the `onnx` extra.
"""
