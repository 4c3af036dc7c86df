"""The portable subset to C++17. What belongs to Ascend C comes in through a `unit.Library`."""
