"""``warclock ctl``: direct a running game from another terminal."""

import typer

from . import desk, game, injects, units  # noqa: F401  Each adds its subcommands.
from .group import ctl

app = typer.Typer()
app.add_typer(ctl, name="ctl")
