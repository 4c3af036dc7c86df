"""What the kernel headers declare, as the compiler's preprocessor leaves them."""

import os
import re
import shlex
import subprocess
from functools import cache
from pathlib import Path

from opkit.ascendc.compiling.compiler import INCLUDE
from opkit.ascendc.kernel.toolkit import toolkit
from opkit.spec.socs import SOCS, CoreKind

_MARKER = re.compile(r'^# \d+ "(.*)".*\n', re.MULTILINE)
_TOKEN = re.compile(
    r"namespace (?P<space>[\w:]+) \{|(?<!enum )\bclass (?P<record>\w+)(?= [{:])|[(){}]|\"[^\"]*\""
    r"|(?<=[\w>*&] )(?P<function>[A-Z]\w*[a-z]\w*|asc_\w+)\("
)


@cache
def declared(soc):
    """By header, the functions and classes that it gives to kernels."""
    kit = toolkit(SOCS.parse(soc), CoreKind.VECTOR)
    command = [*shlex.split(os.environ.get("CXX", "g++")), "-std=c++17", *kit.flags, f"-I{INCLUDE}"]
    done = subprocess.run([*command, "-E", "-xc++", kit.prelude], capture_output=True, check=True)
    _, *pieces = _MARKER.split(done.stdout.decode())
    texts = {}
    for name, text in zip(pieces[::2], pieces[1::2], strict=True):
        if Path(name).is_relative_to(INCLUDE):
            texts[Path(name)] = texts.get(Path(name), "") + text
    return {header: list(dict.fromkeys(_names(text))) for header, text in texts.items()}


def _names(text):
    scopes, depth = [], 0
    for token in _TOKEN.finditer(text):
        is_public = not depth and all(scopes) and "opkit" not in str(scopes)
        if (name := token["function"] or token["record"]) and is_public and name != "Put":
            yield "::".join([*scopes, name]).removeprefix("AscendC::")
        depth += token[0].count("(") - token[0].count(")")
        if token[0].endswith("{"):
            scopes.append(token["space"])
        elif token[0] == "}":
            scopes.pop()
