"""One scenario and seed give one record, however the game is run."""

import os
import queue
import random
import threading

import pytest

from support.federates import Gambler, write_scenario
from support.games import warclock
from support.machine import ROOT, free_port
from support.skirmishes import record_skirmish
from warclock.bus import wire
from warclock.bus.link import GameOverError
from warclock.bus.local import LocalPeer
from warclock.clock.controllers import Fixed
from warclock.federate import Game
from warclock.federate.configuring import configure
from warclock.federate.declaration import declare
from warclock.federate.local_game import LocalGame
from warclock.federate.runner import Runner
from warclock.hub.core import Hub
from warclock.hub.driver import Driver
from warclock.hub.options import HubOptions, Listing
from warclock.scenarios import load_scenario, play
from warclock.spatial_store.reading import open_store
from warclock.spatial_store.records import Checkpoint, ClockSample, Notice

S = 1_000_000


def federation(seed):
    chance = random.Random(seed)
    names = chance.sample(["ant", "bee", "cat", "dog", "eel"], chance.randint(2, 5))
    steps = [0.5, 1, 2, 3, 7, 25, 200]
    return {
        name: {
            "names": names,
            "step": chance.choice(steps),
            "leave_at": chance.choice([None, None, None, 20]),
        }
        for name in names
    }


def gamblers(seed):
    federates = [Gambler(name, settings) for name, settings in federation(seed).items()]
    federates[0].area = (-0.5, -0.5, 0.5, 0.5)
    return federates


def in_one_thread(seed, checkpoint=None, **rules):
    records = []
    rules = HubOptions(until_us=60 * S, record_every_us=5 * S, **rules)
    with LocalGame(gamblers(seed), Game(seed=seed), rules, records.append, checkpoint) as local:
        local.run()
    return [record for record in records if not isinstance(record, Notice)]


class Actor(threading.Thread):
    """A runner that moves only when the test lets it, so that the test decides every interleaving."""

    def __init__(self, federate, seed):
        super().__init__(daemon=True)
        self.peer, self.sent, self.delivered = LocalPeer(), [], []
        self.federate, self.failure, self.done = federate, None, False
        self._waits = False
        self._go, self._yielded = queue.SimpleQueue(), queue.SimpleQueue()
        configure(federate, Game(seed=seed, lockstep=True), {})
        self.start()

    def send(self, message):
        self.sent.append(wire.unpack(wire.pack(message)))

    def receive(self, timeout_s):
        self._waits = timeout_s > 0
        self._yielded.put(None)
        self._go.get()
        delivered, self.delivered = self.delivered, []
        return delivered

    def take_a_turn(self):
        # With nothing to read, one that waits would only wait again.
        if not self.done and (self.delivered or not self._waits):
            self._go.put(None)
            self._yielded.get()

    def run(self):
        self._go.get()
        runner = Runner(self.federate, self, ())
        self.send(("hello", {"role": "federate", "name": self.federate.name}))
        self.send(("ready", declare(self.federate)))
        try:
            while runner.requests.end is None:
                runner.run_step(0) if runner.may_step else runner.requests.listen(1)
        except GameOverError:
            pass
        except Exception as error:
            self.failure = error
        self.done = True
        self._yielded.put(None)


def with_delays_and_reordering(seed, chaos):
    chance, records = random.Random(chaos), []
    actors = [Actor(federate, seed) for federate in gamblers(seed)]
    rules = HubOptions(
        listed={actor.federate.name: Listing() for actor in actors},
        until_us=60 * S,
        record_every_us=5 * S,
        rate=chance.choice([20, 3000, float("inf")]),
        max_lag_us=chance.choice([None, 0, 2 * S, 1000 * S]),
    )
    hub = Hub(Game(seed=seed, lockstep=True), rules, Fixed())
    driver = Driver(hub, records.append)
    speeds = [chance.uniform(0.1, 1) for _ in actors]
    for turn in range(200_000):
        (actor,), now_s = chance.choices(actors, speeds), turn / 1000
        move = chance.randrange(3)
        if move == 0 and actor.sent:
            driver.handle(actor.peer, actor.sent.pop(0), now_s)
        elif move == 1:
            count = chance.randint(0, len(actor.peer.arrived))
            actor.delivered += actor.peer.arrived[:count]
            del actor.peer.arrived[:count]
        elif actor.delivered or not actor.peer.arrived:
            actor.take_a_turn()
        if hub.needs_advance or turn % 20 == 0:  # as in the hub's own loop
            driver.advance(now_s)
        assert (actor.failure, actor.peer.refusal) == (None, None)
        if all(each.done for each in actors) and hub.ended:
            return records
    pytest.fail("the federation deadlocked")


