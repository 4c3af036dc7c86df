"""ONNX models on the operators. It needs the `onnx` extra.

`model` reads the file, `lowering` makes a `program` of it, `passes` improve that, and `running`
launches and compares it. `planning` joins the first three.
"""
