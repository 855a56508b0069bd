"""Plays on from one moment of a recorded game, with fresh chance."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..bus import wire
from ..bus.local import LocalLink
from ..common.errors import GameError, UserError
from ..common.times import to_s
from ..common.whole_files import write_whole
from ..federate.api import Federate
from ..federate.context import federate_rng
from ..federate.finding import create, installed_simulator
from ..federate.local_game import LocalGame, join_locally
from ..federate.observations import DiffersError
from ..federate.runner import Runner
from ..hub.commits import read_commit
from ..hub.game_state import GameState
from ..hub.inputs import LayersEdited
from ..hub.options import DIRECTOR, HubOptions
from ..model.events import Event
from ..model.game import EncodedLayers, Game, decode_layers
from ..model.interactions import Order
from ..model.messages.to_hub import Commit, encode_message
from ..model.view import knowledge
from ..model.view.tracks import TRACK_EVENTS
from ..scenarios import Outcome, Scenario
from ..scenarios.playing import run_info
from ..spatial_store.reading import Run
from ..spatial_store.records import Described, Record, Shown, States, panel_notice
from .reseeding import reseed_generators
from .results_folder import PAST_FILE, START_FILE

BEGINS = "future"  # the kind of a future's first event
_PAST_KINDS = frozenset({*TRACK_EVENTS, *knowledge.KINDS, "fire_mission", "fire", "detonation", "destroyed"})
AUTHOR = "what-if"  # of the orders that are tried


def order_key(time_us: int, order: Order) -> str:
    return f"{time_us} {order.model_dump_json()}"


def pack_past(events: Iterable[Event]) -> bytes:
    """Keep what a future's replay needs, to go on with each side's tracks, orders and messages."""
    packed = [wire.pack(tuple(each)) for each in events if each.kind in _PAST_KINDS]
    return zlib.compress(wire.pack_array(packed), 1)


class Start(NamedTuple):
    """The moment that all futures share."""

    run_id: int
    time_us: int
    checkpoint: bytes
    layers: EncodedLayers  # as the game began with them
    guests: dict[str, tuple[str, tuple[str, ...]]]  # each late joiner's installed simulator and settings
    remarks: tuple[str, ...]
    script: tuple[str, ...]  # each `order_key` of the recorded scenario's orders
    changed_layers: tuple[str, ...] = ()  # which each future takes from its own scenario
    past: bytes = b""  # from `pack_past`. No result depends on it.

    def pack(self) -> bytes:
        return wire.pack(self[:-1] if self.changed_layers else self[:-2])  # That field is optional.

    def write(self, folder: Path) -> None:
        write_whole(folder / START_FILE, self.pack())
        write_whole(folder / PAST_FILE, self.past)

    def past_events(self) -> list[Event]:
        try:
            return list(map(Event._make, wire.unpack(zlib.decompress(self.past))))
        except zlib.error:
            raise UserError(
                f"{PAST_FILE} is missing or damaged. Repeat the command that made its folder, to restore it."
            ) from None

    def digest(self) -> str:
        return hashlib.sha256(self.pack()).hexdigest()

    @classmethod
    def read(cls, folder: Path, digest: str) -> "Start":
        path, past = folder / START_FILE, folder / PAST_FILE
        packed = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(packed).hexdigest() != digest:
            raise UserError(
                f"{path} is missing or damaged. Repeat the command that made the folder, to restore it."
            )
        return cls(*wire.unpack(packed))._replace(past=past.read_bytes() if past.is_file() else b"")


class _Future(LocalGame):
    def __init__(
        self,
        federates: list[Federate],
        game: Game,
        options: HubOptions,
        record: Callable[[Record], None],
        start: Start,
        seed: int,
    ) -> None:
        self._start, self._seed, self._has_begun = start, seed, False
        # Orders that are tried stand for a player's. As part of the script, they would lapse for a player's units.
        script = frozenset(start.script)
        tried = [each for each in options.orders if order_key(*each) not in script]
        options = replace(options, orders=[each for each in options.orders if order_key(*each) in script])
        super().__init__(federates, game, options, record, start.checkpoint, checked=True)
        for time_us, order in tried:
            if time_us > start.time_us:
                message = encode_message(None, order.model_copy(update={"author": AUTHOR}))
                self.hub.ordering.hold(read_commit(time_us, DIRECTOR, Commit(messages=(message,)), {}))

    def join(self, federate: Federate) -> None:
        link, guest = LocalLink(self.driver, self.run_one_step), self._start.guests.get(federate.name)
        game, settings = self.hub.state.game, tuple(guest[1]) if guest else ()
        self.runners.append(join_locally(federate, link, game, self._prepared, not guest, settings))
        if self._has_begun:  # Before that, it may need the game's own chance to do its steps again.
            self._reseed(self.runners[-1])

    def begin(self) -> None:
        """Have every federate take up its save, and then replace the random numbers that came with it."""
        while self._summoned:
            self.join(create(installed_simulator(name := self._summoned.pop(0)), name))
        if self.runners:  # With none, the hub would start to pace itself by a wall clock that never moves.
            self.driver.advance(0.0)
        for runner in self.runners:
            try:
                runner.requests.listen(0)
            except DiffersError:
                raise GameError(
                    f"{runner.name} has no save method, and its steps come out otherwise when done again, so no "
                    "future can start. Have it draw only on step.rng, or give it save and restore."
                ) from None
        self._has_begun = True
        reseed_generators(self._seed)
        for runner in self.runners:
            self._reseed(runner)
            seed = runner.federate.game.seed = int(runner.context.rng.integers(2**63))
            runner.federate.reseed(seed)

    def _reseed(self, runner: Runner) -> None:
        # In place, since a model may have kept the generator.
        fresh = federate_rng(self._seed, f"{runner.name}\nfrom {self._start.time_us}")
        runner.context.rng.bit_generator.state = fresh.bit_generator.state


def _opening_records(state: GameState, time_us: int) -> Iterator[Record]:
    picture = state.entities.picture
    slots = picture.present().astype(np.int32)
    times_us = np.minimum(picture.times_us[slots], time_us)
    described = [picture.descriptions[slot] for slot in slots]
    if len(slots):
        yield Described(0, slots.tolist(), described)
        yield States(slots.tobytes(), times_us.tobytes(), picture.frame[slots].tobytes())
    for (source, _), shown in state.feed.displays.items():
        yield (panel_notice if shown.kind == "panel" else Shown)(time_us, source, shown.fields)


def begins_at_s(run: Run) -> float:
    """Return the time from which a record has positions, which is 0 unless it is a future's."""
    return next((to_s(each.time_us) for each in run.events([BEGINS]) if each.source == "hub"), 0.0)


