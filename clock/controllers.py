"""Rate controllers: each turns a cycle's feedback into the effective rate."""

import math
from typing import Protocol

from ..common.errors import UserError, suggest
from ..common.times import MAX_RATE, MIN_RATE
from .feedback import Feedback
from .probe import MEASURE_EVERY_S, STEPS_PER_PERIOD

WARNING_AT = 0.6  # of the limit: a backlog is forming, though nothing is late yet
_TRACE = 0.01
_MOST_CLIMB = 1.2  # as a power of e, in one cycle, however long that is


class Controller(Protocol):
    adapts: bool = True  # Otherwise, at `max`, time is granted as fast as steps are done.
    minds_backlog: bool = False  # A backlog ends a cycle early, so that it hears at once.

    def update(self, feedback: Feedback) -> float:
        """Return the rate for the next cycle. It is not called while the game is paused."""
        ...

    def aim(self, ceiling: float) -> float:
        """Return the rate to use at once, when the game starts or the requested rate changes."""
        ...

    def relieve(self) -> None:
        """Hear that a federate has left, so that what was learned of the load may no longer hold."""


class Fixed(Controller):
    """Does not adapt. Only the lag bound holds it back."""

    adapts = False

    def update(self, feedback: Feedback) -> float:
        return feedback.ceiling

    def aim(self, ceiling: float) -> float:
        return ceiling


class _Adaptive(Controller):
    """Keeps a sustainable rate, and runs below it for as long as there is a backlog to drain."""

    # A requested rate is given up only after so long a spell of falling behind, which calm slowly wipes out.
    PATIENCE_S, FORGIVEN_PER_S = 0.5, 0.15
    SLOWEST_DRAIN = 0.05  # of the sustainable rate

    def __init__(self) -> None:
        self.sustainable = self._ceiling = self._request = 1.0
        self._strain_s = self._previous_b = 0.0

    def _adapt(self, feedback: Feedback) -> float:
        """Move the sustainable rate, and return the share of it to withhold for now."""
        raise NotImplementedError

    def _best_guess(self, ceiling: float) -> float:
        """Return the rate to try when the old request no longer holds the game."""
        raise NotImplementedError

    def _strain(self, feedback: Feedback) -> float:
        if feedback.b <= feedback.limit:
            return -self.FORGIVEN_PER_S
        return 1.0 if feedback.b >= self._previous_b else 0.0

    def aim(self, ceiling: float) -> float:
        self._request = ceiling
        if self.sustainable >= self._ceiling:
            self.sustainable = max(self.sustainable, self._best_guess(ceiling))
        return self._settle(ceiling)

    def update(self, feedback: Feedback) -> float:
        strain_s = self._strain_s + self._strain(feedback) * feedback.cycle_s
        self._strain_s, self._previous_b = _clip(strain_s, 0.0, self.PATIENCE_S), feedback.b
        if self.sustainable >= feedback.ceiling and self._strain_s < self.PATIENCE_S:
            return self._settle(feedback.ceiling)
        withheld = self._adapt(feedback)
        return self._settle(feedback.ceiling) * _clip(1 - withheld, self.SLOWEST_DRAIN, 1.0)

    def _settle(self, ceiling: float) -> float:
        """Clamping the sustainable rate itself keeps it from winding up behind the ceiling."""
        self._ceiling = ceiling
        self.sustainable = min(max(self.sustainable, MIN_RATE), ceiling, MAX_RATE)
        return self.sustainable


def _clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def _step_s(feedback: Feedback) -> float:
    """Return what the longest step costs, which is how long news of a change of rate takes to come."""
    return feedback.period_s / STEPS_PER_PERIOD


def _is_idle(feedback: Feedback) -> bool:
    """With long steps, the trace of an old delay lingers in the measures for a period or more."""
    trace = _TRACE * (1 - MEASURE_EVERY_S / feedback.period_s)
    return feedback.all_reported and feedback.mt <= trace


