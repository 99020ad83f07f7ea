"""The `odograph` command.

The modules imported here declare commands. Each imports what it needs when it runs, so that
`--help` is quick.
"""

import sys

import typer

from app.cli import access, demo, match, operate, replay, sample, serve, upload
from odograph.errors import InputError

commands = typer.Typer(
    help="Self-hosted driving analytics from the GPS trajectories you already have.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (serve.serve, serve.api, serve.worker, upload.upload):
    commands.command()(_command)
for _command in (replay.replay, match.match, demo.demo, sample.sample):
    commands.command()(_command)
for _command in (operate.compile, operate.migrate, operate.backup, operate.restore, operate.doctor):
    commands.command(rich_help_panel="Operating")(_command)
commands.add_typer(access.fleets, name="fleets", rich_help_panel="Operating")
commands.add_typer(access.keys, name="keys", rich_help_panel="Operating")


def main() -> None:
    try:
        commands(prog_name="odograph")
    except InputError as error:
        sys.exit(f"odograph: {error.detail}")
    except OSError as error:  # such as a full disk, or a folder that is not the user's
        sys.exit(f"odograph: {error}")
