"""Cases that nobody wrote, found by running the host's tiling alone.

`forms` guesses how an operator's arguments hang together. `search` keeps the guesses that `infer`
accepts, varies their sizes and tiles each; `cann_search` does so for Ascend C. `choice` keeps a few
that differ in what the tiling decided, and `cache` keeps those from one run to the next.
"""
