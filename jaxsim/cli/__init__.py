"""The command line: a thin layer, with one module a command. JAX loads only when one runs."""

import sys

import typer

from jaxsim.cli.evaluate import evaluate
from jaxsim.cli.sweep import sweep
from jaxsim.cli.train import train
from jaxsim.core.errors import InputError
from jaxsim.core.extras import MissingExtraError

USAGE_ERROR = 2

app = typer.Typer(
    help="Run thousands of simulated environments at once.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(evaluate)
app.command()(train)
app.command()(sweep)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="jaxsim")
    except (InputError, MissingExtraError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(USAGE_ERROR)