def play_future(
    scenario: Scenario,
    start: Start,
    seed: int,
    store: str | None = None,
    output_folder: Path | None = None,
    on_record: Callable[[Record], None] | None = None,
) -> Outcome:
    """Play to the end, in lockstep. A store gets positions from the start's time, and the events that led there."""
    game = replace(
        scenario.game, lockstep=True, output_folder=output_folder, layers=dict(decode_layers(start.layers))
    )
    simulators = scenario.simulators | {
        name: installed_simulator(each[0]) for name, each in start.guests.items()
    }
    sinks, recording = [on_record] if on_record else [], None

    def record(item: Record) -> None:
        for sink in sinks:
            sink(item)

    with ExitStack() as cleanup:
        federates = [create(simulator, name) for name, simulator in simulators.items()]
        options = replace(scenario.hub_options, checkpoint_every_us=None)
        future = cleanup.enter_context(_Future(federates, game, options, record, start, seed))
        state = future.hub.state
        if store is not None:
            from ..spatial_store.recording import Recording

            info = run_info(scenario, state.game)._replace(name=f"{game.name}, future {seed}")
            if past := start.past_events():
                info = info._replace(sides=info.sides | scenario.game.sides)  # as they stood at first
            recording = kept = Recording(store, info, own_process=False)
            cleanup.callback(kept.close)
            sinks += [kept.write, lambda _: kept.flush()]
            for each in past:
                kept.write(each)
        for each in _opening_records(state, start.time_us):
            record(each)
        record(Event(start.time_us, BEGINS, "hub", None, None, None, None, "The future begins", {}))
        future.begin()
        if changed := {name: scenario.game.features(name) for name in start.changed_layers}:
            future.driver.submit(LayersEdited(changed), 0.0)
        future.run()
        ended = future.hub.ended
        assert ended
        return Outcome(
            to_s(ended.time_us),
            ended.reason,
            dict(ended.scores),
            dict(state.feed.event_counts),
            recording.run_id if recording else None,
            state.scores.counted(),
        )
