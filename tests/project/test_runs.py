from dataclasses import dataclass

import numpy as np
import pytest

from workbench.adaptation.result import Adaptation
from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Parts
from workbench.detectors.recorded import RecordedDetector
from workbench.project.store import Project

MB = 1 << 20


@dataclass(frozen=True, eq=False, kw_only=True)
class Heavy(RecordedDetector):
    """Its file has a megabyte that all share, and one of its own."""

    seed: int

    def to_parts(self):
        return Parts(
            arrays={str(k): np.random.default_rng(k).integers(0, 255, MB, np.uint8) for k in (0, self.seed)}
        )


def add(project, seed):
    return project.runs.add(Adaptation(Heavy(seed=seed), True, "ferns", ""), 0).id


def test_deleting_runs_shrinks_the_file_and_keeps_what_the_others_share(project):
    first, second, third = (add(project, seed) for seed in (1, 2, 3))
    project.change_settings(run=third, thresholds={"person": 0.1})
    assert project.path.stat().st_size // MB == 4
    project.delete_runs([first, third])
    assert project.path.stat().st_size // MB == 2
    with Project.open(project.path) as again:
        assert (again.settings.run, again.settings.thresholds) == (None, {})
        assert ([run.id for run in again.runs.all()], again.runs.detector(second).kind) == (
            [second],
            "recorded",
        )
        with pytest.raises(WorkbenchError, match="has no run"):
            again.runs.detector(first)
        assert add(again, 4) > third
