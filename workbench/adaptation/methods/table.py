"""Every method. A row here puts one in the app, the command line and the benchmarks."""

from workbench.adaptation.method import Method
from workbench.adaptation.methods.papers.cascade import incremental, milboost, uimil
from workbench.adaptation.methods.papers.ferns import methods as ferns
from workbench.adaptation.methods.scene import method as scene
from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Detector

_ROWS = [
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
DEFAULT_METHOD = "scene"


def methods_for(base: Detector) -> list[Method]:
    """The methods that can adapt this detector."""
    return [method for method in METHODS.values() if base.kind == "cascade" or not method.needs_cascade]


def method_for(name: str, base: Detector) -> Method:
    if name not in METHODS:
        raise WorkbenchError(f"there is no method {name!r}; the methods are {', '.join(METHODS)}")
    fitting = methods_for(base)
    if METHODS[name] not in fitting:
        raise WorkbenchError(
            f"{name} changes a cascade's own trees, so it needs the bundled detector or one from `workbench "
            f"train`; the methods that fit this detector are {', '.join(method.name for method in fitting)}"
        )
    return METHODS[name]
