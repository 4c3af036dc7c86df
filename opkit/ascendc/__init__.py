"""Unmodified Ascend C operators, compiled with an ordinary C++ compiler onto the device model."""
