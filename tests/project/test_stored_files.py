"""Projects that earlier releases wrote must open. See tests/stored/."""

import shutil
from pathlib import Path

from workbench.project.store import Project

STORED = Path(__file__).parents[1] / "stored"


def test_a_stored_project_opens_with_its_labels_history_and_run(tmp_path):
    with Project.open(shutil.copy(STORED / "1.workbench", tmp_path)) as project:
        labels, (run,) = project.marks.labels, project.runs.all()
        assert (labels.objects.on(7).xywh.tolist(), labels.poses) == ([[10, 20, 16, 40]], ("sitting",))
        assert (labels.checks, len(labels.rejects), len(project.marks.spread.rejects)) == ({30, 130}, 1, 147)
        assert (project.settings.source.min_height, project.recordings[0].status()) == (30, "missing")
        assert (run.after.ap > run.before.ap, project.runs.detector(run.id).kind) == (True, "ferns")
        assert project.redo().description == "Ignore a region"
        while project.undo():
            pass
        assert not len(project.marks)