class Heuristic(_Adaptive):
    """Uses the four figures of tardiness, and nothing of what a step costs but the probe's period.

    b says when to cut, and b and nt how deep. mt says how much backlog to drain, and how much room is left to
    climb into. h says how far to trust that room.
    """

    DRAIN_FROM = 0.55  # of the limit. A step in hand accounts for up to half of the default limit.
    DRAIN_OVER_S, HALVED_AFTER_S = 0.022, 0.125
    STEPS_TO_REACT = 0.3  # Both of those times grow by so much of a step, since news comes once a step.
    FIRST_CUT = 0.92
    FULL_CUT_AT = 3.0  # the bias in limits, plus the late measures
    SLOW_CLIMB_PER_S, BRISK_CLIMB_PER_S = 0.05, 0.65  # Climbs are powers of e.
    CLIMB_GROWS_OVER_S = 12.0
    EAGERNESS_FACTOR = 2.0  # Each idle cycle multiplies eagerness by this, and any other divides it.
    DRAIN_TELLS_FOR_S = 0.45  # Idleness so soon after a drain is no sign of room.
    FALSE_ALARM_PERIODS = 5  # A first long step reads as late, until the probe's period has grown to fit it.

    def __init__(self) -> None:
        super().__init__()
        self._last_cut_rate = self._spell_s = self._delay_s = self._draining_s = 0.0
        # Until the first cut, the capacity may be anything.
        self._since_cut_s = self._eagerness_per_s = math.inf
        self._given_up: tuple[float, float] | None = None  # a requested rate, and the probe's period then

    def relieve(self) -> None:
        self._since_cut_s = math.inf
        if self._request < math.inf:
            self.sustainable = self._request

    def _best_guess(self, ceiling: float) -> float:
        return ceiling if ceiling < math.inf else self._last_cut_rate

    def _adapt(self, feedback: Feedback) -> float:
        if self._given_up and feedback.period_s > self.FALSE_ALARM_PERIODS * self._given_up[1]:
            self.sustainable, self._given_up = self._given_up[0], None
            self._since_cut_s = self._eagerness_per_s = math.inf
            return 0.0
        warning, reaction_s = WARNING_AT * feedback.limit, self.STEPS_TO_REACT * _step_s(feedback)
        delay_s = max(feedback.b, feedback.mt) * feedback.period_s
        easing, self._delay_s = delay_s < self._delay_s, delay_s
        warned = max(feedback.b, feedback.mt) > warning
        # Draining again and again keeps the bias down, and would hide a rate that is a little too high.
        # With no bias at all, the delays are jitter.
        relapsed = warned and self._draining_s > 0 and not easing and feedback.b > 0
        self._draining_s = self.DRAIN_TELLS_FOR_S if warned else self._draining_s - feedback.cycle_s
        if relapsed or feedback.b > warning:
            self._cut(feedback, easing, reaction_s)
        elif not warned and (feedback.all_reported or feedback.mt):  # Silence is no news of room.
            self._climb(feedback, room=1 - feedback.mt / warning)
        backlog_s = delay_s - self.DRAIN_FROM * feedback.limit * feedback.period_s
        return backlog_s / (self.DRAIN_OVER_S + reaction_s)

    def _cut(self, feedback: Feedback, easing: bool, reaction_s: float) -> None:
        """The greater an overload, the longer its backlog takes to drain, so the cut grows with that time."""
        if self.sustainable >= feedback.ceiling:
            self._given_up = self.sustainable, feedback.period_s
        if self._since_cut_s:
            self.sustainable *= self.FIRST_CUT
            self._spell_s = self._since_cut_s = self._eagerness_per_s = 0.0
        if feedback.nt or not easing:
            gravity = min(1.0, (feedback.b / feedback.limit + feedback.nt) / self.FULL_CUT_AT)
            lost_s = gravity * feedback.cycle_s
            self._spell_s += lost_s
            self.sustainable *= 1 - lost_s / (self.HALVED_AFTER_S + reaction_s + self._spell_s)
        self._last_cut_rate = self.sustainable

    def _climb(self, feedback: Feedback, room: float) -> None:
        """Climb steadily, the faster the longer the calm. Climb eagerly while the measures find all idle."""
        cycle_s = feedback.cycle_s
        pace = min(1.0, cycle_s / _step_s(feedback))  # A step longer than a cycle brings news less often.
        self._since_cut_s += pace * cycle_s
        calm_s = (
            min(feedback.h * pace * cycle_s, self._since_cut_s) if self._since_cut_s < math.inf else math.inf
        )
        confidence = room + (calm_s / self.CLIMB_GROWS_OVER_S) ** 2
        climb_per_s = min(self.SLOW_CLIMB_PER_S * confidence, self.BRISK_CLIMB_PER_S)
        eagerness_per_s = min(self._eagerness_per_s, _MOST_CLIMB / cycle_s)
        if not _is_idle(feedback):
            self._eagerness_per_s = eagerness_per_s / self.EAGERNESS_FACTOR
        elif self._draining_s <= 0:
            climb_per_s = max(self.EAGERNESS_FACTOR * eagerness_per_s, self.BRISK_CLIMB_PER_S)
            self._eagerness_per_s = climb_per_s
        self.sustainable *= math.exp(pace * min(climb_per_s * cycle_s, _MOST_CLIMB))


