"""Makes a run's hub, and its place in the store."""

import contextlib
import math
import time
from dataclasses import replace
from pathlib import Path

from ..clock.controllers import make_controller
from ..common.errors import GameError, UserError
from ..common.times import format_duration, to_s, to_us
from ..hub.core import Hub
from ..hub.log_entries import Departed, Submitted, Took, lacking_outputs
from ..hub.options import HubOptions
from ..scenarios.names import file_stem
from ..scenarios.playing import run_info
from ..scenarios.scenario import Scenario
from ..spatial_store import journal
from ..spatial_store.locations import is_postgis
from ..spatial_store.reading import open_store
from ..spatial_store.recorder import KEEPERS_LOCK
from ..spatial_store.recording import Recording
from ..spatial_store.records import Logged
from .bases import lines_after
from .briefing import Briefing
from .hosting import Hosting
from .resuming import Origin, find_origin

_ROLLING_CHECKPOINT_EVERY_S = 20.0
_STORE_CATCHES_UP_WITHIN_S = 60.0
_STORE_IS_BACK_WITHIN_S = 5.0


def hosted_options(scenario: Scenario, hosting: Hosting, origin: Origin | None) -> HubOptions:
    options = scenario.hub_options
    options = replace(
        options,
        start_paused=hosting.paused,
        checkpoint_at_end=True,
        keeps_log=True,
        tempo=options.tempo if hosting.tempo else [],
        standby=options.standby if hosting.launch else {},
        rolling_every_s=None if options.checkpoint_every_us is None else _ROLLING_CHECKPOINT_EVERY_S,
    )
    return origin.options(options) if origin else options


def open_run(
    briefing: Briefing, scenario: Scenario, options: HubOptions, origin: Origin | None
) -> tuple[Hub, Recording]:
    """The hub is made first, so that a game which cannot go on leaves the store as it was."""
    store = briefing.hosting.store
    game = replace(scenario.game, layers=dict(origin.first_layers if origin else scenario.game.layers))
    checkpoint, script = (origin.base.data, origin.script) if origin else (None, None)
    hub = Hub(game, options, make_controller(options.controller), time.monotonic(), checkpoint, script)
    info = run_info(scenario, scenario.game)
    info.scenario["console"] = briefing.console and briefing.console._asdict()
    info.scenario["hosting"] = briefing.hosting.options()
    recording = Recording(
        store, origin.describe(info) if origin else info, keeper=briefing.folder / KEEPERS_LOCK
    )
    beside = Path(file_stem(game.name)) if is_postgis(store) else Path(store).with_suffix("")
    game.output_folder = Path(f"{beside}-run-{recording.run_id}").absolute()
    return hub, recording


def open_earlier(
    briefing: Briefing, hub: Hub, recording: Recording, time_us: int
) -> tuple[Hub, Recording, Origin]:
    """Open the run that a rewind goes on with. It keeps the director's present rate and tempo rules."""
    _wait_for_store(recording)
    scenario, origin, _ = find_origin(
        briefing.hosting.store, recording.run_id, to_s(time_us), (), briefing.scenario
    )
    if hub.pace.paused and hub.time_us(time.monotonic()) == time_us:
        _check_something_was_done(briefing.hosting.store, origin)
    origin = _with_outputs_of_absent(origin, hub, recording)
    options = replace(
        hosted_options(scenario, briefing.hosting, origin),
        start_paused=True,
        rate=hub.pace.requested_rate,
        tempo=hub.pace.tempo.rules,
        resumed=frozenset(),
    )
    return *open_run(briefing, scenario, options, origin), origin


def _check_something_was_done(store: str, origin: Origin) -> None:
    """A rewind to where the game stands serves only to take back what was done in that pause."""
    with open_store(store) as opened:
        lines, _ = lines_after(opened.run(origin.run_id), origin.base, math.inf)
    acts = (each for each in lines if isinstance(each.entry, Submitted | Took | Departed))
    if not any(each.clock_us >= to_us(origin.time_s) for each in acts):
        raise UserError(
            f"The game already stands at T+{format_duration(origin.time_s)}, with nothing there to take back. "
            "Give an earlier time."
        )


def _wait_for_store(recording: Recording) -> None:
    is_stored, began_s = recording.marker(), time.monotonic()
    while not is_stored():
        if time.monotonic() - began_s > (
            _STORE_IS_BACK_WITHIN_S if recording.is_away else _STORE_CATCHES_UP_WITHIN_S
        ):
            raise GameError(f"The store does not have the game so far. {recording.warning or 'Try again.'}")
        time.sleep(0.01)


def _with_outputs_of_absent(origin: Origin, hub: Hub, recording: Recording) -> Origin:
    """While the journal still has their commits, those that have left or failed need not do their steps again."""
    script, first = origin.script, origin.base.first_entry
    present = {member.name for member in hub.roster.holders if member.is_present}
    if script is None or first is None or script.recomputed <= present:
        return origin
    outputs: dict[int, bytes | None] = {}
    with contextlib.suppress(FileNotFoundError):  # The recorder may just have deleted the oldest file.
        logged = (each for each in journal.read_all(recording.handover.folder) if isinstance(each, Logged))
        outputs = {each.number: each.outputs for each in logged if each.number >= first}
    lines = [
        line
        if line.outputs or getattr(line.entry, "federate", None) in present
        else line._replace(outputs=outputs.get(number))
        for number, line in enumerate(script.lines, first)
    ]
    return origin._replace(script=script._replace(lines=lines, recomputed=lacking_outputs(lines)))
