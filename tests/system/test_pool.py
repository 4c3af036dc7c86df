import os
import signal
import subprocess
import sys
import time

import pytest

from opkit.system.pool import spread


def test_a_worker_that_dies_loses_only_its_own_item():
    code = ["1", "2", "__import__('os')._exit(1)", *map(str, range(4, 12))]
    assert list(spread(eval, code, 2, lambda _: None)) == [1, 2, None, *range(4, 12)]


SLOW_POOL = """
from opkit.system.pool import spread
code = "print('busy', flush=True) or __import__('time').sleep(60)"
try:
    list(spread(eval, [code] * 16, 2, str))
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)]
)
def test_no_worker_outlives_an_interrupted_run(send, number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_POOL], start_new_session=True, **pipes
    ) as run:
        assert os.read(run.stdout.fileno(), 4) == b"busy"
        time.sleep(0.3)
        send(run.pid, number)
        _, errors = run.communicate(timeout=20)  # the pipes close when the last worker ends
    assert b"Traceback" not in errors
