"""The table of commands, in the order that `--help` lists them."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from workbench.cli import files, footage, window
from workbench.cli.process import pause_collector

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help, which starts in half the time
    context_settings={"help_option_names": ["-h", "--help"]},
)


class _WithMethods(TyperCommand):
    """Reads the table of methods only when its own help is asked for."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from workbench.adaptation.methods.table import DEFAULT_METHOD, METHODS

        with formatter.section(f"Methods (default: {DEFAULT_METHOD})"):
            formatter.write_dl([(name, method.summary) for name, method in METHODS.items()])


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Adapt an object detector to your own camera. With no command, the app opens."""
    if version:
        from importlib import metadata

        print(metadata.version("detector-workbench"))
        raise typer.Exit
    if context.invoked_subcommand in ("detect", "track", "adapt", "evaluate"):
        pause_collector()  # until `working` starts
    if context.invoked_subcommand is None:
        window.open_window()


app.command("open")(window.open_window)
app.command()(window.demo)
app.command()(footage.detect)
app.command(cls=_WithMethods)(footage.adapt)
app.command()(footage.track)
app.command()(files.evaluate)
app.command()(files.train)
app.command()(files.convert)
app.command()(files.export)
app.command()(files.info)
app.command()(files.batch)