@pytest.mark.parametrize("seed", range(16))
def test_delays_and_reordering_change_nothing_and_never_deadlock(seed):
    expected = in_one_thread(seed)
    assert len(expected) > 10
    for chaos in range(2):
        assert with_delays_and_reordering(seed, 100 * seed + chaos) == expected


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.long
def test_a_resumed_game_equals_the_uninterrupted_one(seed):
    whole = in_one_thread(seed, checkpoint_every_us=17 * S)
    plain = [record for record in whole if not isinstance(record, Checkpoint)]
    assert plain == in_one_thread(seed)
    places = [index for index, record in enumerate(whole) if isinstance(record, Checkpoint)]
    assert len(places) == 3
    for index in places:
        rest = [record for record in whole[index:] if not isinstance(record, Checkpoint | ClockSample)]
        assert in_one_thread(seed, whole[index].data) == rest
    resumed = in_one_thread(seed, whole[places[0]].data, checkpoint_every_us=19 * S)
    again = next(index for index, record in enumerate(resumed) if isinstance(record, Checkpoint))
    rest = [record for record in resumed[again:] if not isinstance(record, Checkpoint)]
    assert in_one_thread(seed, resumed[again].data) == rest == plain[len(plain) - len(rest) :]


def stored(path, run_id=None):
    with open_store(path) as store:
        run = store.run(run_id)
        tracks = [
            (track.description.id, track.times_s.tolist(), track.frame.tolist()) for track in run.tracks()
        ]
        return sorted(tracks), list(run.events()), list(run.tuples()), run.end_time()


@pytest.mark.long
def test_many_processes_at_any_rate_and_hash_seed_equal_one_process_and_so_does_a_resumed_game(tmp_path):
    names = ["ant", "bee", "cat"]
    federates = [
        (name, "Gambler", {"names": names, "step": step, "dawdle_s": 0.004})
        for name, step in zip(names, (1, 3, 25), strict=True)
    ]
    scenario = write_scenario(tmp_path, federates, until=60, record_every=5, seed=4, checkpoint_every=20)
    store = tmp_path / "game.gpkg"
    play(load_scenario(scenario), store)
    expected = stored(store)

    def run(*arguments, hash_seed):
        bind = f"tcp://127.0.0.1:{free_port()}"
        done = warclock(
            *arguments,
            "--headless",
            "--bind",
            bind,
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            cwd=tmp_path,
        )
        assert done.returncode == 0, done.stderr
        return stored(store)

    assert run("run", scenario, "--lockstep", "--rate", "max", "--store", store, hash_seed="1") == expected
    assert (
        run("run", scenario, "--lockstep", "--rate", 50, "--until", 31, "--store", store, hash_seed="2")
        != expected
    )
    assert run("resume", store, "--until", 60, hash_seed="3") == expected
    assert run("branch", store, "--at", 45, "--rate", "max", hash_seed="4") == expected


@pytest.mark.long
def test_a_branch_between_checkpoints_takes_up_a_changed_type(tmp_path):
    record_skirmish(store := tmp_path / "game.gpkg", "until=30m")
    options = ["--rate", "max", "--headless", "--bind", f"tcp://127.0.0.1:{free_port()}"]
    done = warclock(
        "branch", store, "--at", "15m", "--set", "types.battalion.weapons.fire.damage=0.01", *options
    )
    assert done.returncode == 0, done.stderr
    with open_store(store) as opened:
        then, now = (
            [each.data["damage"] for each in opened.run(run).events(["detonation"], 1000)] for run in (1, 2)
        )
    assert 0 < max(now) <= 0.02 < min(then)


def test_a_checkpoint_of_version_1_goes_on_as_if_the_game_had_never_stopped():
    """Release 1.0.0 saved `in_one_thread(5, checkpoint_every_us=17 * S)` at 17 s."""
    checkpoint = (ROOT / "tests/release/formats/lockstep-1.checkpoint").read_bytes()
    whole = in_one_thread(5, checkpoint_every_us=17 * S)
    first = next(index for index, record in enumerate(whole) if isinstance(record, Checkpoint))
    *expected, end = [record for record in whole[first:] if not isinstance(record, Checkpoint)]
    *resumed, resumed_end = in_one_thread(5, checkpoint)
    assert (resumed, resumed_end.time_us) == (expected, end.time_us) and len(resumed) > 50
