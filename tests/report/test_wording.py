"""What reports say, where a reader could be misled."""

import json
import math
import re
from pathlib import Path

import pytest

from opkit.report import documents
from tests.editing import edit


def lines(done):
    return [" ".join(line.split()) for line in done.out.splitlines()]


def test_json_spells_out_numbers_that_it_cannot_hold_in_lists_too():
    values = documents.values({"low": -math.inf, "bounds": (0.5, math.nan), "n": 3})
    assert json.loads(documents.dumps(values)) == {"low": "-inf", "bounds": [0.5, "nan"], "n": 3}


def test_a_long_case_name_stays_on_the_line_of_its_mark(new, cli):
    edit(new() / "test_my_op.py", '"by_hand"', f'"{"long_" * 14}name"')
    (row,) = (line for line in lines(cli("test", "-k", "long_")) if "long_" in line)
    assert re.match("✓ long_.*… .* 2/2", row)


@pytest.mark.parametrize(
    ("options", "row"), [((), "1 each of f16 f32"), (("--dtype=f16",), "1 f16")]
)
def test_a_count_that_signatures_share_is_for_each(new, cli, options, row):
    new()
    assert row in lines(cli("test", "-k", "by_hand", *options))


@pytest.mark.parametrize(("options", "more"), [((), " +1"), (("--dtype=f16",), "")])
def test_a_row_counts_the_rules_that_it_does_not_name(new, cli, options, more):
    kernel = new() / "kernel.py"
    edit(kernel, "t.alpha, n)", "t.alpha + 1, n)")
    edit(kernel, "    source = ", "    assert x.dtype.size == 2\n    source = ")
    (row,) = (line for line in lines(cli("test", "-k", "by_hand", *options)) if "✗ by" in line)
    assert row.endswith(f"mismatch{more}")


def test_files_that_are_unread_for_one_reason_give_it_once(new, cli):
    edit(new() / "op.toml", "format = 1", "format =")
    report = lines(cli("check"))
    assert sum(line.startswith("unread:") for line in report) == 3
    assert sum(line.startswith("not checked") for line in report) == 1
    assert report[-2].endswith("1 operator")


def test_a_page_on_several_operators_starts_with_a_list_of_them(new, cli):
    new("first")
    edit(new("second") / "kernel.py", "t.alpha, n)", "t.alpha + 1, n)")
    cli("test", "-k", "by_hand", "--output", "both.html")
    head, _, rest = Path("both.html").read_text().partition("<h2")
    assert '<a href="#op2">second</a></td><td>2 failed</td><td class="failed">mismatch' in head
    assert 'id="op2">second' in rest
    assert "href" not in cli("test", "first", "-k", "by_hand", "--format", "html").out


def test_a_page_says_why_cases_did_not_run_without_a_click(new, cli):
    refusal = "from opkit.testing import require\ndef validate(x, alpha): require(False, 'never')\n"
    edit(new() / "golden.py", "def golden", f"{refusal}def golden")
    page = cli("test", "-k", "gen.one-", "--format", "html").out
    assert "never" in page.partition("2 unsupported:")[2].partition("<details")[0]
