"""Generated files are told from edited ones by a record of their hashes."""

from pathlib import Path

import pytest

from opkit.spec.errors import InputError
from opkit.system import output
from opkit.system.output import Output, State


def states(**files):
    return Output(Path("out"), "op.t", {f"op/{name}": text for name, text in files.items()})


def test_a_file_that_was_never_ours_is_kept_unless_it_is_the_same():
    Path("out/op").mkdir(parents=True)
    Path("out/op/a").write_bytes(b"theirs")
    Path("out/op/b").write_bytes(b"same\r\n")
    assert states(a="ours", b="same\n").states == {"op/a": State.EDITED, "op/b": State.CURRENT}


def test_a_stale_file_that_was_edited_counts_as_edited():
    states(a="1", b="1").write()
    Path("out/op/b").write_text("2")
    assert states().states == {"op/a": State.STALE, "op/b": State.EDITED}


def test_a_run_that_is_cut_short_can_be_finished(monkeypatch):
    states(a="1", b="1").write()
    real = output.replacing

    def failing(path):
        if path.name == "b":
            raise KeyboardInterrupt
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr(output, "replacing", failing)
        with pytest.raises(KeyboardInterrupt):
            states(a="2", b="2").write()
    assert states(a="3", b="3").states == {"op/a": State.OUTDATED, "op/b": State.OUTDATED}


def test_a_record_or_a_link_does_not_lead_outside_the_output():
    states(a="1").write()
    Path("mine").write_text("1")
    record = Path("out/.opkit-output/op.t.sha256")
    line = record.read_text()
    paths = "op/../../mine", str(Path("mine").resolve()), "../mine"
    record.write_text("".join(line.replace("op/a", path) for path in paths))
    states(a="1").write()
    assert Path("mine").exists()
    Path("out/op/sub").symlink_to(Path.cwd())
    with pytest.raises(InputError, match="is a link"):
        states(**{"sub/mine": "2"})


@pytest.mark.parametrize(
    ("resaved", "state"),
    [
        (lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), State.OUTDATED),
        (lambda data: data[:20], State.EDITED),
        (lambda data: data.partition(b"\n")[2], State.EDITED),
    ],
)
def test_a_damaged_record_lets_nothing_be_overwritten(resaved, state):
    states(a="1").write()
    record = Path("out/.opkit-output/op.t.sha256")
    record.write_bytes(resaved(record.read_bytes()))
    assert states(a="2").states == {"op/a": state}


def test_a_report_goes_into_a_stream_and_never_over_a_source(cli):
    test = "test", "add3", "-k", "by_hand", "--dtype", "f16", "--format", "json", "--output"
    with Path("log").open("w") as log:
        assert cli(*test, f"/dev/fd/{log.fileno()}").code == 0
    assert '"passed"' in Path("log").read_text()
    Path("add3.cpp").write_text("int main() {}")
    assert "is not a test report" in cli(*test, "add3.cpp").err
