import pytest

from tests.support.clips import numbered_clip
from workbench.project.store import Project


@pytest.fixture(scope="session")
def clip_bytes(tmp_path_factory):
    return numbered_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", count=120).read_bytes()


@pytest.fixture
def clip(tmp_path, clip_bytes):
    path = tmp_path / "footage" / "clip.mp4"
    path.parent.mkdir()
    path.write_bytes(clip_bytes)
    return path


@pytest.fixture
def project(clip):
    with Project.open(clip) as opened:
        yield opened
