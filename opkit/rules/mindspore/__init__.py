"""Rules on MindSpore's op-info files."""
