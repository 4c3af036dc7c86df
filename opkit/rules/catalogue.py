"""Every rule, by name. A check needs only its own kind's, so it does not import this."""

from importlib import import_module

from opkit.rules.registry import DECLARED, load

import_module("opkit.rules.duplicates")
for _folder in ("shared", "package", "cann", "mindspore", "explanations"):
    load(_folder)

RULES = dict(sorted(DECLARED.items()))
