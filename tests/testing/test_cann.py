"""`opkit test` on Ascend C operators: their tables, goldens and generated cases."""

import shutil

import pytest

import opkit
from opkit.readers.discovery import at
from opkit.testing.generation.samples import Axes, Sample
from opkit.testing.options import Options
from opkit.testing.suite import open_suite
from opkit.testing.values.inputs import call_for
from tests.cpp_operators import SHIFT, Fault, scale_each, shift  # noqa: F401
from tests.editing import edit, write

# ruff: noqa: F811
HEADER = "testcase_name,input_shapes,input_dtypes,attributes\n"


def table(*rows):
    return HEADER + "".join(
        f'{name},"{shapes}",{dtype},"{attrs}"\n' for name, shapes, dtype, attrs in rows
    )


def cases(done):
    return {case["id"]: case for case in done.json["cases"]}


def test_generated_cases_fit_what_the_host_accepts(shift, cli):
    done = cli("test", shift, "--examples", "2", "--format", "json")
    launched = [case for case in done.json["cases"] if not case["id"].startswith("gen.host")]
    shapes = {tuple(case["shape"]) for case in launched}
    assert len(shapes) > 3
    assert all(len(shape) == 2 and shape[1] % 4 == 0 for shape in shapes)
    assert {(case["status"], case["matched"]) for case in launched} == {("passed", True)}
    # It also comes upon values of `fault` that break the host.
    rules = {finding["rule"] for case in done.json["cases"] for finding in case["findings"]}
    assert rules & {"tiling-data-overflow", "key-unhandled"}
    (coverage,) = done.json["coverage"]
    assert (coverage["run"], coverage["unreached"]) == ([1, 2], [0])


def test_a_table_is_judged_by_the_vendors_bounds_on_every_element(shift, cli, tmp_path):
    rows = [
        (f.name, "((4,20000),)" * (f is Fault.NONE) or "((5,20),)", "f32", {"fault": f.value})
        for f in (Fault.NONE, Fault.OVERRUN, Fault.WRONG, Fault.SLIGHTLY_WRONG)
    ]
    write(tmp_path, {"cases.csv": table(*rows)})
    found = cases(cli("test", shift, "--cases", "cases.csv", "--format", "json"))
    verdicts = {
        name: (case["matched"], {f["rule"] for f in case["findings"]})
        for name, case in found.items()
    }
    assert verdicts == {
        "NONE-f32": (None, {"tiling-failed"}),
        "OVERRUN-f32": (True, {"gm-out-of-bounds"}),
        "WRONG-f32": (False, {"mismatch"}),
        "SLIGHTLY_WRONG-f32": (True, set()),
    }


@pytest.fixture
def golden_folder(shift):
    """For tests that change what lies under `tests`, which needs no new build."""
    yield shift / "tests"
    shutil.rmtree(shift / "tests", ignore_errors=True)
    write(shift.parent.parent, {name: text for name, text in SHIFT.items() if "/tests/" in name})


def test_a_table_for_another_soc_runs_where_its_rows_fit(shift, golden_folder, cli):
    fits = "fits", "((2,4),)", "f32", {"only_there": 1}
    others = ("rank", "((8,),)", "f32", {}), ("dtype", "((2,4),)", "bf16", {})
    files = {"st/arch35/a.csv": table(fits, *others), "st/arch35/b.csv": "api_name,input_shapes\n"}
    write(golden_folder, files)
    done = cli("test", shift, "--format", "json")
    statuses = {name: case["status"] for name, case in cases(done).items()}
    assert (done.code, statuses) == (
        0,
        {"fits-f32": "passed", "rank-f32": "skipped", "dtype": "skipped"},
    )
    write(golden_folder, {"st/arch22/a.csv": table(("own", "((8,),)", "f32", {}))})
    assert {n: c["status"] for n, c in cases(cli("test", shift, "--format", "json")).items()} == {
        "own-f32": "failed"
    }


