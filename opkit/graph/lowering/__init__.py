"""From nodes to the steps of a program."""
