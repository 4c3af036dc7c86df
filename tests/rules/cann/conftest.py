import pytest

from tests.cann_kernels import Operator


@pytest.fixture
def op(tmp_path):
    return Operator(tmp_path)


@pytest.fixture
def templated(op):
    return op.with_template_keys()
