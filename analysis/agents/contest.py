"""One game of a tournament between two agents, each of which commands a whole side."""

from dataclasses import dataclass

from ...common.errors import UserError
from ...model.scores import losses_in
from ...scenarios import Scenario
from ..bundle import Bundle
from ..contest import SIDES, Limits, Pairing, Result, Stopwatch
from ..worker_process import describe
from .playing import find_agent, seated_game
from .seats import Agent


@dataclass(frozen=True)
class SidesArena:
    teams: tuple[str, ...]
    decide_every: str

    @classmethod
    def find(cls, scenario: Scenario, decide_every: str) -> "SidesArena":
        game = scenario.game
        sides = tuple(side for side in game.sides if any(game.hostile(side, other) for other in game.sides))
        if len(sides) != 2 or scenario.hub_options.until_us is None:
            raise UserError(
                f"{scenario.name} is not a tournament game. It needs just two sides that are enemies, and an 'until', "
                "as skirmish has; or two families with a 'brain' and a stop.time, as marines has."
            )
        return cls(sides, decide_every)

    def overrides(self, pairing: Pairing) -> list[str]:
        return [f"seed={pairing.seed}"]

    def agents(self, pairing: Pairing) -> dict[str, str]:
        return dict(zip(self.teams, (pairing.a.brain, pairing.b.brain), strict=True))


class AgentReferee:
    """A side's health is the share of its units that it has not lost."""

    def __init__(self, bundle: Bundle, arena: SidesArena, limits: Limits) -> None:
        self._bundle, self._arena, self._limits = bundle, arena, limits
        self._scenario: Scenario | None = None

    def __call__(self, pairing: Pairing) -> Result:
        self._scenario = self._scenario or self._bundle.scenario([])
        teams, limits, forfeits = self._arena.teams, self._limits, dict[str, str]()
        stopwatches = [Stopwatch(side, limits.turn_s) for side in SIDES]
        agents, fielded = dict[str, Agent](), {team: set[str]() for team in teams}
        with seated_game(self._scenario, self._arena.decide_every, seed=pairing.seed) as (game, _):
            while not (game.local.hub.ended or forfeits):
                for team, entrant, watch in zip(teams, (pairing.a, pairing.b), stopwatches, strict=True):
                    view, kind = game.seats.view(team), find_agent(entrant.brain, self._bundle.file)
                    fielded[team].update(each["id"] for each in view.units)
                    try:
                        with watch.turn(is_timed=entrant.timed):
                            agents[team] = agents.get(team) or kind()
                            moves = list(agents[team].act(view))
                        for move in moves:
                            game.seats.give(team, move)
                    except Exception as error:
                        forfeits[watch.side] = describe(error)
                    if watch.spent_s > limits.game_s:
                        forfeits[watch.side] = f"thought for over {limits.game_s:g} s in one game"
                game.play_on()
            scores, ended = game.local.hub.state.scores.result(), game.local.hub.ended
            lost = tuple(round(sum(losses_in(scores, team, self._scenario.game).values())) for team in teams)
            health = tuple(
                round(1 - count / max(len(fielded[team]), count, 1), 6)
                for team, count in zip(teams, lost, strict=True)
            )
            return Result(game.seats.moment.time, lost, health, forfeits, ended.reason if ended else "", [])
