"""A whole hosted game in one process and in virtual time, whose parts die where one seed says.

The server, channels, hub, both journals, recorder, store and runners are the real ones. The network loses and
delays packets, and a power cut takes from each journal file whatever had not been synced.
"""

import itertools
import os
import queue
import random
import threading
from collections import Counter
from types import SimpleNamespace

from warclock.bus import wire
from warclock.bus.channel import Channel
from warclock.bus.link import GameOverError
from warclock.bus.port import Arrival
from warclock.bus.requests import Requests
from warclock.bus.server import Server
from warclock.bus.templates import ANY, encode_template
from warclock.director import hub_journal, opening
from warclock.director.bases import Base, lines_after
from warclock.director.briefing import Briefing
from warclock.director.hosting import Hosting
from warclock.director.hub_journal import HubJournal
from warclock.director.resuming import find_origin
from warclock.federate.configuring import configure
from warclock.federate.finding import create
from warclock.federate.runner import Runner
from warclock.hub import inputs
from warclock.hub.driver import Driver
from warclock.hub.log_entries import Stepped, Submitted
from warclock.model.game import decode_game
from warclock.spatial_store import journal, recorder, recording
from warclock.spatial_store.connecting import connect
from warclock.spatial_store.reading import open_store

PAUSES_S = (7, 19, 33)
_POKE_EVERY_S = 0.1


class Killed(BaseException):
    pass


def _all_stand_at(time_s, status):
    is_level = all(each["sim_time"] >= time_s for each in status["federates"] if each["state"] != "left")
    return status["paused"] and status["horizon"] == time_s and is_level


class Client(threading.Thread):
    """A process with one session. It moves only when the game lets it."""

    def __init__(self, game, name, main):
        super().__init__(name=name, daemon=True)
        self.failure, self.is_done, self.is_idle = None, False, False
        self._game, self._main, self._arrived, self._poke_at_s = game, main, [], 0.0
        self._go, self._yielded = queue.SimpleQueue(), queue.SimpleQueue()
        self.dial()
        self.start()

    def dial(self):
        self._has_left = False
        self.session = next(self._game.sessions).to_bytes(8, "big")
        self.channel = Channel(self.session, wire.MAX_BYTES_FROM_HUB)
        self.packets, self.commits = [], []  # those on their way to it; each commit's time and packet

    def run(self):
        try:
            self._wait_for_turn()
            self._main(self)
        except (Killed, GameOverError):
            pass
        except BaseException as error:
            self.failure = error
        self.is_done = True
        self._yielded.put(None)

    def _wait_for_turn(self):
        if not self._go.get():
            raise Killed

    def send(self, message):
        self.channel.send(message)
        self._transmit()
        if message[0] == "commit" and not self._has_left:  # The hub ignores any after that.
            self.commits.append((message[1]["time"], self.channel._sent))
            self._has_left = "leave" in message[1]

    def receive(self, timeout_s):
        self.is_idle = timeout_s > 0
        self._yielded.put(None)
        self._wait_for_turn()
        arrived, self._arrived = self._arrived, []
        return arrived

    @property
    def acknowledged_us(self):
        unacknowledged = min(
            (each.sequence for each in self.channel._in_flight), default=self.channel._sent + 1
        )
        return max((time_us for time_us, packet in self.commits if packet < unacknowledged), default=-1)

    def _transmit(self):
        self._game.to_hub += [(self.session, packet) for packet in self.channel.packets()]

    def take_a_turn(self):
        packets, self.packets = self.packets, []
        for packet in map(wire.read_packet, packets):
            assert not packet.flags & wire.REFUSED, bytes(packet.payload)
            self._arrived += self.channel.receive(packet, self._game.now)
        self.channel.acknowledge()
        if self._game.now >= self._poke_at_s:
            self._poke_at_s = self._game.now + _POKE_EVERY_S
            self.channel.poke()
        self._transmit()
        if not self.is_done and (self._arrived or not self.is_idle):
            self._go.put(True)
            self._yielded.get()
        if self.failure:
            raise self.failure

    def kill(self):
        if not self.is_done:
            self._go.put(False)
            self._yielded.get()


