"""Loading an operator, and taking a call through tiling and dispatch to a launch."""
