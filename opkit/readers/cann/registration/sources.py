"""The text that an OpDef is read from."""

from __future__ import annotations

import os
import re
from pathlib import Path

from opkit.readers.cann.syntax import blank_comments
from opkit.readers.cann.tree import Tree


def sources_of(tree: Tree, file: Path) -> dict[Path, str]:
    text = blank_comments(tree.text(file))
    texts = {}
    for name in re.findall(r'#\s*include\s*"(.*)"', text):
        path = Path(os.path.normpath(file.parent / name))
        if tree.is_file(path):
            texts[path] = blank_comments(tree.text(path))
    texts[file] = text
    return texts
