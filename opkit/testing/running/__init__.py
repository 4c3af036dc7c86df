"""Running cases, judging them, and shrinking or debugging those that fail."""
