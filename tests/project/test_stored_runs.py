from dataclasses import replace

from tests.support.scenes import Yard, candidates, truth
from workbench.detectors.file import to_bytes
from workbench.detectors.recorded import RecordedDetector
from workbench.project.adapt import Adapter
from workbench.project.runs import RunHistory


def test_runs_come_back_with_their_curves_and_share_their_arrays(project):
    checks = replace(truth().on([40, 120]), checks=frozenset([40, 120]))
    result = Adapter(Yard(), RecordedDetector.of(candidates())).adapt(checks, method="ferns", guarded=False)
    first = project.runs.add(result, clicks=3)
    size = project.path.stat().st_size
    project.runs.add(replace(result, detector=result.detector.with_card(threshold=0.1)), clicks=4)
    assert project.path.stat().st_size - size < len(to_bytes(result.detector)) / 3
    again = RunHistory(project.database)
    assert [(run.clicks, run.after.ap) for run in again.all()] == [(3, first.after.ap), (4, first.after.ap)]
    assert to_bytes(again.detector(first.id)) == to_bytes(result.detector)
