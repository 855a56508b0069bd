"""Plays a scenario in this process, and stops it for its agents to decide."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from ...common.errors import UserError, suggest
from ...common.times import parse_duration, to_s, to_us
from ...common.user_code import load_file, split_reference
from ...federate.director_link import Director, Look
from ...federate.local_game import LocalGame
from ...model.game import Game
from ...scenarios import Outcome, Scenario
from ...scenarios.playing import local_game
from .commander import Commander
from .seats import Agent, Seats, viewer_for

BUNDLED_AGENTS: dict[str, type[Agent]] = {"commander": Commander, "idle": Agent}


def find_agent(reference: str, find_file: Callable[[Path], Path] = Path) -> type[Agent]:
    """Find a bundled agent, ``file.py:Class`` or ``module:Class``."""
    if found := BUNDLED_AGENTS.get(reference.strip().lower()):
        return found
    (path, name), (module, _, last) = split_reference(reference), reference.strip().rpartition(":")
    if not (module and last):
        raise UserError(
            f"{reference!r} is not a bundled agent, nor file.py:Class. {suggest(reference, BUNDLED_AGENTS)}"
        )
    if path and not find_file(path).is_file():
        raise UserError(f"{path} does not exist. Check the path.")
    try:
        found = getattr(
            load_file(find_file(path)) if path else import_module(module), name if path else last, None
        )
    except ModuleNotFoundError as error:
        raise UserError(f"{reference} needs {error.name}, which is not installed.") from None
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise UserError(f"{module} has no class {last} that extends warclock.analysis.Agent.")
    return found


def interval_us(every: str | float) -> int:
    if (found_us := to_us(parse_duration(every))) < 1000:
        raise UserError(f"An agent cannot decide every {every}. Give a millisecond or more.")
    return found_us


class _LocalDirector(Director):
    def __init__(self, local: LocalGame) -> None:
        self._requests = local.requests
        self._hub, self._events_seen = local.hub, 0

    def look(self) -> Look:
        """The hub is in this thread, so its picture is read in place. Seats have no use for displays or layers."""
        state, time_us = self._hub.state, self._hub.time_us(0.0)
        seen, self._events_seen = self._events_seen, state.feed.events_total
        events = state.feed.events_after(seen) if seen < self._events_seen else []
        return Look(to_s(time_us), state.entities.picture.visible(time_us), events, {}, {}, 0)

    def _ask(self, command: str, **fields: Any) -> Any:
        return self._requests.ask(command, **fields)


class SeatedGame:
    def __init__(self, local: LocalGame, game: Game, every_us: int) -> None:
        self.local, self._every_us, self._time_us = local, every_us, 0
        local.run_until(0)
        self.seats = Seats(_LocalDirector(local), game)

    def play_on(self) -> bool:
        """Play to the next decision, and say whether anything but the time has changed."""
        self._time_us += self._every_us
        end_us = self.local.hub.options.until_us
        self.local.run_until(self._time_us if end_us is None else min(self._time_us, end_us))
        return self.seats.look()


@contextmanager
def seated_game(
    scenario: Scenario, decide_every: str | float, store: str | Path | None = None, seed: int | None = None
) -> Iterator[tuple[SeatedGame, Callable[[], Outcome]]]:
    with local_game(scenario, store, seed=seed) as (local, outcome):
        yield SeatedGame(local, scenario.game, interval_us(decide_every)), outcome


def play_agents(
    scenario: Scenario,
    agents: Mapping[str, Agent],
    decide_every: str | float = "5m",
    store: str | Path | None = None,
    seed: int | None = None,
) -> Outcome:
    """Play to the end in lockstep, with an agent in each named seat. The other seats are left alone."""
    for seat in agents:
        viewer_for(scenario.game, seat)
    with seated_game(scenario, decide_every, store, seed) as (game, outcome):
        while not game.local.hub.ended:
            for seat, agent in agents.items():
                for move in list(agent.act(game.seats.view(seat))):
                    game.seats.give(seat, move)
            game.play_on()
        return outcome()
