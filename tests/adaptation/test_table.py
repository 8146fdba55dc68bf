import pytest

import workbench
from workbench.adaptation.methods.table import DEFAULT_METHOD, METHODS, method_for, methods_for
from workbench.core.errors import WorkbenchError
from workbench.detectors.recorded import RecordedDetector
from workbench.project.source import Source


def test_every_method_fits_the_cascade_and_the_default_fits_anything():
    assert methods_for(workbench.load()) == list(METHODS.values())
    assert method_for(DEFAULT_METHOD, RecordedDetector()).name == DEFAULT_METHOD


@pytest.mark.parametrize("name", ["incremental", "milboost", "uimil"])
def test_a_method_that_needs_the_cascade_names_those_that_fit(name):
    with pytest.raises(WorkbenchError, match=f"{name} .*cascade.* are (?!.*{name}).*boosted-mil-ferns"):
        method_for(name, RecordedDetector())


def test_an_unknown_name_gets_the_list():
    with pytest.raises(WorkbenchError, match=r"no method 'fern'.*milboost"):
        method_for("fern", RecordedDetector())


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_every_setting_can_be_shown_in_a_form(method):
    assert all(field.description for field in method.settings.model_fields.values())


def test_recorded_boxes_keep_a_default_whose_detector_takes_more_of_them():
    untaught, classes = Source(classes=("fly",)).open_to_teach()
    assert method_for(None, RecordedDetector()).name == "scene"
    assert method_for(None, RecordedDetector(), ("person", "fly")).name == "net"
    assert method_for(None, untaught, classes).name == method_for(None, Source().open()).name == "net"
