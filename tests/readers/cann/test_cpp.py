"""Expressions, macros and the outline of a file."""

import pytest

from opkit.readers.cann.cpp.expressions import evaluate, expression
from opkit.readers.cann.cpp.macros import define, expand
from opkit.readers.cann.cpp.outline import outline


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3", 7),
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("010 + 0x10UL + 0b11 + 1'000", 1027),
        ("static_cast<uint64_t>(N) << 2", 20),
        ("(uint32_t)N > 4 ? 1 : 2", 1),
        ("unknown && 0", 0),
        ("unknown or N", 1),
        ("unknown && 1", None),
        ("1 / 0", None),
        ("1 << 64", None),
        ("1.5", None),
        ("f(1)", None),
        ("1 +", None),
    ],
)
def test_an_expression_is_evaluated_as_in_c(text, value):
    assert evaluate(expression(text), {"N": 5}.get) == value


@pytest.mark.parametrize(
    ("definitions", "text", "expanded"),
    [
        (["A 1", "F(x) x + A"], "F(A)", "1 + 1"),
        (["JOIN(a, b) a##b", "AB 3"], "JOIN(A, B)", "3"),
        (["ALL(first, ...) g(__VA_ARGS__)"], "ALL(1, (2, 3), 4)", "g((2, 3), 4)"),
        (["NAME(x) #x", "A 1"], 'NAME(A) "A"', '"A" "A"'),
        (["F(x) [x]", "G F"], "G(1) F", "[1] F"),
        (["A B + 1", "B A + 2"], "A", "A + 2 + 1"),
        (["F(x, y) x y"], "F(1,\n2) 3", "1 2\n 3"),
    ],
)
def test_macros_expand_and_lines_stay(definitions, text, expanded):
    macros = {macro.name: macro for macro in map(define, definitions)}
    assert expand(text, macros) == expanded


def test_functions_are_found_with_their_classes():
    code = """namespace a { REGISTER(X)
    class Box : public C<int> { Box(int n) : m(n) {} int Get() const { if (m) { return '}'; } } };
    template <typename T, int N = 2> void D<T>::Set(std::pair<int, int> p, int* q) { f("{"); } }"""
    found = [(f.owner, f.name, f.parameters, f.template_parameters) for f in outline(code)]
    assert found == [
        ("Box", "Box", ["n"], []),
        ("Box", "Get", [], []),
        ("D", "Set", ["p", "q"], ["T", "N"]),
    ]
