"""The example in each rule's text is planted in a scaffold, and must give that rule there."""

import re
from pathlib import Path

import pytest

from opkit.rules.catalogue import RULES
from tests.editing import undo_example

_PACKAGE_FILE = re.compile(
    r"# (op\.toml|tiling\.py|kernel\.py|compute\.py|golden\.py|test_my_op\.py)\n"
)
# The finding for these is where the damage shows, and not on the line that the example mends.
SHOWS_AT = {
    "missing-sync": "result.store",
    "uninitialised-read": "result.store",
    "key-unhandled": "return Plan",
    "mismatch": "result.store",
    "unused-input": "def compute",
    "unsupported-dtype": "vec.mul(",
}
EXAMPLES = [
    (rule.name, example, command)
    for rule in RULES.values()
    for example in re.findall(r"```diff\n(.*?)```", rule.text, re.DOTALL)
    if _PACKAGE_FILE.match(example)
    for stage, command in (("check", "check"), ("run", "test"))
    if stage in rule.stage
]


@pytest.mark.parametrize(
    ("rule", "example", "command"), EXAMPLES, ids=[f"{r}-{c}" for r, _, c in EXAMPLES]
)
def test_an_example_gives_its_rule(rule, example, command, new, cli):
    shown = undo_example(new(template="compute" * ("compute.py" in example)), example)
    limit = ["--timeout", "0.2"] if rule == "timeout" else []
    limit += ["--examples", "0"] if command == "test" else []
    done = cli(command, "--format", "json", "--strict", *limit)
    assert done.code == 1
    findings = done.json.get("findings") or [
        f for case in done.json["cases"] for f in case["findings"]
    ]
    # At run time these show as the overflow and as the kernel's failure that they cause.
    also = (
        {"tiling-struct-unbound": "tiling-data-overflow"}.get(rule) if command == "test" else None
    )
    places = {(Path(f["file"]).resolve(), f["line"]) for f in findings if f["rule"] in (rule, also)}
    assert places, [finding["rule"] for finding in findings]
    if rule in SHOWS_AT:
        assert any(
            SHOWS_AT[rule] in file.read_text().splitlines()[line - 1] for file, line in places
        )
    else:
        assert places & shown
