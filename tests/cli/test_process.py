import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba import njit

from workbench.cli import process
from workbench.cli.terminal import working

ONE_THREAD = """
import psutil, sys
from workbench.cli import main, terminal

counts = []
terminal._TimeLeft.__call__ = lambda *_: counts.append(psutil.Process().num_threads())
code = main("detect yard.mp4 -o out.txt --frames 1-3 --threads 1".split())
print(code, max(counts), "PySide6" in sys.modules, "onnxruntime" in sys.modules)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems start threads of their own")
def test_one_thread_means_one_thread(workbench):
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    ran = subprocess.run([sys.executable, "-c", ONE_THREAD], env=environment, capture_output=True, text=True)
    assert ran.stdout.split() == ["0", "1", "False", "False"], ran.stderr


def test_compiling_is_announced_once(capsys):
    with working():
        assert njit(lambda: 1)() + njit(lambda: 2)() == 3
    assert capsys.readouterr().err.count("Compiling") == 1


def test_progress_shows_the_time_left(capsys, monkeypatch):
    clock = iter([0, 10, 40])
    with working() as progress, monkeypatch.context() as patched:
        patched.setattr("workbench.cli.terminal.monotonic", lambda: 1e9 + next(clock))
        for share in (0.0, 0.1, 0.4):
            progress.part(0, 1, "Detecting").report(share)
    assert capsys.readouterr().err == "Detecting: 40%, 60 s left\n"


def test_a_read_only_install_keeps_its_kernels_elsewhere(monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]})
    monkeypatch.delitem(sys.modules, "numba")
    monkeypatch.setattr(process, "_is_writable", lambda folder: folder.name == "kernels")
    process.prepare()
    assert Path(os.environ.pop("NUMBA_CACHE_DIR")).name == "kernels"
    monkeypatch.setattr(process, "_is_writable", lambda folder: False)
    process.prepare()
    assert Path(os.environ["NUMBA_CACHE_DIR"]).is_dir()
