"""A check as SARIF 2.1.0, which code hosts and editors show beside the code."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from opkit import __version__
from opkit.report.documents import Document
from opkit.rules.catalogue import RULES
from opkit.rules.registry import Rule
from opkit.spec.findings import Finding, Location, shown

if TYPE_CHECKING:
    from opkit.rules.verdict import Verdict

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "%SRCROOT%"


def log(verdict: Verdict) -> Document:
    names = sorted({finding.rule for finding in verdict.findings} & RULES.keys())
    unread = [
        {
            "level": "warning",
            "message": _text(f"not fully read: {reason}"),
            "locations": [{"physicalLocation": _file(file)}],
        }
        for file, reason in verdict.unread
    ]
    driver = {"name": "opkit", "version": __version__, "rules": [_rule(RULES[n]) for n in names]}
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "invocations": [
            {"executionSuccessful": not verdict.read_nothing, "toolExecutionNotifications": unread}
        ],
        "results": [_result(finding) for finding in verdict.findings],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Document:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.prose.split())},
        "help": {"text": rule.prose, "markdown": rule.text},
        "defaultConfiguration": {"level": rule.severity.value},
    }


def _result(finding: Finding) -> Document:
    return {
        "ruleId": finding.rule,
        "level": finding.severity.value,
        "message": _text("\nhelp: ".join(filter(None, (finding.message, finding.help)))),
        "locations": [_place(finding.location)],
        "relatedLocations": [
            {"id": number, **_place(location), "message": _text(message)}
            for number, (location, message) in enumerate(finding.related, 1)
        ],
        "properties": {"op": finding.op},
    }


def _text(message: str) -> Document:
    return {"text": message}


def _file(file: Path) -> Document:
    return {"artifactLocation": {"uri": quote(os.fsencode(shown(file))), "uriBaseId": _ROOT}}


def _place(location: Location) -> Document:
    return {"physicalLocation": _file(location.file) | {"region": {"startLine": location.line}}}
