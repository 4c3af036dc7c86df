"""Rules on opkit's own packages."""
