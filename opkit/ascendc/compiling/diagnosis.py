"""A compiler's complaint to one sentence: either opkit lacks something, or the code is wrong."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from functools import cache
from os.path import normpath
from pathlib import Path

from opkit.spec.errors import KernelError, OpkitError, UnsupportedError
from opkit.spec.findings import Finding, Location

_LONGEST = 240
_ERROR = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)", re.MULTILINE)
_PLACE = re.compile(r"^(?:In file included from | +from )?(/.+?):(\d+)[:,]", re.MULTILINE)
_NO_HEADER = re.compile(r"(.+): No such file or directory|'(.+)' file not found")
_SCOPE = r"(?:AscendC|matmul|matmul_tiling|platform_ascendc|gert|ge|fe|Ops::Base)\b"
_MEMBERS = (
    rf"'(?P<name>\w+)' is not a member of '(?P<scope>{_SCOPE}[\w:]*)",
    rf"'(?P<name>\w+)' in (?:namespace )?'(?:class |struct )?(?P<scope>{_SCOPE}[\w:]*).* not name",
    rf"(?P<scope>{_SCOPE}[\w:]*)[^']*'\}}? has no (?:non-static data )?member named '(?P<name>\w+)",
    rf"'(?P<scope>{_SCOPE}[\w:]*)::(?P<name>\w+)' has not been declared",
    rf"no \w+ named '(?P<name>\w+)' in (?:namespace )?'(?P<scope>{_SCOPE}[\w:]*)",
)
_UNDECLARED = re.compile(
    r"'(\w+)' (?:was not declared|has not been declared|does not name a|is not a namespace-name)"
    r"|(?:no arguments to|undeclared identifier|unknown type name) '(\w+)'"
)
_OVERLOAD = re.compile(
    r"(?:no matching (?:member )?function for call to|call of overloaded) '(?:[^(]*?::)?(\w+)[<(']"
)
_SUGGESTION = re.compile(r"; did you mean '([\w:]+)'\?")
_CAMEL = re.compile(r"[A-Z][a-z]\w+")
_WAY_OUT = "docs/ascend-c-api.md lists what it does model"


def diagnose(output: str, own: Sequence[Path], fallback: Location) -> OpkitError:
    """`own` are the folders of opkit's headers and of generated text, the headers first."""
    if not (error := _ERROR.search(output)):
        lines = [line for line in output.splitlines() if line.strip()] or ["it gave no reason"]
        if twice := re.search(r"multiple definition of .*?'", output):
            return KernelError(Finding("compile-error", fallback, twice[0]))
        return UnsupportedError(f"the C++ compiler failed: {_short(lines[0])}")

    def is_theirs(place: Location) -> bool:
        return not any(place.file.is_relative_to(each) for each in (*own, Path("/usr/include")))

    at, message = Location(Path(normpath(error[1])), int(error[2])), error[3]
    trail = [Location(Path(normpath(file)), int(line)) for file, line in _PLACE.findall(output)]
    # The chain of includes comes first, and then that of templates, from the innermost out.
    callers = [
        place
        for place in trail
        if re.search(rf"{re.escape(place.file.name)}:{place.line}:\d+: +(?:req|note: in )", output)
    ]
    place = next(filter(is_theirs, [at, *callers, *trail]), fallback)
    if "nlohmann/json" in message:
        return UnsupportedError(
            f"{place}: the C++ library nlohmann/json is not installed; "
            "Debian has it as nlohmann-json3-dev"
        )
    if "'OpkitDefaultTiling'" in message:
        said = "GET_TILING_DATA has no struct to fill"
        advice = "name one with REGISTER_TILING_DEFAULT, or REGISTER_TILING_DATA_CLASS in the host"
        return KernelError(Finding("compile-error", place, said, help=advice))
    if meant := _misspelt(message, own[0]):
        said = f"{_SUGGESTION.sub('', _short(message))}; did you mean '{meant}'?"
        return KernelError(Finding("compile-error", place, said))
    if lack := _lack(message, place, own[0]):
        return UnsupportedError(f"{place}: opkit does not model {lack}; {_WAY_OUT}")
    if at.file.is_relative_to(own[0]):
        said = re.sub(r"^static.assert(?:ion)? failed:? ", "", message)
        return UnsupportedError(
            f"{place}: opkit does not model this use of the API ({_short(said)}); {_WAY_OUT}"
        )
    return KernelError(Finding("compile-error", place, _short(message)))


def _misspelt(message: str, headers: Path) -> str | None:
    """The modelled name that an unknown one stands for, where no API would be named so."""
    member = next(filter(None, (re.search(pattern, message) for pattern in _MEMBERS)), None)
    undeclared = _UNDECLARED.search(message)
    word = member["name"] if member else undeclared and (undeclared[1] or undeclared[2])
    if not word or word in _words(headers) or not _CAMEL.fullmatch(word):
        return None
    names = sorted(filter(_CAMEL.fullmatch, _words(headers)))
    alike = (name for name in names if name.lower() == word.lower() or word in _slips(name))
    return next(alike, None)


def _slips(name: str) -> Iterator[str]:
    """With a letter doubled, swapped or lost. Short names, as Mul and Mull, are too alike."""
    for i in range(1, len(name) if len(name) > 3 else 0):
        if name[i].islower():
            yield name[: i + 1] + name[i:]
        if name[i : i + 2].islower() and i + 1 < len(name):
            yield name[:i] + name[i + 1] + name[i] + name[i + 2 :]
        if name[i].islower() and len(name) > 6 and i + 1 < len(name):
            yield name[:i] + name[i + 1 :]


def _lack(message: str, place: Location, headers: Path) -> str | None:
    """The part of the toolkit that a message shows to be missing, unless it looks like a slip."""
    if missing := _NO_HEADER.fullmatch(message):
        name = Path(missing[1] or missing[2])
        beside = [path.name for path in (place.file.parent / name).parent.glob("*.h*")]
        is_slip = difflib.get_close_matches(name.name, beside, cutoff=0.9)
        return None if is_slip else f"the header {name}, and the operator's tree does not have it"
    for pattern in _MEMBERS:
        if member := re.search(pattern, message):
            return f"{member['scope']}::{member['name']}"
    if (call := _OVERLOAD.search(message)) and call[1] in _words(headers):
        return (
            f"{call[1]} with these arguments ({_short(message[call.start(1) :].rstrip(chr(39)))})"
        )
    if undeclared := _UNDECLARED.search(message):
        word, text = undeclared[1] or undeclared[2], _text(place.file)
        meant = _SUGGESTION.search(message)
        if meant and meant[1] in text and meant[1] not in _words(headers):
            if difflib.get_close_matches(word, [meant[1]], cutoff=0.85):
                return None
        is_called = word.islower() and re.search(rf"\b{word}\s*[(<]", text)
        if is_called or re.fullmatch(r"[A-Z]\w+|__\w+|\w+_t", word):
            return f"{word}, and the operator does not declare it"
    return None


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""


@cache
def _words(headers: Path) -> frozenset[str]:
    code = re.sub(r"//.*", "", " ".join(map(_text, headers.rglob("*.h"))))
    return frozenset(re.findall(r"\w+", code))


def _short(message: str) -> str:
    message = re.sub(r" \{aka '[^']*'\}| \[with .*\]| \[-f[\w-]+\]", "", message)
    return message if len(message) <= _LONGEST else f"{message[:_LONGEST]}…"
