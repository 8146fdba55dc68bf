"""Run a command in the project's locked environment, setting that up first: `python run.py pytest`.

Needs only Python. Where uv is not installed, it goes into `.uv/` in this folder.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def find_uv() -> str:
    scripts = ROOT / ".uv" / ("Scripts" if os.name == "nt" else "bin")
    found = shutil.which("uv") or shutil.which("uv", path=str(scripts))
    if found:
        return found
    print("Installing uv...", file=sys.stderr)
    venv.create(ROOT / ".uv", with_pip=True)
    subprocess.run([scripts / "python", "-m", "pip", "install", "--quiet", "uv"], check=True)
    return str(scripts / "uv")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        sys.exit(subprocess.call([find_uv(), "run", "--frozen", "--project", str(ROOT), *sys.argv[1:]]))
    except KeyboardInterrupt:
        sys.exit(130)
