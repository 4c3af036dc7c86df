import re

import numpy as np

import opkit
from opkit.readers.discovery import library
from opkit.spec.operator import Presence
from tests.conftest import ROOT


def shown(default):
    return str(np.float32(default)) if isinstance(default, float) else repr(default)


def call_of(name):
    spec = opkit.load(name).operator.spec
    inputs = [f"{p.name}=None" if p.presence is Presence.OPTIONAL else p.name for p in spec.inputs]
    attributes = [
        each.name if each.required else f"{each.name}={shown(each.default)}"
        for each in spec.attributes
    ]
    return f"{name}({', '.join(inputs + attributes)})"


def test_the_page_lists_exactly_the_library_s_calls():
    page = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+\(.*?\))` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(map(call_of, library()))
