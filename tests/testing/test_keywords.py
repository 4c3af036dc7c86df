"""`-k`."""

import pytest

from opkit import InputError
from opkit.testing.keywords import Keywords


@pytest.mark.parametrize(
    ("expression", "matches"),
    [
        ("", True),
        ("TAIL", True),
        ("tail and not f16", False),
        ("x or (odd and not(f32))", True),
        ("l-f", True),
        ("it's", False),
    ],
)
def test_keyword_expressions(expression, matches):
    assert Keywords(expression).match("add3::odd_tail-f16") == matches


@pytest.mark.parametrize(
    "expression", ["a b", "a and", "(a", "a (b)", "()", "not " * 5000 + "a"], ids=range(6)
)
def test_a_broken_expression_is_refused(expression):
    with pytest.raises(InputError, match="cannot read -k"):
        Keywords(expression)
