"""A running game as a source. However many pages are open, the hub is asked a few times a second at most."""

import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from ..bus.link import GameOverError
from ..common.errors import GameError, UserError
from ..hub.feed import KEPT_EVENTS
from ..model.displays import Overlay, Panel
from ..model.events import Event
from ..model.game import Side
from ..model.messages.status import Status
from ..model.picture import Entities
from ..model.view.correspondence import READ
from ..model.view.knowledge import Knowledge
from ..model.view.told import sides_told
from ..model.view.tracks import CONTACT, MAX_SIDES, Track, Tracks, sides_after
from ..model.view.truth import FederatePanel, GoneStatus, Moment, World
from ..spatial_store.storable import clean_text
from .feed import Feed, FeedPage, FeedQuery
from .hub_lines import Line, Poll
from .source import TRAIL_BUDGET, TRAIL_MOMENTS, ChartPoint

if TYPE_CHECKING:
    from ..federate.director_link import Director, Look

_SAMPLE_EVERY_S = 1.0
_CHART_SAMPLES = 600
_TRAIL_EVERY_S = 1.5
_MOST_UNREAD_EVENTS = KEPT_EVENTS // 10
_SURVEYED_PER_PERIOD = 300  # entities


class _EventKey(NamedTuple):
    """What an event from the hub has in common with its copy in the store."""

    time_us: int
    words: tuple[str | None, ...]


def _key(event: Event) -> _EventKey:
    words = (event.kind, event.source, event.side, event.entity, event.text)
    return _EventKey(event.time_us, tuple(map(clean_text, words)))


def _worth_trails(entities: Entities) -> Entities:
    """Judge each side by its own number, so that its trails do not tell how many the others are."""
    described = entities.descriptions
    few = {side for side, count in Counter(each.side for each in described).items() if count <= TRAIL_BUDGET}
    rows = [row for row, each in enumerate(described) if each.side in few]
    return Entities([described[row] for row in rows], entities.frame[rows], entities.times_us[rows])


