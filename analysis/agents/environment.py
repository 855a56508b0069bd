"""Any scenario as a PettingZoo environment."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from ...common.errors import UserError, suggest
from ...model.scores import losses_in, sides_of
from ...scenarios import Scenario
from .encoding import TRACK_COLUMNS, UNIT_COLUMNS, Encoding
from .playing import seated_game
from .seats import View, viewer_for

Weights = Mapping[str, float]


class WarclockEnv(ParallelEnv[str, Any, Any]):
    metadata = {"name": "warclock_v1", "render_modes": []}  # noqa: RUF012 - PettingZoo's own form
    render_mode = None

    def __init__(
        self,
        scenario: Scenario,
        seats: Sequence[str],
        decide_every: str | float,
        rewards: Mapping[str, Weights],
        max_units: int | None,
        max_tracks: int,
    ) -> None:
        self._scenario, self._decide_every, self._rewards = scenario, decide_every, rewards
        self._sides = {seat: viewer_for(scenario.game, seat).side or "" for seat in seats}
        self.possible_agents, self._cleanup, self._seed = list(self._sides), ExitStack(), scenario.game.seed
        for seat in rewards.keys() - self._sides.keys():
            raise UserError(
                f"There is a reward for {seat!r}, which is not a seat here. {suggest(seat, seats)}"
            )
        self._start()
        self._observed: dict[str, View] = {}
        self.encodings = {
            seat: Encoding(view, max_units or self._most_units(view.side, view.units), max_tracks)
            for seat, view in self.views.items()
        }
        self.action_spaces, self.observation_spaces = {}, {}
        for seat, each in self.encodings.items():
            shapes = {
                "units": (each.units, len(UNIT_COLUMNS)),
                "tracks": (each.tracks, len(TRACK_COLUMNS)),
                "hours": (1,),
            }
            self.action_spaces[seat] = spaces.MultiDiscrete([len(each.choices)] * each.units)
            self.observation_spaces[seat] = spaces.Dict(
                {key: spaces.Box(-1e6, 1e6, shape) for key, shape in shapes.items()}
            )

    def _most_units(self, side: str, units: Sequence[Any]) -> int:
        later = sum(each.side == side and each.starts_s > 0 for each in self._scenario.game.forces or ())
        return max(sum(bool(each["repertoire"].orders) for each in units) + later, 1)

    def _start(self) -> None:
        self.close()
        self._game, _ = self._cleanup.enter_context(
            seated_game(self._scenario, self._decide_every, seed=self._seed)
        )
        self.agents = list(self.possible_agents)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """With no seed, it plays the one after the last."""
        self._seed = self._seed + 1 if seed is None else seed
        self._start()
        for each in self.encodings.values():
            each.reset()
        self._scores = self._game.local.hub.state.scores.result()
        self._totals = self._weighted_scores()
        return self._observe(has_changed=True)

    @property
    def views(self) -> dict[str, View]:
        return {seat: self._game.seats.view(seat) for seat in self.possible_agents}

    def _observe(self, has_changed: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        """While nothing happens and no track ages, a seat's last view still serves, but for its time."""
        seats, observations, infos = self._game.seats, {}, {}
        for seat, encoding in self.encodings.items():
            if has_changed or self._observed[seat].tracks:
                self._observed[seat] = seats.view(seat)
            view = self._observed[seat]
            observations[seat], infos[seat] = encoding.observe(view), {"action_mask": encoding.mask(view)}
            observations[seat]["hours"][0] = seats.moment.time / 3600
        return observations, infos

    def _weighted_scores(self) -> dict[str, float]:
        scores = {name: each for name, each in self._scores.items() if isinstance(each, int | float)}
        return {
            seat: float(
                sum(scores.get(name, 0) * weight for name, weight in self._weights(seat, scores).items())
            )
            for seat in self.possible_agents
        }

    def _weights(self, seat: str, scores: Mapping[str, Any]) -> Weights:
        if seat in self._rewards:
            return self._rewards[seat]
        game, own = self._scenario.game, self._sides[seat]
        signs = {
            side: -1 if side == own else 1
            for side in sides_of(game)
            if side == own or game.hostile(own, side)
        }
        return {name: sign for side, sign in signs.items() for name in losses_in(scores, side, game)}

    def step(self, actions: Mapping[str, Any]) -> Any:
        if not self.agents or not self._observed:
            raise UserError("No game is on. Call reset.")
        for seat, chosen in actions.items():
            for move in self.encodings[seat].moves(self._observed[seat], np.asarray(chosen).tolist()):
                self._game.seats.give(seat, move)
        has_changed = self._game.play_on()
        hub, seats, before = self._game.local.hub, self.agents, self._totals
        if (scores := hub.state.scores.result()) != self._scores:
            self._scores = scores
            self._totals = self._weighted_scores()
        (observations, infos), ended = self._observe(has_changed), hub.ended
        is_out_of_time = bool(ended and ended.time_us == hub.options.until_us)
        self.agents = [] if ended else seats
        return (
            observations,
            {seat: self._totals[seat] - before[seat] for seat in seats},
            dict.fromkeys(seats, bool(ended) and not is_out_of_time),
            dict.fromkeys(seats, is_out_of_time),
            infos,
        )

    def close(self) -> None:
        self._cleanup.close()
