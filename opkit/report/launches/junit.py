"""Test results as JUnit XML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree as xml

from opkit.report.console import plain
from opkit.report.launches.problems import describe_failure
from opkit.testing.results import Outcome, Result, Status

_TAGS = {Status.FAILED: "failure", Status.UNSUPPORTED: "error", Status.SKIPPED: "skipped"}


def junit(outcomes: Sequence[Outcome], seed: int, strict: bool) -> str:
    root = xml.Element("testsuites", name="opkit")
    for outcome in (outcome for outcome in outcomes if outcome.results):
        suite = xml.SubElement(root, "testsuite", name=outcome.name)
        properties = xml.SubElement(suite, "properties")
        for name, value in (("soc", outcome.soc), ("seed", str(seed))):
            xml.SubElement(properties, "property", name=name, value=value)
        suite.extend([_case(result, strict) for result in outcome.results])
        _count(suite)
    _count(root)
    xml.indent(root)
    # Character references keep it right whatever encoding standard output has.
    body = xml.tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _text(value: str) -> str:
    """Without the characters that XML cannot hold."""
    return plain(value).plain.translate({0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"})


def _case(result: Result, strict: bool) -> xml.Element:
    case = xml.Element(
        "testcase", classname=_text(result.op), name=_text(result.id), time=f"{result.seconds:.4f}"
    )
    details = _text(describe_failure(result)) if result.findings else None
    if tag := _TAGS.get(result.status, "failure" if result.fails(strict) else None):
        reason = result.reason or result.findings[0].message
        xml.SubElement(case, tag, message=_text(reason)).text = details
    elif details:
        xml.SubElement(case, "system-out").text = details
    return case


def _count(element: xml.Element) -> None:
    tags = Counter(inner.tag for inner in element.iter())
    for name, tag in (
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ):
        element.set(name, str(tags[tag]))
    element.set(
        "time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}"
    )
