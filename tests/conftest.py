import pytest
from support import Gen


@pytest.fixture
def gen(tmp_path):
    return Gen(tmp_path)
