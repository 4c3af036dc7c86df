"""Every named and generated case of the library, as `opkit test --strict` runs them.

`pytest ops` runs the same cases one by one, but each of its workers would search for all of them.
"""

import pytest

from opkit.readers.discovery import library
from opkit.report.launches.problems import describe_failure
from opkit.testing.generation.choice import vocabulary
from opkit.testing.keywords import Keywords
from opkit.testing.options import Options
from opkit.testing.running.judge import judge
from opkit.testing.suite import Suite


@pytest.mark.parametrize("name", library())
def test_every_case_passes_and_every_key_is_run_or_tiled(name):
    suite = Suite(library()[name], Options())
    trials = suite.trials()
    results = [judge(suite, trial) for trial in trials]
    failures = [describe_failure(result) for result in results if result.fails(strict=True)]
    assert not failures, f"{len(failures)} of {len(results)} fail. The first:\n{failures[0]}"

    keyed = [result for result in results if result.case.startswith("gen.key")]
    assert {result.label for result in keyed} == set(suite.signatures)
    assert {result.key for result in keyed} == set(suite.package.table.entries)

    # -k skips the search if it rules out these words, so no name may have another.
    words = f"{' '.join(suite.signatures)} {vocabulary(suite.package)}"
    assert all(Keywords(trial.id).may_match(words) for trial in trials if trial.case.sample)
    assert not Keywords("by_hand and not f16").may_match(words)
    assert Keywords("not by_hand").may_match(words)
