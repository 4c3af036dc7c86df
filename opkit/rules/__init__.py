"""Consistency rules, and the explanation of every rule that opkit reports under.

The checks in `package`, `cann` and `mindspore` run on that kind of operator, and those in `shared`
on all three.
"""
