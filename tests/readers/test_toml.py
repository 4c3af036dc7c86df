import json

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from opkit.readers.discovery import Source, library
from opkit.readers.toml import locate

DOCUMENT = '''\
a = 1  # b = [
text = """
[[not.a.table]]
"""
"quoted key".inner = 1.5
list = [
    { name = "x, ]" },  # }
    [1,
     2],
    { deep = { when = 1979-05-27 07:32:00 }, last = 'y' },
]
[[rows]]
[[rows]]
value = true
[rows.sub]
leaf = []
[[rows.more]]
'''


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (("a",), 1),
        (("quoted key", "inner"), 5),
        (("list", 0, "name"), 7),
        (("list", 1, 1), 9),
        (("list", 2, "last"), 10),
        (("rows", 0), 12),
        (("rows", 1, "value"), 14),
        (("rows", 1, "sub", "leaf"), 16),
        (("rows", 1, "more", 0), 17),
    ],
)
def test_a_key_path_is_found_on_its_line(path, line):
    assert locate(DOCUMENT)[path] == line


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from paths(item, (*path, key))


def test_the_paths_are_those_that_the_parser_gives():
    assert set(locate(DOCUMENT)) == set(paths(tomli.loads(DOCUMENT)))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \t# 注释\n").rstrip().encode(),
        lambda text: text.replace('"', "'").encode(),
    ],
    ids=["bom", "crlf", "cr", "comments", "single quotes"],
)
def test_a_manifest_as_editors_save_it_builds_the_same_table(saved, new, cli):
    manifest = new("reverse_sequence") / "op.toml"
    clean = cli("build", "--format", "json").out
    manifest.write_bytes(saved(manifest.read_text(encoding="utf-8")))
    assert cli("build", "--format", "json").out == clean


@pytest.mark.parametrize(
    ("saved", "says"),
    [
        (lambda text: text.encode("utf-16"), "save the file as UTF-8"),
        (lambda text: (text + "# 注释\n").encode("gbk"), "save the file as UTF-8"),
        (lambda text: text.replace('"f32"', "“f32”").encode(), "U+201C"),
        (lambda text: b"", "format = 1"),
        (lambda text: b"a = " + b"[" * 5000, "nested"),
    ],
    ids=["utf-16", "gbk", "curly quotes", "empty", "deep"],
)
def test_one_that_cannot_be_read_gets_a_message_that_names_the_cause(saved, says, new, cli):
    manifest = new() / "op.toml"
    manifest.write_bytes(saved(manifest.read_text(encoding="utf-8")))
    done = cli("check", "--format", "json")
    assert done.code == 1
    (finding,) = done.json["findings"]
    assert says in finding["message"] + finding["help"]


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {as_toml(v)}" for k, v in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


MANIFEST = (library()["reverse_sequence"].path / "op.toml").read_text(encoding="utf-8")
wrong_values = st.sampled_from(
    [[], {}, "", "x", "same as", "size of", -1, 2**62, 0.5, True, [[]], [{}], [1, "a"], {"a": 1}]
)


@given(st.sampled_from(list(paths(tomli.loads(MANIFEST)))[1:]), wrong_values)
def test_any_wrong_value_gives_a_spec_or_a_finding(tmp_path_factory, path, value):
    parent = document = tomli.loads(MANIFEST)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    folder = tmp_path_factory.getbasetemp() / "fuzzed"
    folder.mkdir(exist_ok=True)
    (folder / "op.toml").write_text("\n".join(f"{k} = {as_toml(v)}" for k, v in document.items()))
    reading = Source("package", folder).read(code=False)
    assert (reading.spec is None) == bool(reading.findings)
