"""Unmodified Ascend C operators, compiled with an ordinary C++ compiler onto the device model.

`include` has the headers that stand in for the vendor's. `compiling` makes a library of some
sources, and `host` and `kernel` each run one half of an operator, in a `child` process.
"""
