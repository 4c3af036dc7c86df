"""Cases that nobody wrote, found by running the host's tiling alone.

`forms` guesses how an operator's arguments hang together, and keeps the guesses that `infer`
accepts. `search` varies their sizes and tiles each. `choice` keeps a few that differ in what the
tiling decided. `fitting` is the search for Ascend C.
"""
