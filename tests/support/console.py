"""A real console, over a game that the test poses by hand or over a real one in virtual time."""

import threading
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from types import SimpleNamespace

import httpx
import numpy as np

from support.machine import ROOT
from support.store import SIDES, START
from warclock.bus.requests import Requests
from warclock.common.times import to_us
from warclock.console.access import Tokens, links
from warclock.console.launch import listen
from warclock.console.live import LiveSource
from warclock.console.server import ROUTERS, Server
from warclock.federate import Game
from warclock.federate.director_link import Director
from warclock.federate.finding import create
from warclock.federate.local_game import LocalGame
from warclock.model.entities import Entity
from warclock.model.events import Event
from warclock.model.frames import COLUMNS, Description
from warclock.model.interactions import Contact
from warclock.model.picture import Entities
from warclock.scenarios import load_scenario

STAFF = ROOT / "tests" / "console" / "drill" / "staff.yaml"


def routes(routers=ROUTERS):
    return [
        (*route.methods, route.path.removeprefix("/api/")) for router in routers for route in router.routes
    ]


class PosedGame:
    """Answers as `Director` does, and notes each command in ``commands``."""

    as_one_change = nullcontext

    def __init__(self, area=(-6, 48.5, -2, 50.3)):
        self.area = area
        self.time = 0.0
        self.entities, self.displays, self.layers = {}, {}, {}
        self.events, self.commands = [], []
        self.looks, self.run, self.end = 0, 0, None

    def place(self, id, side, lon=-4.0, lat=49.5, **fields):
        self.entities = self.entities | {id: Entity(id=id, side=side, lon=lon, lat=lat, **fields)}

    def log(self, kind, text, side=None, entity=None, lon=None, lat=None, source="fleet", **data):
        self.events.append(Event(to_us(self.time), kind, source, side, entity, lon, lat, text, data))

    def report(self, side, target, lon=-3.0, lat=49.0, **fields):
        data = Contact(observer="lookout", side=side, target=target, lon=lon, lat=lat, **fields).model_dump()
        self.events.append(Event(to_us(self.time), "contact", "fleet", side, None, lon, lat, "contact", data))

    def game(self):
        return Game("posed", START, area=self.area, sides=SIDES)

    def status(self):
        clock = {
            "sim_time": self.time,
            "wall_time": 1.0,
            "rate": 1.0,
            "requested_rate": 1.0,
            "tardiness": 0.0,
        }
        return {
            **clock,
            "paused": False,
            "started": True,
            "ended": None,
            "limited_by": "hidden-federate",
            "federates": [],
            "events": {},
        }

    def look(self):
        self.looks += 1
        placed = list(self.entities.values())
        descriptions = [
            Description(*(getattr(each, name) for name in Description._fields)) for each in placed
        ]
        frame = np.array([[getattr(each, name) for name in COLUMNS] for each in placed]).reshape(
            -1, len(COLUMNS)
        )
        return SimpleNamespace(
            time=self.time,
            entities=Entities(descriptions, frame, np.zeros(len(placed), np.int64)),
            events=[self.events.pop(0) for _ in range(len(self.events))],
            displays=dict(self.displays),
            run=self.run,
            layers=self.layers,
            layers_version=repr(self.layers),
        )

    def repertoire(self, entity):
        return None

    def emit(self, order):
        """Enter an order as the hub does for a federate that does not answer orders."""
        self.commands.append(("emit", order))
        id, side = f"order-{len(self.commands)}", self.entities[order.entity].side
        self.log("order", order.action, side, order.entity, id=id, reason="it does not answer")
        self.events[-1].data["text"] = order.action
        return id

    def send(self, to, body):
        self.commands.append(("send", to, body))
        return ["fleet"]

    def __getattr__(self, command):
        return lambda *arguments: self.commands.append((command, *arguments))


def client(link):
    """Return an HTTP client that holds a link's token."""
    page, token = link.split("?token=")
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{page}api/", headers=headers, timeout=120, trust_env=False, verify=False)


@contextmanager
def serving(source, sides=(), seats=None, base_map=None):
    """Serve a source on a port of its own, and yield its links."""
    tokens = Tokens("a test's secret", sides, seats)
    with listen("127.0.0.1", 0) as listener, Server(source, tokens, listener, base_map):
        yield links("127.0.0.1", listener.getsockname()[1], tokens)


def posed_source(game):
    """Return a source that looks afresh at each request."""
    return LiveSource(lambda: game, fresh_s=0.0)


class LocalDirector(Director):
    """The game has one thread, so the console's threads take turns with it. It answers each command at once."""

    def __init__(self, local, lock):
        self._local, self._lock = local, lock
        with lock:
            super().__init__()

    def _connect(self):
        self._link = self._local.director()
        self._requests = Requests(self._link, lambda _: None)
        self._used_s = float("inf")

    def _ask(self, command, **fields):
        with self._lock:
            answer = super()._ask(command, **fields)
            if command in ("send", "log", "zone", "weather", "edit_injects"):
                self._local.run()
            return answer


class Table:
    """A real game that stands until it is told to run, with its console. ``table["blue"]`` is that link's client."""

    def __init__(self, local, game, stack):
        self.local, self._lock, self._stack, self._clients = local, threading.RLock(), stack, {}
        self.source = LiveSource(lambda: LocalDirector(local, self._lock), fresh_s=0.0)
        seats = {name: seat.side for name, seat in game.seats.items()}
        self.links = stack.enter_context(serving(self.source, game.sides, seats))

    def __getitem__(self, name):
        if name not in self._clients:
            self._clients[name] = self._stack.enter_context(client(self.links[name]))
        return self._clients[name]

    def run_until(self, seconds):
        with self._lock:
            self.local.run_until(to_us(seconds))

    def get(self, name, path, **query):
        return self[name].get(path, params=query).raise_for_status().json()

    def post(self, name, path, /, **body):
        reply = self[name].post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def refusal(self, name, path, /, **body):
        reply = self[name].post(path, json=body)
        assert not reply.is_success, reply.text
        return reply.status_code, reply.json()["error"]


@contextmanager
def playing(scenario=STAFF, guests=(), change=lambda game: game, record=lambda _: None, until_s=20):
    scenario = load_scenario(str(scenario))
    game = change(scenario.game)
    federates = [*guests, *(create(each, name) for name, each in scenario.simulators.items())]
    options = replace(scenario.hub_options, checkpoint_every_us=None)
    with ExitStack() as stack:
        table = Table(
            stack.enter_context(LocalGame(federates, game, options, record, checked=True)), game, stack
        )
        table.run_until(until_s)
        yield table
