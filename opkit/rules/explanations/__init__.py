"""The texts of the rules that readers, exports and launches report."""
