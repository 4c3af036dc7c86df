"""Values as TOML spells them."""

import json
from enum import Enum
from typing import Any


def as_toml(value: Any) -> str:
    match value:
        case str() | Enum():
            return json.dumps(str(value), ensure_ascii=False).replace("\x7f", "\\u007f")
        case list() | tuple():
            return f"[{', '.join(map(as_toml, value))}]"
        case dict():
            return f"{{ {', '.join(f'{key} = {as_toml(item)}' for key, item in value.items())} }}"
    return str(value).lower()