class Predictive(_Adaptive):
    """Keeps the dearest federate busy for a share of the time that it learns, and drains any backlog."""

    minds_backlog = True
    LEAST_BUSY_SHARE, MOST_BUSY_SHARE, SHARE_GAIN_PER_S = 0.55, 0.975, 0.12
    # Those who stay may have needed the margin, and to learn it again costs lateness.
    RELIEVED_BUSY_SHARE = 0.92
    WANTED_LATE_SHARE = 0.006
    LOAD_CHANGED_AT = 4.0  # limits: such a bias comes of a new load, and says nothing of the margin
    # Under a tight max_lag no backlog can form: the clock stands instead, also for delays that are no
    # federate's cost. The trim keeps that standing time at a part of the tardiness limit.
    WANTED_HELD, TRIM_GAIN_PER_S, LEAST_TRIM, MOST_TRIM = 0.35, 3.0, 0.03, 1.15
    STALLED_HELD = 0.8  # A clock that hardly moves is waiting out a stall, whatever the rate.
    HARMLESS_BACKLOG_S, DRAIN_OVER_S, DRAIN_OVER_STEPS, BIAS_DRAIN = 0.003, 0.035, 0.25, 1.8
    BLIND_CLIMB_PER_S, FIRST_STEP_WITHIN_S = 3.5, 0.25  # Nothing is known of the cost until a step is done.
    OVERLOAD_STRAIN = 0.25

    def __init__(self) -> None:
        super().__init__()
        self._busy_share, self._trim, self._cost = self.MOST_BUSY_SHARE, 1.0, 0.0

    def relieve(self) -> None:
        self._busy_share = max(self._busy_share, self.RELIEVED_BUSY_SHARE)
        self._trim, self._strain_s = 1.0, 0.0

    def update(self, feedback: Feedback) -> float:
        self._cost = feedback.cost
        return super().update(feedback)

    def _best_guess(self, ceiling: float) -> float:
        if self._cost:
            return self._busy_share * self._trim / self._cost
        return ceiling if ceiling < math.inf else self.sustainable

    def _strain(self, feedback: Feedback) -> float:
        if feedback.b <= feedback.limit and feedback.cost * feedback.ceiling > 1:
            return self.OVERLOAD_STRAIN
        return super()._strain(feedback)

    def _adapt(self, feedback: Feedback) -> float:
        late = feedback.b > feedback.limit
        if feedback.b < self.LOAD_CHANGED_AT * feedback.limit:
            # A short cycle's measure still stands for a whole interval. A long step's many are one event.
            late_s = feedback.busiest_late_share * max(feedback.cycle_s, MEASURE_EVERY_S)
            error_s = self.WANTED_LATE_SHARE * feedback.cycle_s - late_s / max(1.0, feedback.period_s)
            share = self._busy_share + self.SHARE_GAIN_PER_S * error_s
            self._busy_share = _clip(share, self.LEAST_BUSY_SHARE, self.MOST_BUSY_SHARE)
        if feedback.cost and feedback.held_share < self.STALLED_HELD:
            error = self.WANTED_HELD * feedback.limit - feedback.held_share
            trim = self._trim * math.exp(self.TRIM_GAIN_PER_S * feedback.cycle_s * error)
            self._trim = _clip(trim, self.LEAST_TRIM, self.MOST_TRIM if feedback.held_share else 1.0)
        if feedback.cost:
            guess = self._best_guess(feedback.ceiling)
            self.sustainable = min(guess, self.sustainable) if late else guess
        elif not late:
            climbed = self.sustainable * math.exp(min(self.BLIND_CLIMB_PER_S * feedback.cycle_s, _MOST_CLIMB))
            self.sustainable = max(climbed, feedback.step_s / self.FIRST_STEP_WITHIN_S)
        backlog_s = feedback.backlog_s - self.HARMLESS_BACKLOG_S
        withheld = backlog_s / (self.DRAIN_OVER_S + self.DRAIN_OVER_STEPS * _step_s(feedback))
        return max(withheld, self.BIAS_DRAIN * feedback.b * late)


def make_controller(name: str) -> Controller:
    """Return a new controller from the ``warclock.controllers`` entry points."""
    from importlib.metadata import entry_points

    known = {point.name.lower(): point for point in entry_points(group="warclock.controllers")}
    if name.lower() not in known:
        raise UserError(f"There is no controller {name!r}. {suggest(name, known)}")
    return known[name.lower()].load()()
