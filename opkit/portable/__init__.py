"""Python source to a typed tree of the portable subset: what can be translated to C++.

Nothing here runs or imports the code that it reads.
"""
