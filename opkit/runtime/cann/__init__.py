"""A CANN operator as an `Operator`: its host code gives shapes and tiling, and its kernel runs."""
