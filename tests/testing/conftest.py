import pytest


@pytest.fixture
def bare(new):
    def create(name="my_op", template=None):
        folder = new(name, template)
        (folder / f"test_{name}.py").unlink()
        return folder

    return create
