"""Generated cases, with the named cases removed."""

import math
import tracemalloc

import numpy as np
import pytest

from opkit.readers.discovery import Source
from opkit.runtime.protocol import by_label
from opkit.spec.dtypes import DType
from opkit.testing.options import Options
from opkit.testing.running.judge import judge
from opkit.testing.suite import Suite
from opkit.testing.values.inputs import call_for
from tests.editing import edit

F16 = frozenset({DType.f16})


def generated(folder, **options):
    suite = Suite(Source("package", folder), Options(**{"dtypes": F16} | options))
    return suite, [trial for trial in suite.trials() if trial.case.sample]


def test_cases_lie_either_side_of_a_block_a_tile_and_a_cores_share(add3):
    (add3 / "test_add3.py").unlink()
    _, trials = generated(add3)
    sizes = {math.prod(trial.case.arguments["x1"]) for trial in trials}
    block, share, tile = 16, 2048, 196_352 // 12 // 256 * 256
    assert {0, 1, 5, block - 1, block + 1, 3 * tile + 1} <= sizes
    assert {size + step for size in (share, tile) for step in (-1, 0, 1)} <= sizes
    assert () in [trial.case.arguments["x1"] for trial in trials]


@pytest.mark.parametrize("seed", range(5))
def test_a_vector_is_among_the_cases_whatever_the_seed(seed, bare):
    assert (17,) in [trial.case.arguments["x"] for trial in generated(bare(), seed=seed)[1]]


def test_the_boundaries_follow_the_operators_own_tiling(add3):
    (add3 / "test_add3.py").unlink()
    edit(add3 / "tiling.py", "min(tile, per_core)", "1000")
    assert {(999,), (1000,), (1001,)} <= {t.case.arguments["x1"] for t in generated(add3)[1]}


def test_optional_inputs_are_present_and_absent_for_every_strategy(bare):
    suite, trials = generated(bare("scale"))
    met = {(judge(suite, t).strategy, "bias" in t.case.arguments) for t in trials if "key" in t.id}
    assert len(met) == 4


@pytest.mark.parametrize(("name", "dtype"), [("add3", DType.f16), ("reverse_sequence", DType.i8)])
def test_special_values_appear(name, dtype, bare):
    suite, trials = generated(bare(name), dtypes=frozenset({dtype}))
    trial = next(trial for trial in trials if trial.case.special)
    call, _ = call_for(suite.spec, suite.soc, suite.signatures[trial.label], trial.case, 0, None)
    values = {str(value) for value in next(iter(by_label(call.inputs).values())).flat}
    wanted = (
        {"nan", "inf", "-inf", "-0.0", str(np.float16(2**-16))}
        if dtype.is_float
        else {"-128", "127"}
    )
    assert wanted <= values


def test_cases_depend_on_the_seed_and_on_nothing_else(bare):
    folder = bare("scale")

    def cases(**options):
        return [
            (t.id, t.case.arguments) for t in generated(folder, **options)[1] if t.label == "f16"
        ]

    usual = cases()
    assert usual == cases(dtypes=frozenset()) != cases(seed=1)
    assert len(cases(examples=30)) >= len(usual) + 30
    with pytest.raises(Exception, match="no named or generated cases"):
        cases(examples=0)


