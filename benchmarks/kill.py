"""Kills a working process at random moments, and checks each time that the project has every edit."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tests.support.kill import kill_repeatedly


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--times", type=int, default=200)


def run(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORKBENCH_DATA"] = folder
        landed = kill_repeatedly(Path(folder), options.times, options.seeds[0])
    kinds = ", ".join(f"{times} during {kind}" for kind, times in landed.items())
    print(f"{options.times} kills ({kinds}): the project opened every time, with nothing lost.")
