"""From sources to a shared library: which files, the compiler, its complaints, and the cache."""