class CrashingGame:
    """``odds`` gives the chance, at each turn, of killing the hub, a federate, the recorder or everything."""

    unix_token = None

    def __init__(self, scenario, folder, store, seed, odds, monkeypatch, origin=None, orders_given=0):
        self.now, self.kills, self.sessions = 0.0, Counter(), itertools.count(1)
        self.to_hub, self.clients, self.taken = [], {}, []
        self._scenario, self._folder, self._store, self._odds = scenario, folder, str(store), odds
        self._chance = random.Random(seed)
        self._synced_bytes, self._orders_acknowledged, self._dies_at_send = {}, 0, False
        monkeypatch.setattr(journal, "make_durable", self._make_durable)
        monkeypatch.setattr(journal, "SEGMENT_BYTES", 20_000)
        monkeypatch.setattr(recording._Journalled, "_start_recorder", lambda _: None)
        monkeypatch.setattr(recording, "RESERVE_BYTES", 0)
        monkeypatch.setattr(opening, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(opening, "_ROLLING_CHECKPOINT_EVERY_S", self._chance.choice([0.3, 1.0, 1000.0]))
        self._start(origin, orders_given)

    def _make_durable(self, path):
        self._synced_bytes[path] = path.stat().st_size

    def transmit(self, route, packet):
        if self._dies_at_send and self._chance.random() < 0.5:
            raise Killed
        client = next((each for each in self.clients.values() if each.session == route), None)
        if client and not self._loses_packet():
            client.packets.append(packet)
        return client is not None

    def is_from_this_user(self, route, packet):
        return True

    def _loses_packet(self):
        return bool(self._odds) and self._chance.random() < 0.002

    def _start(self, origin, orders_given=0):
        hosting = Hosting(self._store, None, paused=True)
        briefing = Briefing(self._scenario, hosting, origin, self._folder, None, {})
        options = opening.hosted_options(self._scenario, hosting, origin)
        hub, kept = opening.open_run(briefing, self._scenario, options, origin)
        self._database = connect(self._store)
        self._take_up(Server(self), Driver(hub, kept.write), kept)
        self._recorder = recorder.Recorder(self._database, kept.handover.folder)
        self.clients = {"director": Client(self, "director", lambda link: self._direct(link, orders_given))}
        for member in hub.roster.holders:
            self._launch(member.name)

    def _take_up(self, server, driver, kept):
        self._server, self._driver, self._recording, self.hub = server, driver, kept, driver.hub
        self.run_id, self._tick_at_s = kept.run_id, 0.0
        self._journal = HubJournal(self._folder / "hub.journal", server, driver, kept)
        self._jobs = []
        driver.run_elsewhere, driver.launch = self._jobs.append, self._launch
        self._journal.snapshot()
        assert self._journal.failure is None

    def _launch(self, name):
        if name not in self.clients or self.clients[name].is_done:
            self.clients[name] = Client(self, name, self._federate)

    def _federate(self, link):
        while self._take_part(link) == "rejoin":
            link.dial()

    def _take_part(self, link):
        federate = create(self._scenario.simulators[link.name], link.name)
        link.send(("hello", {"role": "federate", "name": link.name, "shares_disk": True}))
        while not (arrived := link.receive(1)):
            pass
        welcome = arrived[0][1]
        configure(federate, decode_game(welcome["game"]), welcome["settings"])
        federate.prepare()
        runner = Runner(federate, link, (), welcome["keeps_log"])
        runner.rebuild(welcome["past"], welcome["is_resumed"])
        assert "differs" not in runner.declaration, runner.declaration["differs"]
        link.send(("ready", runner.declaration))
        while runner.requests.end is None:
            if runner.may_step:
                runner.plan_step(runner.horizon_us)
                runner.run_step(0)
            runner.requests.listen(0 if runner.may_step else 1)
        return runner.requests.end["outcome"]

    def _direct(self, link, orders_given):
        """At each pause it gives an order. Outside lockstep it also takes a tuple, whenever it can."""
        link.send(("hello", {"role": "director"}))
        requests = Requests(link, lambda _: None)
        for number, pause_s in list(enumerate(PAUSES_S))[orders_given:]:
            requests.ask("until", time=pause_s)
            while not _all_stand_at(pause_s, status := requests.ask("status")):
                if not status["lockstep"] and self._chance.random() < 0.2:
                    self.taken += requests.ask(
                        "find", template=encode_template(("news", ANY)), take=True, most=1
                    )
                for _ in range(10):
                    requests.listen(0)
            requests.ask("send", message=(None, "message", {"order": number}))
            self._orders_acknowledged = number + 1
        requests.ask("resume")

    def play(self):
        """Return the run's number, once its record is whole."""
        for _ in range(100_000):
            if self.hub.ended:
                self._cut_power(loses=False)
                return self.run_id
            self._turn()
        raise AssertionError(f"the game stands: {self.hub.status(self.now)['holding']}")

    def _turn(self):
        chance = self._chance
        self.now += 0.003 if self.to_hub or any(each.packets for each in self.clients.values()) else 0.02
        victim = next((name for name, odds in self._odds.items() if chance.random() < odds), None)
        for client in list(self.clients.values()):
            if chance.random() < 0.7:
                client.take_a_turn()
        try:
            self._hubs_turn(dies=victim == "hub")
        except Killed:
            self._replace_hub()
        if self.hub.ended:
            return
        if victim == "federate":
            self._kill_federate()
        elif victim == "recorder":
            self._recorder = recorder.Recorder(self._database, self._recording.handover.folder)
            self.kills["recorder"] += 1
        elif victim == "everything":
            self._resume()
        if chance.random() < 0.01:
            self._recorder.store_some()

    def _hubs_turn(self, dies):
        chance, hubs = self._chance, self._journal
        count = chance.randint(0, len(self.to_hub)) if chance.random() < 0.3 else len(self.to_hub)
        arrived, self.to_hub = self.to_hub[:count], self.to_hub[count:]
        for session, packet in arrived:
            if not self._loses_packet():
                hubs.receive(Arrival(session, "", packet), self.now)
        if self._jobs and chance.random() < 0.5:
            hubs.submit(self._jobs.pop(0)(), self.now)
        if is_tick := self.now >= self._tick_at_s:
            self._tick_at_s = self.now + 0.02
            hubs.tick(self.now)
        elif self.hub.needs_advance:
            hubs.submit(inputs.Advance(), self.now)
        if dies:
            self._die_in_flush()
        hubs.flush() if is_tick else hubs.end_turn()
        if is_tick or self._server.is_waiting_for_disk:
            self.hub.check_invariants()
            if chance.random() < 0.3:
                self._recording.sync()
        if chance.random() < 0.005:
            hubs.flush()
            hubs.snapshot()

    def _die_in_flush(self):
        """It dies before, halfway through or after writing either journal, or as it transmits."""
        chance, hubs, writer = self._chance, self._journal, self._recording._sink.journal
        where = chance.randrange(5)

        def tearing(file):
            def write(data):
                file.write(data[: chance.choice([0, len(data) // 2, len(data)])])
                raise Killed

            return SimpleNamespace(write=write, close=file.close)

        if where == 1:
            hubs._file = tearing(hubs._file)
        elif where == 2 and writer._file:
            writer._file = tearing(writer._file)
        self._dies_at_send = where == 3
        if where:
            hubs.flush()
        raise Killed

    def _close_hubs_files(self):
        self._journal._close_file()
        self._recording._sink.journal.close()
        self._recording._sink._lock.release()

    def _replace_hub(self):
        self._close_hubs_files()
        self.to_hub, self._dies_at_send = [], False
        self.now += self._chance.choice([0.0, 0.05, 3.0])
        self._take_up(*hub_journal.rebuild(self._folder / "hub.journal", self._store, self))
        self._driver.redo_unanswered()
        self.kills["hub"] += 1

    def _kill_federate(self):
        """Either the supervisor sees it die, or it is at a site that starts it again."""
        member = self._chance.choice(self.hub.roster.holders)
        client = self.clients[member.name]
        if client.is_done or not self.hub.roster.started:
            return
        client.kill()
        self.kills["federate"] += 1
        if self._chance.random() < 0.85:
            self.to_hub = [each for each in self.to_hub if each[0] != client.session]
            self._journal.submit(inputs.ProcessEnded(member.name, -9, False, may_restart=True), self.now)
        self._launch(member.name)

    def _cut_power(self, loses):
        for client in self.clients.values():
            client.kill()
        self._close_hubs_files()
        for path in self._recording.handover.folder.glob("*.journal1") if loses else ():
            os.truncate(path, self._chance.choice([0, 0, 0, 100]) + self._synced_bytes.get(path, 0))
        self._database.close()
        self.to_hub = []

    def _resume(self):
        self._cut_power(loses=True)
        self.kills["everything"] += 1
        with open_store(self._store) as store:
            entries = [line.entry for line in lines_after(store.run(self.run_id), Base(), float("inf"))[0]]
        for name, client in self.clients.items():
            steps_us = [
                each.time_us for each in entries if isinstance(each, Stepped) and each.federate == name
            ]
            assert max(steps_us, default=-1) >= client.acknowledged_us, f"a step of {name}'s is lost"
        orders_given = sum(isinstance(each, Submitted) for each in entries)
        assert orders_given >= self._orders_acknowledged, "an order is lost"
        _, origin, _ = find_origin(self._store, self.run_id, None, (), self._scenario)
        assert origin.is_same_run
        self._start(origin, orders_given)
