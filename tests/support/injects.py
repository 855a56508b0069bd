"""A small game with injects, played in one thread."""

from support.virtual_units import AT
from warclock.bus.requests import Requests
from warclock.common.times import to_s, to_us
from warclock.federate.finding import create
from warclock.federate.local_game import LocalGame
from warclock.federate.umpire import Umpire
from warclock.model.events import Event
from warclock.model.unit_summary import list_units
from warclock.scenarios import Scenario
from warclock.spatial_store.records import Checkpoint

BOX = [[-3.99, 49.4], [-3.9, 49.4], [-3.9, 49.6], [-3.99, 49.6]]
BASE = {
    "until": "1h",
    "coast": False,
    "sides": {"blue": {"enemies": ["red"]}, "red": None},
    "seats": {"maritime": {"side": "blue"}},
    "zones": {"box": {"points": BOX}},
    "forces": [
        {"id": "group", "side": "blue"},
        {"id": "a", "type": "merchant", "parent": "group", "at": [*AT]},
        {"id": "b", "type": "merchant", "parent": "group", "at": [-4.2, 49.5]},
        {"id": "far", "name": "Osprey", "type": "merchant", "side": "red", "at": [-6, 49]},
    ],
}


def scenario(injects, **keys):
    return Scenario(BASE | {"injects": injects} | keys, "test.yaml")


class Played(Umpire):
    def __init__(self, injects, checkpoint=None):
        loaded, self.records = scenario(injects), []
        federates = [create(each, name) for name, each in loaded.simulators.items()]
        self.local = LocalGame(
            federates, loaded.game, loaded.hub_options, self.records.append, checkpoint, True
        )
        self._requests = Requests(self.local.director(), lambda _: None)
        self.run_until(to_s(self.local.hub.pace.master.horizon_us))

    def _ask(self, command, **fields):
        return self._requests.ask(command, **fields)

    def _chances(self, wait_s):
        yield self.local.run()
        yield self.local.run()

    def run_until(self, seconds):
        self.local.run_until(to_us(seconds))
        return self

    def checkpoint(self):
        self._ask("checkpoint")
        return [each for each in self.records if isinstance(each, Checkpoint)][-1].data

    @property
    def events(self):
        return [each for each in self.records if isinstance(each, Event)]

    @property
    def units(self):
        hub = self.local.hub
        return {each["id"]: each for each in list_units(hub.state.entities.picture.visible(hub.time_us(0)))}

    @property
    def states(self):
        return {each["id"]: each["state"] for each in self.injects()}
