"""The matchbench command. Each command imports what it needs only when it runs, to keep --help quick."""

import errno
import sys

import typer

from matchbench.cli.check_gpu import check_gpu
from matchbench.cli.choose import choose
from matchbench.cli.compare import compare
from matchbench.cli.contribute import contribute
from matchbench.cli.datasets import datasets
from matchbench.cli.demo import demo
from matchbench.cli.deploy import deploy
from matchbench.cli.doctor import doctor
from matchbench.cli.export import export
from matchbench.cli.import_ import ImportCommand, import_
from matchbench.cli.matchers import matchers
from matchbench.cli.merge import merge
from matchbench.cli.run import run
from matchbench.cli.site import site
from matchbench.cli.table import table
from matchbench.cli.tune import tune
from matchbench.cli.verify import verify
from matchbench.errors import UserError

app = typer.Typer(
    help="Choose an image matcher from measurements of pose accuracy, runtime, memory and energy.",
    epilog="New here? Try: matchbench demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    demo,
    datasets,
    import_,
    run,
    tune,
    choose,
    compare,
    table,
    deploy,
    site,
    contribute,
    merge,
    export,
    verify,
    matchers,
    doctor,
    check_gpu,
):
    app.command(command.__name__.rstrip("_").replace("_", "-"), cls=ImportCommand if command is import_ else None)(
        command
    )


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="matchbench")
    except UserError as error:
        sys.exit(f"matchbench: {error}")
    except OSError as error:
        advice = " Finished work is kept: make room and run again." if error.errno == errno.ENOSPC else ""
        sys.exit(f"matchbench: {error}.{advice}")
