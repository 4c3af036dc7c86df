"""What host code reads from its context, and the keys and structs that it writes."""
