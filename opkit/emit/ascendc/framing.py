"""What goes around exported code: include guards, includes, namespaces and `try`."""

from __future__ import annotations

from collections.abc import Iterable

from opkit.emit.cpp import text
from opkit.emit.cpp.text import Block, Line, Node


def header(name: str, about: str, includes: Iterable[str], namespace: str, body: str) -> str:
    guard = f"{name.upper().replace('.', '_')}_"
    opening = f"#ifndef {guard}\n#define {guard}"
    inner = source(includes, namespace, body).rstrip()
    return text.paragraphs(_said(about), opening, inner, f"#endif // {guard}\n")


def source(includes: Iterable[str], namespace: str, body: str, about: str = "") -> str:
    groups = ([each for each in includes if each[0] == start] for start in '<"')
    lines = ("\n".join(f"#include {each}" for each in group) for group in groups)
    return text.paragraphs(_said(about), *lines, within(namespace, body)) + "\n"


def within(namespace: str, body: str) -> str:
    if not namespace:
        return body
    return text.paragraphs(f"namespace {namespace} {{", body, f"}} // namespace {namespace}")


def _said(about: str) -> str:
    return "\n".join(text.layout(text.comment_lines(about)))


def guarded(signature: str, body: list[Node], may_throw: bool = True) -> str:
    """A function that CANN calls. No exception may leave it."""
    failure = [
        Line('OP_LOGE(context->GetNodeName(), "%s", error.what());'),
        Line("return ge::GRAPH_FAILED;"),
    ]
    body = [*body, Line("return ge::GRAPH_SUCCESS;")]
    if may_throw:
        body = [Block("try", body), Block("catch (const std::exception& error)", [*failure])]
    return text.function([], [f"static ge::graphStatus {signature}"], body)
