"""Text, values and dtypes in C++, Python and Markdown. Users' text stays data in each."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from opkit.spec.attributes import plain_value
from opkit.spec.dtypes import DType


def one_line(text: str) -> str:
    """Without line breaks, or anything else that does not print."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def cpp_comment(text: str) -> str:
    """What may follow `//`. A last backslash, or its trigraph, would take the next line too."""
    return re.sub(r"(\s|\\|\?\?/)+$", "", one_line(text))


def cpp_string(text: str) -> str:
    def spelled(character: str) -> str:
        if character in '"\\?':
            return f"\\{character}"
        if character.isprintable():
            return character
        return "".join(f"\\{byte:03o}" for byte in character.encode())

    return f'"{"".join(map(spelled, text))}"'


def cpp_value(value: Any) -> str:
    """An attribute's value. A list is a braced list."""
    match value:
        case bool():
            return str(value).lower()
        case int() if value == DType.i64.limits[0]:
            return f"{value + 1} - 1"  # the literal would be too large before it is negated
        case float() if math.isnan(value):
            return "std::numeric_limits<float>::quiet_NaN()"
        case float() if math.isinf(value):
            return f"{'-' * (value < 0)}std::numeric_limits<float>::infinity()"
        case float():
            return f"{plain_value(value)!r}f"
        case str():
            return cpp_string(value)
        case tuple():
            return f"{{{', '.join(map(cpp_value, value))}}}"
    return str(value)


def ge_dtype(dtype: DType) -> str:
    """A dtype as a value, on the host."""
    return f"ge::DT_{dtype.vendor_name}"


def python_value(value: Any) -> str:
    match value:
        case float() if not math.isfinite(value):
            return f'float("{value}")'
        case str():
            return json.dumps(value, ensure_ascii=False) if value.isprintable() else ascii(value)
        case tuple():
            return f"({', '.join(map(python_value, value))}{',' * (len(value) == 1)})"
        case list():
            return f"[{', '.join(map(python_value, value))}]"
        case dict():
            pairs = (f"{python_value(key)}: {python_value(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
    return repr(value)


def markdown(text: str) -> str:
    """For a paragraph, or for a table's cell."""
    inline = r"[\\`*<>\[\]|&~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(rf"{inline}|^[-+#=]|(?<=\d)[.)](?= )", r"\\\g<0>", one_line(text))
