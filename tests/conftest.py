import os

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# As in the fronts. The last bits of a fit follow BLAS's threads, and a local Dask cluster sets these for
# every process that starts after it.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))


@pytest.fixture(autouse=True)
def user_folders(tmp_path_factory, monkeypatch):
    """Each test gets empty user folders, so that none reads or changes the real ones."""
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("WORKBENCH_DATA", str(home / "data"))
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(home / name.lower()))
    return home


@pytest.fixture(autouse=True, scope="session")
def brief_training():
    """The default method takes few steps unless a test asks for more."""
    from workbench.adaptation.methods.net.method import NetSettings

    NetSettings.model_fields["steps"].default = 24
    NetSettings.model_rebuild(force=True)
