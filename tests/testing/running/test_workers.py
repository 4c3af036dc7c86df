"""When a run uses more processes than its own."""

import multiprocessing
import os
import sys

import pytest

from opkit.readers.discovery import Source
from opkit.spec.dtypes import DType
from opkit.system import pool
from opkit.testing.options import Options
from opkit.testing.running.session import Session
from tests.editing import edit

CASES = "CASES = [*(Case(f'c{n}', x=(n,), alpha=ALPHA) for n in range(1, 20)),"


@pytest.fixture
def processes(new, monkeypatch, tmp_path):
    """Runs some small cases with no -j, and gives the processes that ran the golden."""
    monkeypatch.setattr(pool, "useful_workers", lambda: 2)
    monkeypatch.setattr(sys, "gettrace", lambda: None)

    def run(worth=1e-6, golden="pass", prelude="ALPHA = 2.0"):
        monkeypatch.setattr(pool, "SECONDS_PER_WORKER", worth)
        folder, marks = new(), tmp_path / "marks"
        marks.mkdir()
        mark = f"open({f'{marks}/'!r} + str(__import__('os').getpid()), 'w').close()"
        edit(folder / "golden.py", "    return", f"    {mark}; {golden}\n    return")
        edit(folder / "test_my_op.py", "CASES = [", f"{prelude}\n{CASES}")
        options = Options(frozenset({DType.f16}), keyword="not several", examples=0, jobs=None)
        session = Session([Source("package", folder)], options)
        session.collect()
        assert not any(result.fails() for _, result in session.run())
        return {int(file.name) for file in marks.iterdir()}

    return run


def test_work_that_is_worth_a_pool_gets_one(processes):
    assert processes() - {os.getpid()}


@pytest.mark.parametrize(
    "reason",
    [
        {"worth": 1e6},
        {"golden": "print(x)"},
        {"golden": "x.size < 0 and breakpoint()"},
        {"prelude": "class Own(float): pass\nALPHA = Own(2)"},
        {"prelude": "ALPHA = type('Nameless', (float,), {})(2)"},
    ],
    ids=["little work", "print", "breakpoint", "its own class", "no pickle"],
)
def test_a_run_stays_in_its_process(reason, processes):
    assert processes(**reason) == {os.getpid()}


def test_one_large_item_does_not_set_the_pace(monkeypatch):
    monkeypatch.setattr(pool, "useful_workers", lambda: 4)
    clock, pace = [0.0], pool.Pace(guess=0)
    monkeypatch.setattr(pool.time, "process_time", lambda: sum(clock))
    pace.time(clock.append, 1000)
    assert pace.workers_for(100) < 2
    pace.time(clock.append, 1000)
    assert (pace.workers_for(100), pace.workers_for(3)) == (4, 3)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_searches_give_the_same_cases_in_a_pool(method, new, monkeypatch):
    context = multiprocessing.get_context(method)
    monkeypatch.setattr(multiprocessing, "get_context", lambda: context)
    source = Source("package", new())

    def cases(jobs):
        session = Session([source], Options(examples=2, jobs=jobs))
        session.collect()
        assert len(session.suites[source].found) > 1
        return [(trial.id, trial.case.described()) for trial in session.trials]

    assert cases(2) == cases(1)
