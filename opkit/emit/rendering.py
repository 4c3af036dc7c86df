"""The exporters' templates, and how an exporter refuses a package."""

from __future__ import annotations

from functools import cache
from typing import Any, NoReturn

from jinja2 import Environment, PackageLoader, StrictUndefined

from opkit.emit import literals
from opkit.spec.errors import fault
from opkit.spec.findings import Location


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("opkit.emit"),
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "comment": literals.cpp_comment,
        "markdown": literals.markdown,
        "python": literals.python_value,
    }
    return environment


def render(template: str, /, **names: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(names)


def refuse(location: Location, message: str, advice: str = "") -> NoReturn:
    raise fault("not-exportable", location, message, advice)
