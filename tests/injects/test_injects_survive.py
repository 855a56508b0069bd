"""Injects in a hosted game whose parts die, and in its branches."""

import pytest

from support.crashes import CrashingGame
from warclock.analysis.futures import play_future
from warclock.bus.requests import Requests
from warclock.clock.controllers import Fixed
from warclock.common.errors import UserError
from warclock.director import opening
from warclock.director.resuming import find_origin
from warclock.director.verifying import verify
from warclock.director.what_if import find_start
from warclock.model.events import Event
from warclock.scenarios import Scenario
from warclock.spatial_store.reading import open_store

BOAT = {"type": "boat", "side": "blue", "at": [0, 0]}
INJECTS = [
    {"id": "first", "at": 0, "text": "Begin"},
    {
        "id": "surge",
        "at": 12,
        "add": {"id": "b", **BOAT},
        "order": {"entity": "b", "action": "go_to", "points": [[0, 0.001]]},
    },
    {"id": "there", "when": "order_done", "delay": 2, "set": {"entity": "a", "health": 0.5}},
    {"id": "last", "at": 40, "text": "End"},
]
GAME = {
    "until": 45,
    "rate": "max",
    "checkpoint_every": 15,
    "coast": False,
    "sides": {"blue": None},
    "types": {"boat": {"domain": "surface", "speed": 10}},
    "forces": [{"id": "a", **BOAT}],
    "federates": [{"name": "units", "simulator": "units", "settings": {"step": 1}}],
    "injects": INJECTS,
}


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "make_controller", lambda _: Fixed())

    def host(scenario, odds=None, origin=None, orders_given=0):
        store = tmp_path / "game.gpkg"
        game = CrashingGame(scenario, tmp_path, store, 5, odds or {}, monkeypatch, origin, orders_given)
        run_id = game.play()
        with open_store(store) as opened:
            assert verify(opened.run(run_id), {}, lambda _: None).difference is None
            events = list(opened.run(run_id).events())
        return (
            game,
            [(each.data["inject"], each.time_us / 1e6) for each in events if each.kind == "inject"],
            events,
        )

    return host


@pytest.mark.parametrize("lockstep", [False, True])
def test_each_fires_once_whatever_dies(host, lockstep):
    odds = {"hub": 0.02, "federate": 0.04, "everything": 0.01}
    game, fired, events = host(Scenario(GAME | {"lockstep": lockstep}, "game.yaml"), odds)
    assert game.kills.keys() == odds.keys()
    [done_s] = [each.time_us / 1e6 for each in events if each.kind == "order_done"]
    assert fired == [("first", 0), ("surge", 12), ("there", done_s + 2), ("last", 40)]
    assert [each.entity for each in events if each.kind == "act_done"] == ["b", "a"]


@pytest.mark.parametrize("lockstep", [False, True])
def test_a_branch_keeps_those_before_it_and_may_change_those_after(host, tmp_path, lockstep):
    scenario = Scenario(GAME | {"lockstep": lockstep}, "game.yaml")
    _, fired, _ = host(scenario)
    changes = ["injects.last.at=35", "injects.surge.at=12"]
    scenario, origin, _ = find_origin(str(tmp_path / "game.gpkg"), 1, 13, changes, scenario)
    assert host(scenario, origin=origin, orders_given=3)[1] == [*fired[:3], ("last", 35)]
    with pytest.raises(UserError, match="Inject surge fired at"):  # Its futures would all be alike.
        find_start(str(tmp_path / "game.gpkg"), 1, "13s", [], varied=["injects.surge.at"])
    for at in (13, None):
        with pytest.raises(UserError, match="Inject surge fired at"):
            find_origin(str(tmp_path / "game.gpkg"), 1, at, ["injects.surge.at=38", "until=50"])


@pytest.mark.parametrize("number", ["1", "2", "3"])
def test_a_change_to_one_of_several_alike_leaves_the_others(host, tmp_path, number):
    store, scenario = (
        str(tmp_path / "game.gpkg"),
        Scenario(GAME | {"injects": [{"at": 40, "text": "End"}] * 3}, "game.yaml"),
    )
    host(scenario)
    wanted = [(number, 35), *((each, 40) for each in "123" if each != number)]
    for run_id, at, changes in (1, 13, [f"injects.{number}.at=35"]), (2, 20, ["units.step=1"]):
        scenario, origin, _ = find_origin(store, run_id, at, changes)
        assert host(scenario, origin=origin, orders_given=3)[1] == wanted