@pytest.mark.parametrize(
    ("golden", "words"),
    [
        (None, "shift has no tests/assets/golden.py"),
        ("import no_such_framework", "needs the package no_such_framework"),
    ],
    ids=["absent", "package"],
)
def test_without_a_golden_the_checks_run_and_nothing_passes(
    shift, golden_folder, cli, golden, words
):
    shutil.rmtree(golden_folder)
    rows = (
        ("good", "((2,4),)", "f32", {}),
        ("bad", "((5,20),)", "f32", {"fault": Fault.OVERRUN.value}),
    )
    write(golden_folder, {"a.csv": table(*rows)} | ({"assets/golden.py": golden} if golden else {}))
    good, bad = cases(cli("test", shift, "--format", "json")).values()
    assert (good["status"], bad["status"]) == ("unsupported", "failed")
    assert words in good["reason"]
    assert "--no-golden" in good["reason"]
    done = cli("test", shift, "--no-golden", "-k", "good")
    assert done.code == 0
    assert "checks only, with no golden" in " ".join(done.out.split())


def test_without_a_compiler_an_operator_is_unsupported(shift, cli, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    done = cli("test", shift, "--format", "json")
    (case,) = done.json["cases"]
    assert (done.code, case["status"]) == (1, "unsupported")
    assert "`no-such-compiler` was not found; install g++" in case["reason"]


def test_an_error_in_the_host_is_the_compilers_first_message(shift, cli, tmp_path):
    host = write(tmp_path, SHIFT) / "math/shift/op_host/shift_tiling.cpp"
    line = edit(host, "data->fault = fault;", "data->fault = fautl;")
    (case,) = cli("test", "math/shift", "--format", "json").json["cases"]
    (finding,) = case["findings"]
    assert (case["status"], finding["rule"], finding["line"]) == ("failed", "compile-error", line)
    assert "fautl" in finding["message"]


@pytest.mark.parametrize(
    ("standard", "off", "matches"), [("quant", 1, True), ("quant", 2, False), ("binary", 1, False)]
)
def test_integers_may_be_off_by_one_only_if_the_golden_says_so(
    scale_each, cli, tmp_path, standard, off, matches
):
    golden = f"""\
class ScaleEachTestSpec:
    tolerance = {{"int32": {{"standard": "{standard}"}}}}

    def golden(xs, factor, **kwargs):
        return *(x * factor + {off} for x in xs), None
"""
    rows = 'input_shapes,output_shapes\n"(((4,),(2,)),(1,))","(((4,),(2,)),(1,))"\n'
    write(tmp_path, {"golden.py": golden, "cases.csv": rows})
    done = cli(
        "test", scale_each, "--cases", "cases.csv", "--golden", "golden.py", "--format", "json"
    )
    (case,) = done.json["cases"]
    assert case["matched"] is matches
    assert not matches or case["reason"] == "the golden gives nothing for seen"


def test_a_generated_index_stays_in_range_even_among_special_values(scale_each):
    function = opkit.load(scale_each)
    spec, form = function.operator.spec, {"xs": [Axes((0, 1))] * 2, "factor": Axes((1,))}
    case = Sample(form, (5, 40), special=True, indexes=("xs",)).case("case", spec.location)
    call, _ = call_for(spec, function.soc, function.signatures[0], case, 0, None)
    assert [(x.min(), x.max()) for x in call.inputs["xs"]] == [(0, 4), (0, 4)]
    assert call.inputs["factor"].max() == 2**31 - 1


def test_with_no_golden_a_search_is_repeated_only_after_the_host_changes(scale_each, tmp_path):
    folder = write(tmp_path, SHIFT) / "math/shift"
    host, kernel = folder / "op_host/shift_tiling.cpp", folder / "op_kernel/shift.cpp"
    edit(host, "*context->GetAttrs()->GetInt(1)", "0")
    edit(
        host, "void NeverWritten();", "void NeverWritten() {}\n#define RoundedUp(a, b) (a / b + 1)"
    )

    def searched(no_golden=True):
        suite = open_suite(at(folder)[0], Options(no_golden=no_golden, examples=1))
        return bool(suite.searches_left()), [trial.case.sample for trial in suite.trials()]

    is_new, samples = searched()
    assert is_new
    kernel.write_text(f"{kernel.read_text()}// edited\n")
    assert searched() == (False, samples)
    assert searched(no_golden=False)[0]
    edit(host, "shape[1] % 4", "shape[1] % 8")
    assert searched()[0]