class LiveSource:
    mode: Literal["live"] = "live"

    def __init__(
        self,
        connect: Callable[[], "Director"],
        fresh_s: float = 0.15,
        recall_run: Callable[["LiveSource", int], None] = lambda source, run: None,
    ) -> None:
        """``recall_run`` gives the source a run's past, when the game has gone back and become that run."""
        self._fresh_s, self._recall_run = fresh_s, recall_run
        # So the map goes on while a pause settles, and players' orders while the umpire waits for a simulator.
        self._watch, self._commands, self._umpires = Line(connect), Line(connect), Line(connect)
        self._status_poll = Poll(self._watch, fresh_s, self._ask_status)
        self._look_poll = Poll(self._watch, fresh_s, self._ask_look)
        self._lock = threading.RLock()  # for all that events are folded into
        self._end: GoneStatus | None = None
        self._status: Status | None = None
        self._world: World | None = None
        self._moment: Moment | None = None
        self._samples: deque[ChartPoint] = deque(maxlen=_CHART_SAMPLES)
        self.run: int | None = None  # the one whose past it has; None while the hub is catching up
        self.made_ids: set[str] = set()  # of units that the umpire has placed
        self._forget()

    def _forget(self) -> None:
        self._trail_due_s = self._survey_due_s = -math.inf
        self._layers_version: int | None = None
        self._surveyed: Moment | None = None
        self._past: deque[Moment] = deque(maxlen=TRAIL_MOMENTS)
        self._feeds: dict[str | None, Feed] = {None: Feed(None)}
        self._tracks: Tracks | None = None
        self._knowledge = Knowledge()
        self._recalled: Counter[_EventKey] = Counter()

    @contextmanager
    def directing(self, may_be_slow: bool = False) -> Iterator["Director"]:
        """Lend a link to the hub, for a command. Whatever is read next shows its effect."""
        with self.asking(may_be_slow) as director:
            yield director
        with suppress(GameError):  # The command was taken, whatever has happened since.
            self._look_poll.renew()
            self._status_poll.renew()

    @contextmanager
    def asking(self, may_be_slow: bool = False) -> Iterator["Director"]:
        """Lend a link to the hub, for a question."""
        if self._end:
            raise GameError("The game has ended.")
        line = self._umpires if may_be_slow else self._commands
        with line.turn():
            yield line.director

    def status(self) -> Status | GoneStatus:
        status = self._latest_status()
        if status and (status["ended"] or not self._end):
            return status
        return cast(GoneStatus, {**(status or {}), **(self._end or {})})

    def _latest_status(self) -> Status | None:
        if not self._end:
            self._status_poll.refresh()
        return self._status

    def _ask_status(self, director: "Director") -> None:
        try:
            self._status = director.status()
        except GameOverError as over:
            self._hear_the_end(director, over)

    def _look(self) -> tuple[World, Moment]:
        if not self._end:
            self._look_poll.refresh()
        if self._world is None or self._moment is None:
            raise GameError("The game has ended.")
        return self._world, self._moment

    def _ask_look(self, director: "Director") -> None:
        try:
            self._take(director, director.look())
        except GameOverError as over:
            self._hear_the_end(director, over)

    def _take(self, director: "Director", look: "Look") -> None:
        if look.run is None and self._moment:
            self.run = None
            return  # It is a moment on the way back.
        is_new_run = look.run != self.run
        shown = look.displays.items()
        panels = [FederatePanel(federate, each) for (federate, _), each in shown if isinstance(each, Panel)]
        overlays = [each for _, each in shown if isinstance(each, Overlay)]
        world = self._world if self._world and not is_new_run else self._first_world(director)
        if is_new_run or (look.layers_version, overlays) != (self._layers_version, world.overlays):
            world = replace(world, layers=dict(look.layers), overlays=overlays)
        with self._lock:
            if is_new_run:
                self._forget()
                self.run = look.run
                if look.run:
                    self._recall_run(self, look.run)
            sides = {*world.sides, *(each.side for each in look.entities.descriptions if look.events)}
            self._tracks = self._tracks or Tracks(world.sides)
            for event in look.events:
                if (changed := sides_after(event)) is not None:
                    world = replace(world, sides=changed)
                if self._recalled and self._recalled[key := _key(event)]:
                    self._recalled[key] -= 1
                else:
                    self._note(event, self._tracks, sides)
            self._recalled = Counter()  # Only the first look can repeat the store.
            self._world, self._layers_version = world, look.layers_version
            self._moment = Moment(look.time, look.entities, panels)
            if (now_s := time.monotonic()) >= self._trail_due_s:
                self._past.append(Moment(look.time, _worth_trails(look.entities)))
                self._trail_due_s = now_s + _TRAIL_EVERY_S

    @staticmethod
    def _first_world(director: "Director") -> World:
        game = director.game()
        return World(
            game.name, game.start, game.area, game.sides, {}, [], game.types, game.forces or [], game.seats
        )

    def recall(self, run: int, events: Iterable[Event], sides: dict[str, Side]) -> None:
        """Take in the game so far, so that each viewer has what it had. ``sides`` are its first."""
        latest: defaultdict[str | None, deque[Event]] = defaultdict(lambda: deque(maxlen=KEPT_EVENTS))
        self.run, self._tracks = run, Tracks(sides)
        try:
            for event in events:
                self._note(event, self._tracks, set(sides))
                latest[event.side].append(event)
        finally:
            self._recalled = Counter(_key(event) for kept in latest.values() for event in kept)

    def _note(self, event: Event, tracks: Tracks, sides: set[str]) -> None:
        self._knowledge.note(event)
        if event.kind != READ:
            self._feeds[None].add(event)
        moved = tracks.note(event)
        numbers = {side: track.number for side, track in moved.items()} if event.kind == CONTACT else {}
        for side in sides_told(event):
            is_playing = side in sides or side == event.side
            if side not in self._feeds and len(self._feeds) <= MAX_SIDES and is_playing:
                self._feeds[side] = Feed(side)
            if side in self._feeds:
                self._feeds[side].add(event, numbers.get(side))

    def world(self, at: float | None = None) -> World:
        return self._world or self._look()[0]

    def moment(self, at: float | None) -> Moment:
        return self._look()[1]

    def survey(self, at: float | None) -> Moment:
        now_s = time.monotonic()
        if self._surveyed is None or now_s >= self._survey_due_s or self._end:
            moment = self._surveyed = self.moment(at)
            self._survey_due_s = now_s + self._fresh_s * min(10, len(moment.entities) // _SURVEYED_PER_PERIOD)
        return self._surveyed

    def panels(self, at: float | None) -> list[FederatePanel]:
        return self.moment(at).panels

    def tracks(self, side: str, at: float) -> list[Track]:
        with self._lock:
            return self._tracks.at(side, at) if self._tracks else []

    @contextmanager
    def knowledge(self, at: float | None = None) -> Iterator[Knowledge]:
        with self._lock:
            yield self._knowledge

    def trails(self, at: float, span_s: float) -> list[Moment]:
        with self._lock:
            return [moment for moment in self._past if at - span_s <= moment.time <= at]

    def events(self, side: str | None, query: FeedQuery) -> FeedPage:
        self._look()
        with self._lock:
            return self._feeds.get(side, Feed(side)).page(query)

    def clock_samples(self) -> list[ChartPoint]:
        with self._lock:
            return list(self._samples)

    def keep_watch(self) -> None:
        """Follow the game until it ends, so that a page opened late has a chart and the whole feed."""
        looked_at_count = -math.inf
        while not self._end:
            with suppress(GameError, UserError):
                status = self._latest_status()
                if status is None or self._end:
                    return
                if not status["ended"]:
                    sample = ChartPoint(
                        wall_time=status["wall_time"], rate=status["rate"], tardiness=status["tardiness"]
                    )
                    with self._lock:
                        self._samples.append(sample)
                # The hub keeps only its latest events, and a large picture is not worth fetching for less.
                if (count := sum(status["events"].values())) - looked_at_count > _MOST_UNREAD_EVENTS:
                    looked_at_count = count
                    self._look()
            time.sleep(_SAMPLE_EVERY_S)

    def _hear_the_end(self, director: "Director", over: GameOverError) -> None:
        with suppress(GameError):
            # The hub's farewell may hold the last of the game, which is often what ended it.
            self._take(director, director.look())
        gone = GoneStatus(ended=True, rate=0.0, limited_by=None, holding=str(over))
        if farewell := director.end:
            gone["ended"] = {"outcome": farewell["outcome"], "reason": farewell["reason"], "not_saved": None}
            if "scores" in farewell:
                gone["scores"], gone["losses"] = farewell["scores"], farewell.get("losses", {})
        self._end = self._end or gone

    def end(self) -> None:
        """Stop asking the hub, and go on showing the last that was seen."""
        self._end = self._end or GoneStatus(
            ended=True, rate=0.0, limited_by=None, holding="The game has ended."
        )
