"""The tables of parameters and of products in an operator's README, in HTML or Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann.registration.model import Product, Readme, ReadmeRow
from opkit.readers.cann.syntax import Lines, blank
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.findings import Location

_TABLE = re.compile(r"<table|^[ \t]*\|.*(?:\n[ \t]*\|.*)+", re.MULTILINE)
_CELL = re.compile(r"<t[dh]\b([^<>]*)>")
_ROWSPAN = re.compile(r"rowspan\W*(\d{1,3})")
_MARKUP = re.compile(r"<[^<>]*>|&nbsp;|[`*]")

_NAME_HEADS = re.compile(r"参数名?称?|名称|(parameter ?)?name|parameter", re.IGNORECASE)
_DTYPE_HEADS = re.compile(r"数据类型|data ?type|dtype", re.IGNORECASE)
_ROLES = {"attribute": "属性|attr", "input": "输入|input", "output": "输出|output"}
_ROLE_HEADS = re.compile(r"(算子)?输入.*|类别|input.*", re.IGNORECASE)
_MARKS = dict.fromkeys(("√", "✓", "✔", "支持", "是", "yes"), True) | dict.fromkeys(
    ("×", "x", "✗", "✘", "不支持", "否", "no"), False
)
_PRODUCTS = {  # the first that fits
    r"950|910_95": ("ascend950", "ascend910_95"),
    r"Atlas A3": ("ascend910_93",),
    r"200I/500": ("ascend310b",),
    r"Atlas (800I )?A2": ("ascend910b",),
    r"Atlas ?(推理系列|inference)": ("ascend310p",),
    r"Atlas ?(训练系列|training)": ("ascend910",),
    r"Kirin ?X90": ("kirinx90",),
    r"Kirin ?9030": ("kirin9030",),
}


class _Row(NamedTuple):
    offset: int
    cells: list[str]


def read_readme(file: Path, text: str) -> Readme:
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: blank(comment[0]), text)
    lines, tables, products = Lines(text), [], []
    for table in _tables(text):
        located = [(Location(file, lines.at(offset)), cells) for offset, cells in table]
        products += [found for row in located if (found := _product(*row))]
        if parameters := tuple(_parameters(located)):
            tables.append(parameters)
    return Readme(tuple(tables), tuple(products))


def _tables(text: str) -> Iterator[list[_Row]]:
    at = 0
    while table := _TABLE.search(text, at):
        at = table.end()
        if table[0] == "<table":
            at = text.find("</table", at) % (len(text) + 1)
            yield list(_html_rows(text, table.start(), at))
        else:
            yield [
                _Row(table.start() + line.start(), _markdown_cells(line[0]))
                for line in re.finditer(r".+", table[0])
            ]


def _markdown_cells(line: str) -> list[str]:
    return [_plain(cell) for cell in re.split(r"(?<!\\)\|", line.strip().removesuffix("|"))[1:]]


def _html_rows(text: str, start: int, end: int) -> Iterator[_Row]:
    spanning: dict[int, tuple[int, str]] = {}
    """By column: the last row that a cell reaches down to, and its text."""
    for number, row in enumerate(
        re.compile(r"<tr\b(?:[^<]+|<(?!tr\b))*").finditer(text, start, end)
    ):
        parts, cells = _CELL.split(row[0]), list[str]()
        for attributes, content in zip(parts[1::2], parts[2::2], strict=True):
            while spanning.get(len(cells), (-1, ""))[0] >= number:
                cells.append(spanning[len(cells)][1])
            cells.append(_plain(content))
            if span := _ROWSPAN.search(attributes):
                spanning[len(cells) - 1] = number + int(span[1]) - 1, cells[-1]
        yield _Row(row.start() + len(parts[0]), cells)


def _plain(cell: str) -> str:
    return _MARKUP.sub(" ", cell).replace("\\_", "_").strip()


def _product(location: Location, cells: list[str]) -> Product | None:
    if len(cells) == 2 and (supported := _MARKS.get(cells[1].lower())) is not None:
        for pattern, socs in _PRODUCTS.items():
            if re.search(pattern, cells[0], re.IGNORECASE):
                return Product(socs, supported, location)
    return None


def _parameters(rows: list[tuple[Location, list[str]]]) -> Iterator[ReadmeRow]:
    heads: list[int] = []
    width = 0
    for location, cells in rows:
        if not heads:
            found = [
                next((n for n, cell in enumerate(cells) if head.fullmatch(cell)), None)
                for head in (_NAME_HEADS, _ROLE_HEADS, _DTYPE_HEADS)
            ]
            if None not in found:
                heads, width = [n for n in found if n is not None], len(cells)
        elif len(cells) > max(heads[:2]):
            roles = [r for r, words in _ROLES.items() if re.search(words, cells[heads[1]].lower())]
            dtypes = _dtypes(cells[heads[2]]) if len(cells) == width else None
            names = re.split("[(（]", cells[heads[0]])[0]
            for name in re.findall(r"[A-Za-z_]\w*", names, re.ASCII) if roles else ():
                yield ReadmeRow(
                    name, location, tuple(roles[:1] if "attribute" in roles else roles), dtypes
                )


def _dtypes(cell: str) -> frozenset[DType] | None:
    dtypes = [DTYPES.get(word) for word in re.findall(r"[^\s、,，/;；。]+", cell)]
    return frozenset(filter(None, dtypes)) if dtypes and all(dtypes) else None
