"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys
from collections.abc import Sequence

from workbench.cli.process import prepare
from workbench.cli.terminal import say
from workbench.core.errors import Cancelled, WorkbenchError


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit code."""
    prepare()
    import typer

    from workbench.cli.commands import app

    try:
        return (
            app(
                sys.argv[1:] if arguments is None else list(arguments),
                prog_name="workbench",
                standalone_mode=False,
            )
            or 0
        )
    except WorkbenchError as error:
        say(f"workbench: {error}")
    except OSError as error:
        say(f"workbench: {error.filename}: {error.strerror}" if error.filename else f"workbench: {error}")
    except MemoryError:
        say("workbench: there is not enough memory for this input")
    except (Cancelled, KeyboardInterrupt, typer.Abort):
        return 130
    except typer.TyperException as error:
        say(f"workbench: {error.format_message()} (see --help)")
        return 2
    return 1
