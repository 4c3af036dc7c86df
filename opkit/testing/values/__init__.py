"""What goes into a case and what should come out: drawn, computed by a golden, or saved."""