def test_a_change_to_one_of_several_alike_leaves_the_umpires_hold_on_another(host, tmp_path, monkeypatch):
    def direct(_, link, orders_given):
        link.send(("hello", {"role": "director"}))
        requests = Requests(link, lambda _: None)
        if not orders_given:
            requests.ask("edit_injects", edit={"hold": ["3"]})
        requests.ask("resume")

    monkeypatch.setattr(CrashingGame, "_direct", direct)
    host(Scenario(GAME | {"injects": [{"at": 40, "text": "End"}] * 3}, "game.yaml"))
    scenario, origin, _ = find_origin(str(tmp_path / "game.gpkg"), 1, 13, ["injects.1.at=35"])
    assert host(scenario, origin=origin, orders_given=3)[1] == [("1", 35), ("2", 40)]


def test_a_branch_may_change_one_whose_event_has_come(host, tmp_path):
    scenario = Scenario(GAME, "game.yaml")
    done_s = dict(host(scenario)[1])["there"] - 2
    changes = ["injects.there.delay=3"]
    scenario, origin, _ = find_origin(str(tmp_path / "game.gpkg"), 1, done_s + 1, changes, scenario)
    assert ("there", done_s + 3) in host(scenario, origin=origin, orders_given=3)[1]


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        ({"put": [{"id": "last", "at": 30, "text": "End"}]}, "injects.last.at=40"),
        ({"hold": ["last"]}, "injects.last.held=false"),
        ({"remove": ["last"]}, "injects.last.at=40"),
    ],
)
def test_an_override_may_give_back_what_the_scenario_had_before_the_umpires_edit(
    host, tmp_path, monkeypatch, edit, change
):
    def direct(_, link, orders_given):
        link.send(("hello", {"role": "director"}))
        requests = Requests(link, lambda _: None)
        if not orders_given:
            requests.ask("edit_injects", edit=edit)
        requests.ask("resume")

    monkeypatch.setattr(CrashingGame, "_direct", direct)
    store, scenario = str(tmp_path / "game.gpkg"), Scenario(GAME, "game.yaml")
    assert ("last", 40) not in host(scenario)[1]

    records = []
    play_future(*find_start(store, 1, "13s", [change]), 1, on_record=records.append)
    fired = [each for each in records if isinstance(each, Event) and each.kind == "inject"]
    assert (fired[-1].data["inject"], fired[-1].time_us) == ("last", 40_000_000)

    scenario, origin, _ = find_origin(store, 1, 13, [change], scenario)
    assert host(scenario, origin=origin, orders_given=3)[1][-1] == ("last", 40)


@pytest.mark.parametrize("lockstep", [False, True])
def test_the_umpires_shapes_and_an_injects_are_played_again(host, tmp_path, monkeypatch, lockstep):
    corners, store = [[0, 0], [1, 0], [1, 1]], str(tmp_path / "game.gpkg")

    def direct(_, link, orders_given):
        link.send(("hello", {"role": "director"}))
        requests = Requests(link, lambda _: None)
        if not orders_given:
            requests.ask("zone", name="mine", zone={"points": corners, "mines": 1})
            requests.ask("weather", spell={"sea_state": 4})
        requests.ask("resume")

    monkeypatch.setattr(CrashingGame, "_direct", direct)
    injects = [{"at": 0, "draw": {"name": "new", "points": corners}, "weather": {"sea_state": 5}}]
    host(Scenario(GAME | {"lockstep": lockstep, "injects": injects}, "game.yaml"))
    scenario, origin, _ = find_origin(store, 1, 13, [])
    host(scenario, origin=origin, orders_given=2)
    with open_store(store) as opened:
        first, branch = (opened.run(each).layers_at(45) for each in (1, 2))
    assert first == branch
    assert {each.name: each.properties for each in first["zones"]} == {"new": {}, "mine": {"mines_per_km": 1}}
    assert {each.properties["sea_state"] for each in first["weather"]} == {4, 5}
