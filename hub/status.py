"""The state of the game as JSON data, with what holds the clock back in plain words."""

import math
from collections.abc import Callable

from ..common.times import format_duration, to_s
from ..model.messages.status import FederateStatus, Status
from ..model.scores import total_losses
from .checkpoints import Checkpoints
from .ending import Ending
from .game_state import GameState
from .member_states import LOST, MISSING, WORDS, State
from .members import Member
from .options import HubOptions
from .pace import Pace
from .roster import Roster

_BAR_WIDTH = 20
_STANDING_S = 1.0  # so long a wait on one step is worth telling


class Reporter:
    def __init__(
        self,
        options: HubOptions,
        state: GameState,
        roster: Roster,
        pace: Pace,
        checkpoints: Checkpoints,
        ending: Ending,
        now_s: float,
    ) -> None:
        self.warning: str | None = None
        self.hub_pid: int | None = None
        self.differing: set[str] = set()
        # It returns the time to catch up to, and the progress in words.
        self.catching_up: Callable[[], tuple[int, str]] | None = None
        self._options, self._state, self._roster = options, state, roster
        self._pace, self._checkpoints, self._ending = pace, checkpoints, ending
        self._opened_s, self._first_us = now_s, pace.master.horizon_us
        self._started_s: float | None = None

    def note_start(self, now_s: float) -> None:
        if self._started_s is None:
            self._started_s, self._first_us = now_s, self._pace.master.horizon_us

    def wall_s(self, now_s: float) -> float:
        return (self._ending.ended_s or now_s) - self._opened_s

    def status(self, now_s: float) -> Status:
        pace, feedback, ended = self._pace, self._pace.feedback, self._ending.ended
        time_us = self._ending.time_us(now_s)
        horizon_us, started, absent = pace.master.horizon_us, self._roster.started, self._roster.absent()
        catching_up = None
        if self.catching_up:
            time_us, catching_up = self.catching_up()
            horizon_us, started = time_us, False
            absent = [each for each in absent if each.tape or each.state in MISSING]
        running = started and pace.is_running
        awaited = self._awaited(now_s) if running else None
        limiter = absent[0] if absent and not ended else (awaited or pace.limited_by) if running else None
        played_s = 0.0 if self._started_s is None else (self._ending.ended_s or now_s) - self._started_s
        scores = self._state.scores.result()
        return {
            "name": self._state.game.name,
            "start": self._state.game.start.isoformat(),
            "lockstep": self._state.game.lockstep,
            "controller": self._options.controller,
            "sim_time": to_s(time_us),
            "horizon": to_s(horizon_us),
            "wall_time": self.wall_s(now_s),
            "requested_rate": None if pace.requested_rate == math.inf else pace.requested_rate,
            "rate": pace.shown_rate if running and not awaited else 0.0,
            "recent_rate": pace.recent_rate,
            "achieved_rate": to_s(time_us - self._first_us) / played_s if played_s else 0.0,
            "started": started,
            "paused": pace.paused and time_us >= pace.master.horizon_us,
            "pausing": pace.paused and time_us < pace.master.horizon_us,
            "pause_at": None if pace.pause_at_us is None else to_s(pace.pause_at_us),
            "until": None if self._options.until_us is None else to_s(self._options.until_us),
            "ended": ended
            and {"outcome": ended.outcome, "reason": ended.reason, "not_saved": self._ending.not_saved},
            "limited_by": limiter and limiter.name,
            "holding": " ".join(filter(None, [catching_up, self._holding(absent, awaited, time_us)])),
            "warning": self.warning,
            "tardiness_limit": self._options.tardiness_limit,
            "tardiness": max((member.load.tardiness for member in self._roster.holders), default=0.0),
            "b": feedback.b if feedback else 0,
            "mt": feedback.mt if feedback else 0,
            "nt": feedback.nt if feedback else 0,
            "h": feedback.h if feedback else 0,
            "measures": pace.measures,
            "measures_over_limit": pace.measures_over_limit,
            "tempo": pace.tempo.describe(),
            "tempo_quiet_at": pace.tempo.quiet_at_s(time_us),
            "players_present": sorted(pace.tempo.audience),
            "last_checkpoint": None if self._checkpoints.last_us is None else to_s(self._checkpoints.last_us),
            "run": self._state.run,
            "differs": sorted(self.differing),
            "turn": pace.turns and pace.turns.status(time_us),
            "hub_pid": self.hub_pid,
            "entities": len(self._state.entities.picture.slot_of),
            "tuples": self._state.tuples.count,
            "events": dict(self._state.feed.event_counts),
            "scores": scores,
            "losses": total_losses(scores, self._state.game),
            "federates": [_federate(member, time_us) for member in self._roster.members.values()],
        }

    def _awaited(self, now_s: float) -> Member | None:
        """Return the federate whose step has stopped the clock. It may be too busy to say so itself."""
        master = self._pace.master
        hindmost = min(self._roster.holders, key=lambda member: member.step.end_us, default=None)
        is_due = hindmost and not hindmost.step.is_setup and hindmost.step.end_us <= master.horizon_us
        return (
            hindmost
            if is_due and not self._ending.ended and master.standing_for_s(now_s) > _STANDING_S
            else None
        )

    def _holding(self, absent: list[Member], awaited: Member | None, time_us: int) -> str:
        pace = self._pace
        if ended := self._ending.ended:
            return f"The game has ended: {ended.reason}"
        if pace.trouble:
            return f"The clock is stopped: {pace.trouble}"
        for member in absent:
            if member.state is State.FAILED:
                problem = member.absence.problem
                return (
                    f"{member.name} failed, and holds the clock until it is restarted or dropped: {problem}"
                )
            if member.state is State.AWAY:
                return f"{member.name} was shut down, and holds the clock until it rejoins or is dropped."
            if member.state in LOST:
                return f"{member.name} is silent, and holds the clock until it returns or is dropped."
            if (share := member.rebuilt_share) is not None:
                bar = ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
                return f"{member.name} is doing its steps again: [{bar}] {share:.0%}"
        if waiting := [member.name for member in absent if not member.is_ready]:
            return f"Waiting for {', '.join(waiting)} to be ready."
        if self.catching_up:
            return ""
        if saving := self._checkpoints.awaited():
            return f"Waiting for {', '.join(saving)} to save a checkpoint."
        if pace.turns and pace.turns.is_planning(time_us):
            return pace.turns.describe(time_us)
        if pace.paused:
            return pace.pause_cause or "The game is paused."
        if awaited and time_us == self._state.feed.failover_us:  # The clock stood for want of a hub.
            return f"Another hub has taken over, and the clock waits for {awaited.name}."
        if awaited:
            return f"{awaited.name} is in a long step, and the clock waits for it."
        if member := pace.limited_by:
            if member.declared.max_rate == pace.ceiling:
                return pace.ceiling_cause
            if member.load.bias > self._options.tardiness_limit:
                return f"{member.name} has fallen behind, and the clock is slowing for it."
            return f"{member.name} sets the pace: it is the slowest federate."
        if pace.ceiling_cause and (quiet_at_s := pace.tempo.quiet_at_s(time_us)):
            return (
                f"{pace.ceiling_cause} If all stays quiet, it speeds up at T+{format_duration(quiet_at_s)}."
            )
        return pace.ceiling_cause or "Nothing holds the clock back."


def _federate(member: Member, time_us: int) -> FederateStatus:
    playing = member.holds_clock or member.is_started
    behind = playing and member.step.end_us <= time_us
    load = member.load
    return {
        "name": member.name,
        "state": WORDS[member.state],
        # Between its steps a federate stands at the clock's time. Otherwise it is at its last step's end.
        "sim_time": to_s(time_us if playing and not behind else member.step.progress_us),
        "lag_s": to_s(time_us - member.step.end_us) if behind else 0.0,
        "step_s": to_s(member.declared.step_us) if member.has_played else None,
        "tardiness": load.tardiness if playing else 0.0,
        "period_s": load.period_s,
        "capacity": 1 / load.cost if load.cost_known and load.cost else None,
        "round_trip_s": member.round_trip_s,
        "measures": load.measures,
        "measures_over_limit": load.measures_over_limit,
        "observer": member.declared.observer,
        "can_save": member.declared.can_save,
        "problem": member.absence.problem,
        "command": member.command,
    }
