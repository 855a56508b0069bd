"""Plays a run again in this process, from its record of inputs, and finds the first step that comes out otherwise."""

import math
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..bus.link import GameOverError
from ..bus.local import LocalLink
from ..clock.controllers import Fixed
from ..common.errors import UserError
from ..common.times import to_s, to_us
from ..federate.api import Federate
from ..federate.finding import create, find_simulator, installed_simulator
from ..federate.local_game import join_locally
from ..federate.runner import Runner
from ..hub.checkpoint_format import read_checkpoint
from ..hub.core import Hub
from ..hub.driver import Driver
from ..hub.log_entries import Entered, Line, Script, Stepped, lacking_outputs
from ..scenarios import Scenario
from ..spatial_store import input_log
from ..spatial_store.reading import Run
from .amending import edited_files, recorded_scenario
from .bases import Base, base_at, lines_after


class Difference(NamedTuple):
    federate: str | None
    time_s: float
    cause: str | None = None  # unless it merely wrote something else


class Verdict(NamedTuple):
    from_s: float
    until_s: float
    steps: int  # that were done again and compared
    taken_as_recorded: list[str]  # the federates whose outputs stood in for them
    difference: Difference | None


class _Player(NamedTuple):
    simulator: type[Federate]
    assignments: tuple[str, ...] = ()


def verify(run: Run, references: Mapping[str, str], on_progress: Callable[[float], None]) -> Verdict:
    """``references`` give the simulators of federates that the scenario does not."""
    steps, recorded, from_s = 0, set[str](), None
    for base, lines, until_us in _stretches(run):
        from_s = to_s(base.time_us) if from_s is None else from_s
        last_s = to_s(until_us - 1)
        scenario = recorded_scenario(run, last_s, edited=edited_files(run, last_s))
        stepped = [line.entry for line in lines if isinstance(line.entry, Stepped)]
        replayable = {each.federate for each in stepped if each.digest is not None}
        players = _find_players(scenario, base, lines, references, replayable)
        if missing := sorted(lacking_outputs(lines) - players.keys()):
            raise UserError(
                f"The scenario does not say what {missing[0]} is, and its outputs were too large to keep. "
                f"Give its simulator with --simulator {missing[0]}=FILE.py:CLASS."
            )
        recorded |= {each.federate for each in stepped} - players.keys()
        again = _Again(run, scenario, base, Script(lines, until_us, frozenset(players)), players)
        difference = again.play(on_progress)
        steps += again.steps
        if difference:
            return Verdict(from_s, difference.time_s, steps, sorted(recorded), difference)
    return Verdict(from_s or 0.0, run.end_time(), steps, sorted(recorded), None)


def _stretches(run: Run) -> Iterator[tuple[Base, list[Line], int]]:
    """Each has one form of the scenario, and ends where that was changed."""
    # A run that went on from an older release's checkpoint has inputs only from there.
    starts = (base_at(run, seconds + to_s(1)) for seconds in run.checkpoint_times())
    is_whole = input_log.is_kept(run.database, run.id)
    base = Base() if is_whole else next((each for each in starts if each.first_entry is not None), None)
    if base is None:
        raise UserError(f"Run {run.id} has no record of its inputs, so it cannot be played again.")
    for until_s in [
        *(each[0] for each in run.scenario.get("earlier", ()) if each[0] > to_s(base.time_us)),
        math.inf,
    ]:
        lines, is_whole = lines_after(run, base, until_s)
        if not is_whole:
            raise UserError(f"Run {run.id}'s record of inputs has a gap, so it cannot be played again.")
        last_us = max([base.time_us, *(line.horizon_us for line in lines)]) + 1
        yield base, lines, last_us if until_s == math.inf else to_us(until_s)
        if until_s < math.inf:
            base = base_at(run, until_s + to_s(1))


def _find_players(
    scenario: Scenario, base: Base, lines: list[Line], references: Mapping[str, str], names: set[str]
) -> dict[str, _Player]:
    commands = (
        {name: each["command"] for name, each in read_checkpoint(base.data).hub["members"].items()}
        if base.data
        else {}
    )
    commands |= {line.entry.federate: line.entry.command for line in lines if isinstance(line.entry, Entered)}
    players = {}
    for name in names:
        reference, assignments = as_joined(commands.get(name))
        if name in references:
            players[name] = _Player(find_simulator(references[name]), assignments)
        elif name in scenario.simulators:
            players[name] = _Player(scenario.simulators[name], assignments)
        elif reference:
            # A site's command may name any file, so only what is installed here is run unasked.
            with suppress(UserError):
                players[name] = _Player(installed_simulator(reference), assignments)
    return players


def as_joined(command: str | None) -> tuple[str | None, tuple[str, ...]]:
    """Return the simulator and settings in a `warclock join` command."""
    with suppress(ValueError):
        match shlex.split(command or ""):
            case ["warclock", "join", _, reference, *options]:
                return reference, tuple(
                    each.removeprefix("--set=") for each in options if each.startswith("--set=")
                )
    return None, ()


class _Again:
    def __init__(
        self, run: Run, scenario: Scenario, base: Base, script: Script, players: dict[str, _Player]
    ) -> None:
        self.steps = 0
        self._players, self._scenario = players, scenario
        options = scenario.hub_options.for_playing_again()
        game = replace(scenario.game, layers=dict(run.first_layers()))
        self._hub = Hub(game, options, Fixed(), 0.0, base.data, script)
        self._driver = Driver(self._hub, lambda _: None)
        self._runners: dict[str, Runner] = {}
        self._prepared: list[Federate] = []

    def play(self, on_progress: Callable[[float], None]) -> Difference | None:
        catching_up = self._hub.catching_up
        try:
            while (replay := catching_up.replay) and not catching_up.differences:
                for name in self._players:
                    if replay.needs(name) and not self._hub.roster.members[name].session:
                        self._join(name)
                if awaited := replay.awaited:
                    try:
                        self._step(awaited.name)
                    except Exception as error:
                        return Difference(
                            awaited.name,
                            to_s(awaited.step.end_us),
                            f"it raised {type(error).__name__}: {error}",
                        )
                self._driver.advance(0.0)
                on_progress(to_s(self._hub.pace.master.horizon_us))
        finally:
            for federate in self._prepared:
                federate.teardown()
        if catching_up.differences:
            name, time_us = catching_up.differences[0]
            return Difference(name, to_s(time_us), catching_up.failure)
        reached_s = to_s(self._hub.pace.master.horizon_us)
        return Difference(None, reached_s, catching_up.failure) if catching_up.failure else None

    def _join(self, name: str) -> None:
        simulator, assignments = self._players[name]
        link, is_checked = LocalLink(self._driver, lambda: None), name in self._scenario.simulators
        federate = create(simulator, name)
        self._runners[name] = join_locally(
            federate, link, self._hub.state.game, self._prepared, is_checked, assignments
        )

    def _step(self, name: str) -> None:
        if runner := self._runners.get(name):
            runner.requests.listen(0)
            if runner.may_step:
                self.steps += 1
                with suppress(GameOverError):
                    runner.run_step(runner.end_us)
