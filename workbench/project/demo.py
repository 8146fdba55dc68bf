"""The sample clip, ready to work on."""

from workbench.core.files import bundled
from workbench.core.labels import Labels
from workbench.project import edits
from workbench.project.store import Project

CLIP = "sample_data/campus.mp4"
CHECKS = "sample_data/campus-checks.txt"


def open_demo() -> Project:
    """The sample's project, with its model-labelled check frames. It keeps the user's earlier work."""
    project = Project.open(bundled(CLIP))
    if not project.clicks:
        project.do(edits.import_labels, sample_checks(), "the sample's check frames", as_checks=True)
    return project


def sample_checks() -> Labels:
    from workbench.formats.table import read_truth

    return read_truth(bundled(CHECKS))
