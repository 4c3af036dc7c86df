"""Reports of the commands that launch kernels: `test`, `run`, `compare` and `tile`."""
