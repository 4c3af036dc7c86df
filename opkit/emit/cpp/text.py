"""C++ statements as a tree, and their layout in the vendor's 120 columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import wrap

from opkit.emit.cpp.names import identifiers
from opkit.emit.cpp.values import Precedence, Value, Variable
from opkit.emit.literals import cpp_comment

WIDTH = 120
INDENT = "    "
# Where a long line is broken, best first.
_BREAKS = (("; ",), (", ",), (" ? ", " : "), (" || ",), (" && ",), (" + ", " - "), (" * ",))
_HEAD = re.compile(r"(?:} )?(?:else )?(?:if|if constexpr|while|for) \(")
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|->|[(\[{]|(?<=\w)<|[)\]}]|(?<![ >])>+')


@dataclass(eq=False)
class Line:
    """A statement. With no code it is a comment, and with neither an empty line."""

    code: str = ""
    comment: str = ""


@dataclass(eq=False)
class Block:
    code: str
    """What comes before the brace."""
    body: list[Node] = field(default_factory=list)
    comment: str = ""


@dataclass(eq=False)
class Declaration:
    """Whether it is const, or needed at all, shows only once the whole function is translated."""

    variables: Sequence[Variable]
    initial: str
    """What follows the name: ` = 0`, or `(core, n)`."""
    is_pure: bool = True
    comment: str = ""

    @property
    def code(self) -> str:
        first = self.variables[0]
        const = "" if any(each.is_changed for each in self.variables) else "const "
        if len(self.variables) > 1:
            names = ", ".join(each.name for each in self.variables)
            return f"{const}auto [{names}]{self.initial};"
        if first.type.kind == "dtype" and first.type.element:
            return f"using {first.name}{self.initial};"
        return (
            f"{'constexpr ' if first.value else const}{first.spelled} {first.name}{self.initial};"
        )


Node = Line | Block | Declaration


def initialiser(variable: Variable, value: Value) -> str:
    """`Shape dims{1, 2}`, where the value would only repeat the type."""
    rest = value.code.removeprefix(variable.spelled)
    is_whole = value.precedence is Precedence.ATOM and rest[:1] + rest[-1:] in ("{}", "()")
    is_built = is_whole and rest != value.code and (value.is_fresh or value.type.kind == "struct")
    return rest if is_built and _closes_at_end(rest) else f" = {value}"


def _closes_at_end(code: str) -> bool:
    depth = 0
    for character in code[:-1]:
        depth += (character in "({") - (character in ")}")
        if not depth:
            return False
    return True


def comment_lines(text: str | None) -> list[Line]:
    """A comment or a docstring, with its line breaks."""
    return [Line(comment=cpp_comment(line) or " ") for line in (text or "").splitlines()]


def drop_unused(nodes: list[Node]) -> set[str]:
    """Take out the variables that nothing reads. Gives the names that the rest mentions."""
    mentioned: set[str] = set()
    for position, node in reversed(list(enumerate(nodes))):
        if isinstance(node, Declaration):
            if mentioned.isdisjoint(each.name for each in node.variables):
                if node.is_pure:
                    del nodes[position]
                    continue
                nodes[position] = Line(f"[[maybe_unused]] {node.code}", node.comment)
        elif isinstance(node, Block):
            mentioned |= drop_unused(node.body)
        mentioned |= identifiers(node.code)
    return mentioned


def layout(nodes: Iterable[Node], indent: str = "") -> list[str]:
    lines: list[str] = []
    for node in nodes:
        if isinstance(node, Block):
            joined = node.code.startswith(("else", "catch")) and lines.pop()
            lines += _statement(f"{'} ' * bool(joined)}{node.code} {{", node.comment, indent, 2)
            lines += [*layout(node.body, indent + INDENT), f"{indent}}}"]
        elif node.code:
            lines += _statement(node.code, node.comment, indent, 1)
        elif node.comment:
            lines += _comment(node.comment, indent)
        elif lines and lines[-1]:
            lines.append("")
    return lines[:-1] if lines[-1:] == [""] else lines


def function(about: Iterable[Line], heads: Iterable[str], body: Iterable[Node]) -> str:
    """`heads` are the template line, if there is one, and the signature."""
    lines = layout([*about, *map(Line, filter(None, heads))])
    return "\n".join([*lines, "{", *layout(body, INDENT), "}"])


def struct(name: str, members: Iterable[Line], about: str | None = None) -> str:
    return "\n".join(layout([*comment_lines(about), Block(f"struct {name}", [*members])])) + ";"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _comment(text: str, indent: str) -> list[str]:
    lines = wrap(text, WIDTH - len(indent) - 3, break_long_words=False, break_on_hyphens=False)
    return [f"{indent}// {cpp_comment(line)}".rstrip() for line in lines or [""]]


def _statement(code: str, comment: str, indent: str, hang: int) -> list[str]:
    lines = _broken(code, indent, indent + INDENT * hang)
    if not comment:
        return lines
    if len(lines) == 1 and len(whole := f"{lines[0]} // {comment}") <= WIDTH:
        return [whole]
    if code.startswith("} "):
        return lines + _comment(comment, indent + INDENT)
    return _comment(comment, indent) + lines


def _outside_brackets(code: str, start: int) -> Iterator[tuple[int, int]]:
    """The stretches of a line that lie outside strings, and outside the brackets that it opens."""
    depth = 0
    for token in _TOKEN.finditer(code, start):
        if token[0] == "->" or (not depth and token[0][0] in ")]}>"):
            continue
        if not depth:
            yield start, token.start()
        if token[0][0] != '"':
            depth = max(0, depth + (1 if token[0] in "([{<" else -len(token[0])))
        start = token.end()
    if not depth:
        yield start, len(code)


def _broken(code: str, indent: str, hanging: str) -> list[str]:
    if len(indent) + len(code) <= WIDTH:
        return [indent + code]
    head = _HEAD.match(code)
    stretches = list(_outside_brackets(code, head.end() if head else 0))
    for separators in _BREAKS:
        pattern = re.compile("|".join(map(re.escape, separators)))
        cuts = [match.end() for span in stretches for match in pattern.finditer(code, *span)]
        if cuts:
            pieces = [code[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
            return _filled(pieces, indent, hanging)
    pairs = pairwise(stretches)
    groups = [
        (code[end] != "<", after[0] - end, end) for (_, end), after in pairs if code[end] != '"'
    ]
    if not (groups := [group for group in groups if group[1] > len("()")]):
        return [indent + code]
    opening = max(groups)[2] + 1
    return [indent + code[:opening], *_broken(code[opening:], hanging, hanging)]


def _filled(pieces: list[str], indent: str, hanging: str) -> list[str]:
    rows = [pieces[0]]
    for piece in pieces[1:]:
        if len(hanging if rows[1:] else indent) + len((rows[-1] + piece).rstrip()) <= WIDTH:
            rows[-1] += piece
        else:
            rows.append(piece)
    indents = [indent, *[hanging] * (len(rows) - 1)]
    return [
        line
        for row, start in zip(rows, indents, strict=True)
        for line in _broken(row.rstrip(), start, hanging + INDENT)
    ]
