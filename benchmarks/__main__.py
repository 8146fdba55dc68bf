"""Runs the module of this folder that is named: its `run(options)`, after its `add_options(parser)`."""

import argparse
import ast
import importlib
import sys
from pathlib import Path

from workbench.cli.process import prepare
from workbench.core.errors import WorkbenchError

FOLDER = Path(__file__).parent


def summaries() -> dict[str, str]:
    """Read from the source, so that listing the benchmarks imports none of their peers."""
    found = {}
    for path in sorted(FOLDER.glob("[a-z]*.py")):
        module = ast.parse(path.read_bytes())
        if any(isinstance(node, ast.FunctionDef) and node.name == "run" for node in module.body):
            found[path.stem] = (ast.get_docstring(module) or " ").splitlines()[0]
    return found


def main() -> None:
    known = summaries()
    if len(sys.argv) < 2 or sys.argv[1] not in known:
        lines = (f"  {name:16}{summary}" for name, summary in known.items())
        sys.exit("\n".join(["Usage: python -m benchmarks NAME [--help]", *lines]))
    prepare()
    from workbench.core.threads import core_count

    name = sys.argv[1]
    module = importlib.import_module(f"benchmarks.{name}")
    parser = argparse.ArgumentParser(
        f"python -m benchmarks {name}", description=module.__doc__, conflict_handler="resolve"
    )
    parser.add_argument(
        "--data", type=Path, default=FOLDER.parents[1] / "shared" / "data", help="the data folder"
    )
    parser.add_argument(
        "--cache", type=Path, default=FOLDER.parent / ".cache", help="where detections are kept"
    )
    parser.add_argument("--yolox", type=Path, help="YOLOX-Nano as an ONNX file")
    parser.add_argument("--scenes", nargs="+", default=["pets", "tud", "kitti", "caviar", "street"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--threads", type=int, default=core_count())
    getattr(module, "add_options", lambda _: None)(parser)
    try:
        module.run(parser.parse_args(sys.argv[2:]))
    except WorkbenchError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
