import errno
import os

import numpy as np
import pytest

from tests.support.kill import kill_repeatedly
from tests.support.marks import contents, random_edit
from workbench.core.errors import WorkbenchError
from workbench.project import edits
from workbench.project.export import export
from workbench.project.store import Project


def test_a_killed_process_loses_no_edit(tmp_path):
    assert kill_repeatedly(tmp_path, times=5).total() == 5


@pytest.mark.parametrize("name", ["out.txt", "out.detector"])
def test_an_export_that_fails_leaves_the_old_file(project, tmp_path, monkeypatch, name):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "exports" / name
    path.parent.mkdir()
    path.write_text("earlier work")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(WorkbenchError, match=f"{name}: cannot be written"):
        export(project, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier work"]


def test_a_failed_save_as_goes_on_in_the_old_place(project, clip):
    with pytest.raises(WorkbenchError, match="cannot be written"):
        project.save_as(clip / "inside a file.workbench")
    project.do(edits.draw, 1, (0, 0, 5, 5))
    with Project.open(clip) as again:
        assert len(again.marks) == 1


def test_a_damaged_project_is_refused_or_gives_the_true_labels(project, tmp_path):
    random = np.random.default_rng(0)
    for _ in range(20):
        random_edit(project, random)
    whole, path = np.frombuffer(project.path.read_bytes(), np.uint8), tmp_path / "damaged.workbench"
    refused = 0
    for _ in range(int(os.environ.get("WORKBENCH_FUZZ", "300"))):
        damaged = whole.copy()
        damaged[random.choice(np.flatnonzero(whole), 2)] = random.integers(256, size=2)
        path.write_bytes(damaged[: random.choice([len(whole), random.integers(len(whole))], p=[0.9, 0.1])])
        try:
            with Project.open(path) as again:
                assert contents(again.marks) == contents(project.marks)
        except WorkbenchError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused > 30
