"""Five workloads on opkit, and on the kernel interpreters that a user can install."""
