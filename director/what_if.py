"""Plays a record again up to a time, in this process, and saves the game there for futures to start from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from ..analysis.futures import Start, order_key, pack_past
from ..bus.link import GameOverError
from ..bus.local import LocalLink
from ..clock.controllers import Fixed
from ..common.errors import GameError, UserError
from ..common.settings import fold_key
from ..common.times import format_duration, to_s, to_us
from ..federate.adapters.process import ChildProcess
from ..federate.api import Federate
from ..federate.finding import create, installed_simulator
from ..federate.local_game import join_locally
from ..federate.runner import Runner
from ..hub.checkpoint_format import read_checkpoint
from ..hub.core import Hub
from ..hub.driver import Driver
from ..hub.log_entries import Entered, Script, lacking_outputs
from ..model.events import Event
from ..model.game import encode_layers
from ..scenarios import Scenario
from ..spatial_store.reading import open_store
from ..spatial_store.records import Checkpoint, Notice, Record
from .amending import has_fired, injects_named, layers_named, refuse_other_forces, umpires_edits
from .resuming import Origin, find_origin
from .verifying import as_joined

_MOST_IDLE_ROUNDS = 20


def find_start(
    store: str, run_id: int | None, at: str, overrides: Sequence[str], varied: Sequence[str] = ()
) -> tuple[Scenario, Start]:
    """Return the scenario that the futures play, and their start. Changes apply only to what follows it."""
    refuse_other_forces([*overrides, *varied])
    ends = [each for each in overrides if fold_key(each.partition("=")[0].strip()) == "until"]
    scenario, origin, lines = find_origin(store, run_id, at, ends)
    with open_store(store) as opened:
        overrides = [
            *umpires_edits(opened.run(origin.run_id), origin.time_s, [*overrides, *varied]),
            *overrides,
        ]
    changed = scenario.with_overrides(overrides) if len(overrides) > len(ends) else scenario
    way = _WayThere(scenario, origin, lines[1:])
    start = way.play(injects_named(changed, [*overrides, *varied]))
    with open_store(store) as opened:
        saved = opened.run(origin.run_id).feed(to_s(origin.base.time_us)) if origin.base.data else ()
        return changed, start._replace(
            changed_layers=tuple(sorted(layers_named([*overrides, *varied]))),
            past=pack_past(chain(saved, way.events)),
        )


class _WayThere:
    def __init__(self, scenario: Scenario, origin: Origin, remarks: list[str]) -> None:
        self._scenario, self._origin, self._remarks = scenario, origin, remarks
        self._simulators = dict(scenario.simulators)
        self._guests: dict[str, tuple[str, tuple[str, ...]]] = {}
        self.events: list[Event] = []  # since the checkpoint that it sets out from
        lines = origin.script.lines if origin.script else ()
        saved = read_checkpoint(origin.base.data).hub["members"] if origin.base.data else {}
        joined = {name: (each["command"], each["summoned"]) for name, each in saved.items()}
        entries = (line.entry for line in lines if isinstance(line.entry, Entered))
        joined |= {each.federate: (each.command, each.is_summoned) for each in entries}
        for name, (command, is_summoned) in joined.items():
            reference, settings = (name, ()) if is_summoned else as_joined(command)
            # A site's command may name any file, so only what is installed here is run unasked.
            with suppress(UserError):
                if reference and name not in self._simulators:
                    self._simulators[name] = installed_simulator(reference)
                    self._guests |= {} if is_summoned else {name: (reference, settings)}
        # A gateway would send every future to its network.
        self._left_out = {name for name, each in self._simulators.items() if not each.replayable}
        players = frozenset(self._simulators.keys() - self._left_out)
        self._refuse(lacking_outputs(lines) - players)
        options = origin.options(scenario.hub_options).for_playing_again()
        game = replace(scenario.game, layers=dict(origin.first_layers))
        script = origin.script and Script(lines, origin.script.until_us, players)
        self._hub = Hub(game, options, Fixed(), 0.0, origin.base.data, script)
        self._driver = Driver(self._hub, self._keep)
        self._runners: dict[str, Runner] = {}
        self._prepared: list[Federate] = []
        self._checkpoint: Checkpoint | None = None

    def _keep(self, record: Record) -> None:
        if isinstance(record, Checkpoint):
            self._checkpoint = record
        elif isinstance(record, Event | Notice):
            self.events.append(record if isinstance(record, Event) else record.event)

    @staticmethod
    def _refuse(strangers: frozenset[str] | set[str]) -> None:
        if strangers:
            raise UserError(
                f"{min(strangers)} joined this game from elsewhere, so its futures cannot be played here. "
                "Install its package here, give it a simulator in the scenario, or choose a time before it joined."
            )

    def play(self, overridden_injects: set[str]) -> Start:
        hub, failures = self._hub, []
        try:
            self._play_while(lambda: hub.catching_up.replay is not None)
            if hub.catching_up.failure:
                raise GameError(f"The record cannot be played again that far, as {hub.catching_up.failure}.")
            self._leave_out()
            for id, each in hub.state.injects.planned.items():
                if id in overridden_injects and each.fired_us is not None:
                    raise has_fired(id, each.fired_us)
            hub.state.injects.forget_script_of(overridden_injects)
            hub.checkpoints.request(failures.append)
            self._play_while(lambda: not failures)
        finally:
            for federate in self._prepared:
                federate.teardown()
        if failures[0] or self._checkpoint is None:
            raise GameError(f"The game cannot be saved at that time: {failures[0]}.")
        for name, time_us in hub.catching_up.differences:
            self._remarks.append(
                f"{name} did its step to {format_duration(to_s(time_us))} otherwise than the first time, so the "
                "futures do not start from exactly the recorded game."
            )
        guests = {name: each for name, each in sorted(self._guests.items()) if name in self._holders()}
        origin, layers = self._origin, encode_layers(self._origin.first_layers)
        script = tuple(order_key(*each) for each in self._scenario.hub_options.orders)
        return Start(
            origin.run_id,
            to_us(origin.time_s),
            self._checkpoint.data,
            layers,
            guests,
            tuple(self._remarks),
            script,
        )

    def _holders(self) -> set[str]:
        return {member.name for member in self._hub.roster.holders}

    def _leave_out(self) -> None:
        self._refuse(self._holders() - self._simulators.keys())
        director = LocalLink(self._driver, lambda: None)
        director.send(("hello", {"role": "director"}))
        for name in sorted(self._left_out & self._holders()):
            director.send(("drop", {"request": 0, "name": name}))
            self._remarks.append(f"{name} cannot be played again, so the futures go on without it.")
        self._remarks += [
            f"{name} is a program of its own, so it has fresh chance only if it acts on the request 'reseed'."
            for name in sorted(self._holders() - self._left_out)
            if issubclass(self._simulators[name], ChildProcess)
        ]

    def _play_while(self, goes_on: Callable[[], bool]) -> None:
        idle = 0
        while goes_on():
            replay = self._hub.catching_up.replay
            for name, member in list(self._hub.roster.members.items()):
                is_wanted = replay.needs(name) if replay else member.holds_clock
                if is_wanted and not member.session and name in self._simulators.keys() - self._left_out:
                    self._join(name)
            idle = 0 if self._step() else idle + 1
            if idle > _MOST_IDLE_ROUNDS:
                absent = ", ".join(each.name for each in self._hub.roster.absent()) or "nothing known"
                raise GameError(f"The game cannot be brought to that time: it waits for {absent}.")

    def _join(self, name: str) -> None:
        link, guest = LocalLink(self._driver, self._step), self._guests.get(name)
        federate, game = create(self._simulators[name], name), self._hub.state.game
        settings = guest[1] if guest else ()
        self._runners[name] = join_locally(federate, link, game, self._prepared, not guest, settings)

    def _step(self) -> bool:
        self._driver.advance(0.0)
        replay = self._hub.catching_up.replay
        for runner in sorted(self._runners.values(), key=lambda each: (each.start_us, each.name)):
            if runner.stepping or (replay and (replay.awaited is None or replay.awaited.name != runner.name)):
                continue
            runner.requests.listen(0)
            if runner.may_step:
                with suppress(GameOverError):
                    runner.run_step(runner.end_us)
                return True
        return False
