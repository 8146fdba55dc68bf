import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba import njit

from workbench.cli import process
from workbench.cli.terminal import show_table, working
from workbench.core.files import replacing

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


def test_a_protected_folder_is_probed_once(tmp_path, monkeypatch):
    attempts = []

    def refuse(path, **_):
        attempts.append(path)
        raise PermissionError

    assert (process._is_writable(tmp_path), list(tmp_path.iterdir())) == (True, [])
    monkeypatch.setattr(Path, "touch", refuse)
    assert (process._is_writable(tmp_path), len(attempts)) == (False, 1)


HALF_WRITTEN = """
import sys, time
from pathlib import Path
from workbench.cli.process import unwinding_when_killed
from workbench.core.files import creating_folder, replacing

with unwinding_when_killed(), creating_folder(Path("set")), replacing(Path("clip.mp4")) as draft:
    draft.write_text("half")
    print(flush=True)
    time.sleep(600)
"""


@pytest.mark.skipif(os.name != "posix", reason="Windows has no plain kill")
@pytest.mark.parametrize(("how", "left"), [("terminate", 0), ("kill", 2)])
def test_a_killed_export_leaves_no_draft_past_the_next_write(tmp_path, how, left):
    def write():
        with replacing(tmp_path / "other.txt") as draft:
            draft.touch()
        return len(list(tmp_path.glob(".*")))

    with subprocess.Popen(
        [sys.executable, "-c", HALF_WRITTEN], cwd=tmp_path, stdout=subprocess.PIPE
    ) as writer:
        try:
            writer.stdout.readline()
            assert write() == 2  # a living writer keeps its drafts
        finally:
            getattr(writer, how)()
    assert (len(list(tmp_path.glob(".*"))), write()) == (left, 0)


def test_a_table_is_plain_in_a_pipe_and_names_stay_text(capsys):
    show_table([("[red]gate[/red]", "x" * 300), ("門", "1")], ("Camera", "Note"))
    lines = ["Camera           Note", f"[red]gate[/red]  {'x' * 300}", "門               1"]
    assert capsys.readouterr().out.splitlines() == lines
