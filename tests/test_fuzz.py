import pytest

from tests.fuzz import fuzz


@pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")
def test_damaged_files_are_read_or_refused(tmp_path):
    outcomes = fuzz(tmp_path, 1500)
    assert outcomes["read"] > 150 and outcomes["refused"] > 300
