import subprocess
import sys

from opkit.rules import verdict
from opkit.rules.catalogue import RULES
from opkit.rules.registry import Check, load
from opkit.spec.findings import Severity
from tests.repositories import add_operator, misread_attribute, rules_of

LOADED = """
import sys
from opkit.cli import main
sys.argv = ["opkit", "check", "ops/my_op"]
try:
    main()
finally:
    print(*sys.modules)
"""


def test_every_check_belongs_to_a_rule_that_check_reports():
    checks = [check for kind in ("shared", "package", "cann", "mindspore") for check in load(kind)]
    assert all("check" in RULES[check.rule].stage for check in checks)


def test_the_check_of_a_package_loads_nothing_for_other_kinds(new):
    new()
    loaded = set(subprocess.check_output([sys.executable, "-c", LOADED], text=True).split())
    assert "opkit.rules.package" in loaded
    assert not loaded & {"opkit.rules.cann", "opkit.rules.mindspore", "tree_sitter", "numpy"}


def test_a_fault_in_one_rule_does_not_stop_the_others(tmp_path, cli, monkeypatch):
    misread_attribute(add_operator(tmp_path))
    faulty = Check("faulty", Severity.ERROR, "operator", lambda _: 1 / 0)
    monkeypatch.setattr(verdict, "load", lambda folder: [faulty, *load(folder)])
    done = cli("check", "--format", "json")
    assert rules_of(done) == [("soft_cap", "attr-read-type")]
    assert "applying faulty" in done.json["unread"][0]["reason"]
