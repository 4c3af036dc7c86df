"""The calls of Ascend C's high-level library. Each counts as one instruction."""
