"""What a package implies for the fields of its `TBERegOp`, where [mindspore] does not say."""

from __future__ import annotations

from typing import Any

from opkit.readers.mindspore.methods import METHODS
from opkit.spec.attributes import Attribute, plain_value
from opkit.spec.operator import Port

PARAMETERS = METHODS["TBERegOp"]
_BOOLS = {"true": True, "false": False}


def implied_settings(name: str) -> dict[str, Any]:
    return {
        "fusion_type": "OPAQUE",
        "async_flag": False,
        "binfile_name": f"{name}.so",
        "compute_cost": 10,
        "kernel_name": name,
        "partial_flag": True,
    }


def implied_entry(thing: Port | Attribute, position: int) -> dict[str, Any]:
    """The arguments of its call of `input`, `output` or `attr`."""
    if isinstance(thing, Port):
        return {
            "index": position,
            "name": thing.name,
            "need_compile": False,
            "param_type": thing.presence.value,
            "shape": "all",
            **({"value_depend": "optional"} if thing.value_dependent else {}),
        }
    return {
        "name": thing.name,
        "param_type": "required" if thing.required else "optional",
        "value_type": f"list{thing.item_type.title()}" if thing.item_type else thing.type,
        "value": "all",
        **({} if thing.required else {"default_value": _text(plain_value(thing.default))}),
    }


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value)) if value else "[]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def parse_default(attribute: Attribute, text: str) -> Any:
    """The value that some text stands for. Raises ValueError if it is none of the right type."""

    def scalar(word: str) -> Any:
        match attribute.item_type or attribute.type:
            case "int":
                return int(word)
            case "float":
                return float(word)
            case "bool":
                return _BOOLS.get(word.strip().lower(), word)
        return word.strip(" '\"") if attribute.item_type else word

    if attribute.item_type is None:
        return attribute.convert(scalar(text))
    items = text.strip()
    items = items[1:-1].strip() if items[:1] + items[-1:] in ("[]", "()") else items
    return attribute.convert(map(scalar, items.removesuffix(",").split(",")) if items else ())
