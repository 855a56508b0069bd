"""``warclock edit``."""

import secrets
import sys
import threading
import time
from contextlib import closing, suppress
from typing import Annotated

import typer

from ...bus.wire import DEFAULT_HUB
from ...common.errors import UserError

app = typer.Typer()

_USUAL_PORT = 7402  # so that the game has its usual one


@app.command()
def edit(
    scenario: Annotated[
        str | None, typer.Argument(metavar="[SCENARIO]", help="A file, new or not, or a bundled one to copy.")
    ] = None,
    console: Annotated[
        int | None, typer.Option(metavar="PORT", min=0, max=65535, help="Default: 7402, or any free port.")
    ] = None,
    bind: Annotated[
        str, typer.Option(metavar="tcp://HOST:PORT", help="Where Play's hub listens.")
    ] = DEFAULT_HUB,
) -> None:
    """Make or change a scenario on the map, in the browser."""
    from ...console.access import Tokens, links
    from ...console.base_map import BaseMap
    from ...console.editor.source import DraftSource
    from ...console.editor.world_map import WorldMap
    from ...console.launch import listen
    from ...console.server import Server
    from ...scenarios.drafts.draft import Draft
    from ..signals import Signals
    from ..trial_game import TrialGame

    draft, tokens, stopping = Draft.open(scenario), Tokens(secrets.token_urlsafe(32)), threading.Event()
    with suppress(KeyboardInterrupt), Signals(), closing(TrialGame(bind)) as game:
        source = DraftSource(draft, lambda saved: game.start(saved.path))
        base_map: BaseMap | WorldMap = WorldMap()
        if own := source.stand_in.sketch.spec.base_map:
            with suppress(UserError):  # It is among the scenario's mistakes.
                base_map = BaseMap(draft.path.parent / own)
        if isinstance(base_map, WorldMap):
            threading.Thread(target=base_map.prepare, daemon=True).start()

        def keep_checking() -> None:
            if isinstance(base_map, WorldMap):  # The first check loads the simulators, and would starve it.
                base_map.wait_until_shown(stopping.wait)
            source.keep_checking(stopping)

        try:
            with (
                listen("127.0.0.1", console, _USUAL_PORT) as listener,
                Server(source, tokens, listener, base_map),
            ):
                threading.Thread(target=keep_checking, daemon=True).start()
                print(f"Editing {draft.path}. Open this link. Ctrl-C ends it.", file=sys.stderr)
                print(links("127.0.0.1", listener.getsockname()[1], tokens)["director"], flush=True)
                while True:
                    time.sleep(3600)
        finally:
            stopping.set()
            with source.stand_in.lock:
                if draft.is_changed:
                    print(f"The changes that were not saved are in {draft.rescue()}.", file=sys.stderr)
