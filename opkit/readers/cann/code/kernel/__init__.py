"""A kernel's entry, its keys, and what each key runs and fetches."""
