"""Repositories of several small CANN operators."""

from pathlib import Path

from tests.cann_operator import FILES, FOLDER
from tests.editing import edit, write


def add_operator(root: Path, folder: str = FOLDER) -> Path:
    """Write the sample operator under the name of its folder, and the repository around it."""
    name = folder.rpartition("/")[2]
    type_ = name.title().replace("_", "")
    for path, text in FILES.items():
        if path.startswith(FOLDER):
            path = folder + path.removeprefix(FOLDER).replace("soft_cap", name)
            text = text.replace("soft_cap", name).replace("SoftCap", type_)
        write(root, {path: text})
    return root / folder


def tiling_of(operator: Path) -> Path:
    return operator / "op_host" / f"{operator.name}_tiling.cpp"


def add_print(operator: Path, comment: str = "") -> int:
    """Plant a `debug-print` warning, and give its line."""
    call = "    context->SetBlockDim(1);"
    return edit(tiling_of(operator), call, f'    printf("here");{comment}\n{call}')


def misread_attribute(operator: Path) -> int:
    """Plant an `attr-read-type` error, and give its line."""
    return edit(tiling_of(operator), "GetAttrPointer<float>", "GetAttrPointer<bool>")


def rules_of(done) -> list[tuple[str, str]]:
    return [(finding["op"], finding["rule"]) for finding in done.json["findings"]]
