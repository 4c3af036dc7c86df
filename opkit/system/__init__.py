"""What opkit needs of the machine: its own folders, whole files and processes."""
