"""The tables of parameters and of products in an operator's README, in HTML or Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from opkit.readers.cann.registration.model import Product, Readme, ReadmeRow
from opkit.readers.cann.syntax import Lines, blank
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.findings import Location

_TABLE = re.compile(r"<table|^[ \t]*\|.*(?:\n[ \t]*\|.*)+", re.MULTILINE)
_ROW = re.compile(r"<tr\b(?:[^<]+|<(?!tr\b))*")
_CELL = re.compile(r"<t[dh]\b([^<>]*)>")
_ROWSPAN = re.compile(r"rowspan\W*(\d{1,3})")
_MARKUP = re.compile(r"<[^<>]*>|&nbsp;|[`*]")

_HEADS = [  # of the columns with the name, the role and the dtypes
    re.compile(words, re.IGNORECASE)
    for words in (
        r"参数名?称?|名称|(parameter ?)?name|parameter",
        r"(算子)?输入.*|类别|input.*",
        r"数据类型|data ?type|dtype",
    )
]
_ROLES = {"attribute": "属性|attr", "input": "输入|input", "output": "输出|output"}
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
        parameters = tuple(_parameters(located))
        # A table with an executor describes the C API, whose parameters are its own.
        if parameters and all(row.name != "executor" for row in parameters):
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
    spanning: dict[int, tuple[int, str]] = {}  # by column: the last row it reaches, and its text
    for number, row in enumerate(_ROW.finditer(text, start, end)):
        parts, cells = _CELL.split(row[0]), list[str]()
        for attributes, content in zip(parts[1::2], parts[2::2], strict=True):
            while spanning.get(len(cells), (-1, ""))[0] >= number:
                cells.append(spanning[len(cells)][1])
            cells.append(_plain(content))
            if span := _ROWSPAN.search(attributes):
                spanning[len(cells) - 1] = number + int(span[1]) - 1, cells[-1]
        yield _Row(row.start() + len(parts[0]), cells)


def _plain(cell: str) -> str:
    """Without markup, and with ASCII for full-width punctuation."""
    return normalize("NFKC", _MARKUP.sub(" ", cell)).replace("\\_", "_").strip()


def _product(location: Location, cells: list[str]) -> Product | None:
    if len(cells) == 2 and (supported := _MARKS.get(cells[1].lower())) is not None:
        for pattern, socs in _PRODUCTS.items():
            if re.search(pattern, cells[0], re.IGNORECASE):
                return Product(socs, supported, location)
    return None


def _parameters(rows: list[tuple[Location, list[str]]]) -> Iterator[ReadmeRow]:
    remaining = iter(rows)
    for _, heads in remaining:
        columns = [[n for n, cell in enumerate(heads) if head.fullmatch(cell)] for head in _HEADS]
        if not all(columns):
            continue
        name, role, dtype = (found[0] for found in columns)
        for location, cells in remaining:
            if len(cells) > max(name, role) and (roles := _roles(cells[role])):
                dtypes = _dtypes(cells[dtype]) if len(cells) == len(heads) else None
                for word in map(str.strip, re.split("[,、/]", cells[name].partition("(")[0])):
                    if word.isascii() and word.isidentifier():
                        yield ReadmeRow(word, location, roles, dtypes)


def _roles(cell: str) -> tuple[str, ...]:
    roles = tuple(role for role, words in _ROLES.items() if re.search(words, cell.lower()))
    return ("attribute",) if "attribute" in roles else roles


def _dtypes(cell: str) -> frozenset[DType] | None:
    """None if the cell is prose. A misspelt dtype is left out, and so shows as missing."""
    words = re.findall(r"[^\s、,/;。]+", re.sub(r"\([^()]*\)", " ", cell))
    if not all(word.isascii() and (DTYPES.get(word) or word == word.upper()) for word in words):
        return None
    return frozenset(filter(None, map(DTYPES.get, words))) or None
