"""The command line: a thin layer, with one module a command. JAX loads only when one runs."""

import sys

import typer

import jaxsim
from jaxsim.cli.bench import bench
from jaxsim.cli.evaluate import evaluate
from jaxsim.cli.interrupts import exit_on_interrupt
from jaxsim.cli.listing import list_envs
from jaxsim.cli.play import play
from jaxsim.cli.sweep import sweep
from jaxsim.cli.train import train
from jaxsim.core.errors import InputError
from jaxsim.core.extras import MissingExtraError

FAILED, USAGE_ERROR = 1, 2
_BAD_PATHS = FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError
_HELP = """Run thousands of simulated environments at once.

\b
Examples:
  jaxsim list
  jaxsim evaluate suika --agent random --agent greedy --episodes 16
  jaxsim train --help

\b
Exit status:
    0  success
    1  a failure while running, such as a full disk or a closed pipe
    2  bad input, or a missing extra
  130  stopped by Ctrl-C
"""

app = typer.Typer(
    help=_HELP,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(list_envs)
app.command()(evaluate)
app.command()(play)
app.command()(train)
app.command()(sweep)
app.command()(bench)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"jaxsim {jaxsim.__version__}")
        raise typer.Exit


@app.callback()
def _group(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Show the version and exit."
    ),
) -> None:
    pass


def main() -> None:
    try:
        with exit_on_interrupt():
            try:
                app(prog_name="jaxsim")
            finally:
                print(end="", flush=True)  # Left until Python exits, a failure would be noisy.
    except (InputError, MissingExtraError, *_BAD_PATHS) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(USAGE_ERROR)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            print(f"Error: {error}", file=sys.stderr)
        sys.stdout = None  # What it still holds may be impossible to write.
        sys.exit(FAILED)