def test_64_bit_keys_are_reached_without_allocating_the_tensor(cli):
    tracemalloc.start()
    done = cli("test", "reverse_sequence", "--dtype", "f16", "-k", "gen.key", "--format", "json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (coverage,) = done.json["coverage"]
    assert (coverage["run"], coverage["tiled"]) == ([5, 6, 20], [21, 22])
    assert coverage["signatures_run"] == ["f16-i32", "f16-i64"]
    assert peak < 100e6
    assert all(case["matched"] is None for case in done.json["cases"] if case["key"] in (21, 22))


def test_a_key_that_the_host_never_gives_is_reported(bare, cli):
    edit(bare("scale") / "tiling.py", "plane < LARGE_PLANE", "plane >= 0")
    assert "never reached  keys 0 and 2" in cli("test", "--dtype", "f16").out


def test_a_named_case_teaches_the_generator_a_form_that_it_cannot_guess(new, cli):
    folder = requiring(new(), "alpha == 0.125")
    (folder / "test_my_op.py").write_text("")
    assert [case["status"] for case in cli("test", "--format", "json").json["cases"]] == [
        "unsupported"
    ]
    (folder / "test_my_op.py").write_text(
        "from opkit.testing import Case\nCASES = [Case('a', x=(4, 9), alpha=0.125)]"
    )
    assert len(generated(folder)[1]) > 20


def test_values_that_validate_refuses_are_not_a_pass(bare, cli):
    edit(bare("reverse_sequence") / "golden.py", "def draw(", "def unused(")
    done = cli("test", "--dtype", "f16", "-k", "gen.short or gen.empty", "--format", "json")
    statuses = {case["id"]: case["status"] for case in done.json["cases"]}
    assert done.code == 1
    assert statuses["gen.short.1-f16-i32"] == "unsupported"
    assert statuses["gen.short.special-f16-i32"] == "skipped"


def test_tile_explains_a_shape_whose_drawn_values_are_refused(bare, cli):
    edit(bare("reverse_sequence") / "golden.py", "def draw(", "def unused(")
    shapes = "--input", "x=f16:9,4", "--input", "seq_lengths=i32:9", "--attr", "seq_dim=1"
    done = cli("tile", "reverse_sequence", *shapes)
    assert (done.code, "Strategy" in done.out, "drawn values are" in done.out) == (0, True, True)


def requiring(folder, condition):
    edit(
        folder / "tiling.py",
        "    return x.shape",
        f"    require({condition}, 'no')\n    return x.shape",
    )
    edit(folder / "tiling.py", "Tensor, split", "Tensor, require, split")
    return folder


def test_the_last_size_that_infer_accepts_is_run(bare):
    _, trials = generated(requiring(bare(), "x.rank == 2 and x.shape[1] <= 20000"))
    assert max(t.case.arguments["x"][1] for t in trials) == 20000


def test_a_tile_length_that_only_the_kernel_knows_is_crossed(bare, cli):
    folder = bare()
    edit(folder / "tiling.py", "min(tile, per_core)", "per_core")
    done = cli("test", "--dtype", "f16", "-k", "longest", "--format", "json")
    assert {f["rule"] for c in done.json["cases"] for f in c["findings"]} == {"ub-capacity"}


def test_a_case_is_kept_small_by_its_outputs_too(bare):
    folder = bare()
    edit(folder / "tiling.py", "    return x.shape", "    return (x.size, x.size)")
    launched = [t.case for t in generated(folder)[1] if t.case.launches]
    assert 500 < max(math.prod(case.arguments["x"]) for case in launched) < 3000


def test_tiling_is_not_blamed_for_an_output_that_no_device_holds(bare):
    tiling = bare() / "tiling.py"
    edit(tiling, "    return x.shape", "    return (x.size, x.size)")
    edit(tiling, "split(host, x.size)", "split(host, x.size * x.size)")
    assert [t.id for t in generated(tiling.parent)[1] if "host" in t.id] == []


def test_large_values_overflow_an_exponential_but_not_a_product(bare):
    suite, trials = generated(bare())
    (trial,) = (trial for trial in trials if trial.id.endswith(".large-f16"))
    x = call_for(suite.spec, suite.soc, suite.signatures["f16"], trial.case, 0, None)[0].inputs["x"]
    with np.errstate(over="ignore"):
        assert set(np.exp(x.astype(np.float32)).flat) == {0, np.inf}
    assert np.isfinite(x * x).all()
    assert trial.case.source("a", {}, 0).endswith(".with_large_values()")


@pytest.mark.parametrize(
    ("old", "fault", "rule"),
    [
        (
            "    per_core, cores = split(host, x.size)",
            "    per_core, cores = split(host, x.size - 1)",
            "output-unwritten",
        ),
        ("min(tile, per_core)", "tile // (x.size % 2048 != 1)", "tiling-failed"),
        ("    total: int", "    total: Annotated[int, i32]", "narrow-integer"),
    ],
)
def test_host_faults_that_only_some_sizes_show_are_found(old, fault, rule, bare, cli):
    tiling = bare() / "tiling.py"
    edit(tiling, "@struct", "from typing import Annotated\nfrom opkit.lang import i32\n@struct")
    edit(tiling, old, fault)
    done = cli("test", "--dtype", "f16", "--format", "json")
    assert rule in {finding["rule"] for case in done.json["cases"] for finding in case["findings"]}


def test_a_golden_that_fails_on_a_generated_input_is_told_how_to_refuse_it(bare, cli):
    edit(bare() / "golden.py", "x * x * alpha", "x * x * alpha + 0 * x.max()")
    assert "refuse it with `require`" in " ".join(cli("test", "-k", "gen.empty").out.split())


def test_a_string_attribute_takes_each_string_that_the_host_knows(bare):
    folder = requiring(bare(), "mode in ('up', 'back-to-front')")
    edit(folder / "op.toml", "attrs = [", 'attrs = [{ name = "mode", type = "str" }, ')
    for file in (folder / "tiling.py", folder / "golden.py"):
        file.write_text(file.read_text().replace(", alpha: float", ", mode: str, alpha: float"))
    assert {t.case.arguments["mode"] for t in generated(folder)[1]} == {"up", "back-to-front"}


def test_a_signature_with_another_output_type_gets_its_own_boundaries(bare):
    folder = bare()
    manifest = folder / "op.toml"
    manifest.write_text(manifest.read_text() + '\n[[signatures]]\nx = "f16"\ny = "f32"\n')
    names = {trial.id for trial in generated(folder)[1]}
    assert {f"gen.past_a_block-f16-{y}" for y in ("f16", "f32")} <= names


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_branch_of_tiling_gets_a_case_though_its_struct_looks_like_any_other(seed, add3):
    (add3 / "test_add3.py").unlink()
    branch = "    if 60_000 < x1.size < 250_000:\n        pass\n    return Plan("
    edit(add3 / "tiling.py", "    return Plan(", branch)
    sizes = [math.prod(t.case.arguments["x1"]) for t in generated(add3, seed=seed)[1]]
    assert any(60_000 < size < 250_000 for size in sizes)
