"""Python source to a typed tree of the portable subset: what can be translated to C++.

`modules` resolves names and `types` reads annotations. `checker` goes through statements, and has
`inference` type their expressions. `constants` then follows dtypes and key axes through that tree.
Nothing here runs or imports the code that it reads.
"""
