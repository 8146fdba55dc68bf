"""Every method. A row here puts one in the app, the command line and the benchmarks."""

from collections.abc import Sequence

from workbench.adaptation.method import Method
from workbench.adaptation.methods.net import method as net
from workbench.adaptation.methods.papers.cascade import incremental, milboost, uimil
from workbench.adaptation.methods.papers.ferns import methods as ferns
from workbench.adaptation.methods.scene import method as scene
from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Detector

_ROWS = [
    net.METHOD,
    scene.METHOD,
    incremental.METHOD,
    milboost.METHOD,
    uimil.METHOD,
    ferns.FERNS,
    ferns.BOOSTED_FERNS,
    ferns.MIL_FERNS,
    ferns.BOOSTED_MIL_FERNS,
]
METHODS = {method.name: method for method in _ROWS}
DEFAULT_METHOD = "net"


def methods_for(base: Detector, classes: Sequence[str] = ()) -> list[Method]:
    """The methods that can adapt this detector to those classes; by default, to its own."""
    return [method for method in METHODS.values() if not method.problem_with(base, classes)]


def default_method(base: Detector, classes: Sequence[str] = ()) -> Method:
    """The usual one, or `scene` for another tool's boxes: its detector goes on taking that tool's boxes."""
    is_fed = base.kind == "recorded" and all(map(base.knows_class, base.card.classes))
    if is_fed and not scene.METHOD.problem_with(base, classes):
        return scene.METHOD
    return METHODS[DEFAULT_METHOD]


def method_for(name: str | None, base: Detector, classes: Sequence[str] = ()) -> Method:
    """The method of that name, or the default. If it does not fit, the error names those that do."""
    name = name or default_method(base, classes).name
    if name not in METHODS:
        raise WorkbenchError(f"there is no method {name!r}; the methods are {', '.join(METHODS)}")
    if problem := METHODS[name].problem_with(base, classes):
        fitting = ", ".join(method.name for method in methods_for(base, classes))
        raise WorkbenchError(f"{problem}; the methods that fit are {fitting}" if fitting else problem)
    return METHODS[name]
