"""Injects, as the hub fires them."""

from dataclasses import replace

import pytest

from support.injects import BASE, Played, scenario
from support.virtual import VirtualGame
from support.virtual_units import AT, GOAL
from warclock.common.times import to_s, to_us
from warclock.federate import Game, Side, UserError
from warclock.model.events import Event
from warclock.model.injects import Inject
from warclock.scenarios import Scenario, play

GO = {"entity": "a", "action": "go_to", "points": [[*GOAL]]}
STORY = [
    {"at": 0, "order": GO},
    {"at": "7m 3s", "to": "Blue", "from": "The embassy", "text": "Red is mobilising"},
    {
        "id": "surge",
        "at": "10m",
        "add": {"id": "late", "type": "merchant", "side": "red", "at": [-5, 49.3], "count": 2},
        "order": {"entity": "late-2", "action": "go_to", "points": [[-5, 49]]},
    },
    {"after": "surge", "delay": "20m", "reveal": {"entity": "late-1", "side": "blue"}},
    {"when": "zone_entry", "zone": "box", "entity": "group", "to": "maritime", "text": "In the box"},
    {"at": "40m", "set": {"entity": "group", "health": 0.5}},
    {
        "when": "order_done",
        "side": "blue",
        "delay": "1m",
        "neutral": ["blue", "red"],
        "weather": {"sea_state": 5},
    },
    {"id": "spare", "remove": "far"},
    {"id": "later", "at": "5m", "held": True, "erase": "box"},
]


def fired(events):
    return [(each.data["inject"], to_s(each.time_us)) for each in events if each.kind == "inject"]


@pytest.fixture(scope="module")
def story():
    records = []
    play(scenario(STORY), on_record=records.append)
    return [each for each in records if isinstance(each, Event)]


def test_each_fires_once_at_its_time_or_on_its_event(story):
    def first(kind):
        return next(each for each in story if each.kind == kind)

    done_s, times = to_s(first("order_done").time_us), dict(fired(story))
    assert len(times) == len(fired(story))
    assert 60 < times.pop("4") < 300
    assert times == {"1": 0, "2": 423, "surge": 600, "3": 1800, "5": 2400, "6": done_s + 60}
    assert not [each.text for each in story if each.kind == "inject_failed"]
    assert first("message").data == {"to": ("blue",), "body": "The embassy: Red is mobilising"}
    assert first("seat_message").data["message"]["to"] == ("maritime",)
    assert [each.entity for each in story if each.kind == "order_accepted"] == ["a", "late-2"]
    assert [each.entity for each in story if each.kind == "unit_change"] == ["a", "b"]
    assert first("sides").text == "blue and red are now neutral"
    assert any(each.kind == "contact" and each.data["target"] == "late-1" for each in story)
    assert all(
        each.side is None and "to" not in each.data for each in story if each.kind.startswith("inject")
    )


@pytest.mark.parametrize("stops_s", [(0, 423, 600, 601, 1200, 2430), tuple(range(60, 300, 10))])
def test_a_game_that_is_saved_and_resumed_at_any_time_has_the_same_record(story, stops_s):
    events, checkpoint = [], None
    for stop_s in stops_s:
        part = Played(STORY, checkpoint).run_until(stop_s)
        checkpoint = part.checkpoint()
        events += part.events
    assert events + Played(STORY, checkpoint).run_until(3600).events == story


@pytest.mark.parametrize("to", [[], "All", ["maritime", "all"]])
def test_a_message_to_all_reaches_each_side_once(to):
    events = Played([{"at": 0, "to": to, "text": "x"}]).run_until(10).events
    assert [each.data["to"] for each in events if "message" in each.kind] == [("blue", "red")]


def test_a_resumed_game_takes_what_is_new_in_its_scenario_and_repeats_nothing():
    first, second, third = ({"at": at, "text": at} for at in ("1m", "10m", "20m"))
    game = Played([first, second, third]).run_until(300)
    game.add_injects({"id": "own", "at": "15m", "text": "mine"})
    changed = [{"at": "2m", "text": "too late"}, {"at": "12m", "text": "new"}, first, third]
    game = Played(changed, game.checkpoint()).run_until(1500)
    assert [each.data["body"] for each in game.events if each.kind == "message"] == ["new", "mine", "20m"]
    assert [each["state"] for each in game.injects()] == ["fired", "held", "fired", "fired", "fired"]


def test_by_hand_held_changed_and_deleted():
    game = Played(STORY).run_until(400)
    assert (game.states["later"], game.states["spare"]) == ("held", "waiting")
    game.fire_injects("spare")
    assert "far" not in game.units  # at once, though the clock stands
    game.release_injects("later")
    game.hold_injects("2")
    game.add_injects({"id": "surge", "at": "8m", "text": "No surge"})
    game.remove_injects("3", "6")
    assert game.add_injects({"at": "9m", "text": "one"}, {"text": "two"}) == ["3", "6"]
    game.run_until(2000)
    assert fired(game.events)[2:] == [("spare", 400), ("later", 400), ("surge", 480), ("3", 540)]
    assert game.local.hub.state.game.features("zones") == []


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda game: game.fire_injects("1"), "has fired already"),
        (lambda game: game.add_injects({"id": "1", "text": "again"}), "has fired already"),
        (lambda game: game.hold_injects("surg"), "Did you mean 'surge'"),
        (lambda game: game.remove_injects("surge"), "comes after surge"),
        (lambda game: game.add_injects({"at": "10s", "text": "x"}), "has passed"),
        (lambda game: game.add_injects({"to": "bleu", "text": "x"}), "Did you mean 'blue'"),
        (lambda game: game.add_injects({"remove": "nobody"}), "there is no unit 'nobody'"),
        (lambda game: game.add_injects({"when": "fire", "entity": "Osprey", "text": "x"}), "here: far"),
        (lambda game: game.add_injects({"id": "x", "after": "x", "text": "x"}), "wait for itself"),
        (lambda game: game.add_injects({"at": "1h"}), "must do something"),
    ],
)
def test_a_wrong_edit_is_refused_and_changes_nothing(act, words):
    game = Played(STORY).run_until(60)
    before = game.injects()
    with pytest.raises(UserError, match=words):
        act(game)
    assert game.injects() == before


def test_one_that_cannot_be_done_says_why_and_its_other_acts_are_done():
    game = Played(
        [
            {"at": "1m", "remove": "b"},
            {"at": "2m", "set": {"entity": "b", "health": 1}, "text": "Still sent"},
            {"at": "3m", "order": {"entity": "a", "action": "fly"}},
        ]
    ).run_until(300)
    _, gone, refused = game.injects()
    assert (gone["state"], refused["state"]) == ("failed", "failed")
    assert "no entity 'b'" in gone["reason"] and "fly" in refused["reason"]
    assert [each.data["body"] for each in game.events if each.kind == "message"] == ["Still sent"]


def test_a_reinforcement_brings_its_simulator():
    add = {"id": "brigade", "type": "infantry-brigade", "side": "red", "at": [-4, 48.3]}
    loaded = scenario([{"at": "1m", "add": add}])
    assert len(loaded.simulators) == 2 and loaded.game.area[1] < 48.3
    game = Played([]).run_until(10)
    game.add_injects({"at": "2m", "add": add})
    assert "brigade" in game.run_until(300).units


def test_a_scenarios_mistakes_are_all_reported():
    wrong = [
        {"at": "soon", "text": "x"},
        {"id": "x", "order": GO | {"entity": "aa"}},
        {"id": "x", "erase": "bix"},
    ]
    with pytest.raises(
        UserError, match=r"(?s)4 mistakes.*0\.at.*order.0.entity.*used twice.*Did you mean 'box'"
    ):
        scenario(wrong)


@pytest.mark.parametrize("lockstep", [False, True])
def test_at_speed_no_federate_passes_an_inject_before_it_fires(lockstep):
    injects = [Inject(at=f"{seconds}s", text="now") for seconds in (0, 100, 101, 777)]
    game = replace(Game(sides={"blue": Side()}), lockstep=lockstep)
    virtual = VirtualGame(game=game, rate=500, injects=injects, start_paused=True)
    virtual.join("quick", step_s=1.0, cost=0.0002)
    virtual.join("slow", step_s=7.0, cost=0.01, delay=0.02)
    virtual.run(1)
    virtual.direct("resume")

    def watch():
        for planned in virtual.hub.state.injects.planned.values():
            if planned.fired_us is None:
                assert lockstep or virtual.hub.pace.master.horizon_us <= planned.due_us
            else:
                assert all(each.step.end_us > planned.fired_us for each in virtual.members.values())

    virtual.run(6, watch)
    assert fired(each for each in virtual.records if isinstance(each, Event)) == [
        *(("1", 0), ("2", 100), ("3", 101), ("4", 777))
    ]


def test_if_a_federate_is_dropped_before_it_adds_a_unit_the_inject_fails_and_does_the_rest():
    late = {"id": "late", "type": "merchant", "side": "red", "at": [-5, 49.3]}
    order = {"entity": "late", "action": "stop"}
    game = Played([{"id": "surge", "at": "65s", "add": late, "order": order, "erase": "box"}]).run_until(65)
    game.local.runners.clear()
    game._ask("drop", name="naval")
    game.run_until(100)
    [entry] = game.injects()
    assert entry["state"] == "failed" and "naval has left the game" in entry["reason"]
    assert not game.local.hub.state.game.features("zones")


def test_in_a_lockstep_pause_a_unit_whose_simulator_must_first_start_is_added_at_once():
    game = Played([]).run_until(65)
    assert (
        game.add_unit("fort", "infantry-brigade", "blue", (-4.0, 48.5))["state"] == "done"
        and "fort" in game.units
    )
    assert game.local.hub.time_us(0) == to_us(65)
    assert "fort" in game.run_until(200).units


def test_an_act_may_name_its_unit_as_the_map_does():
    game = Played([{"at": 10, "set": {"entity": "osprey", "health": 0.5}, "to": "Osprey", "text": "Hit"}])
    assert game.run_until(120).units["far"]["health"] == 0.5
    game.add_injects({"at": 130, "remove": "Osprey"})
    assert "far" not in game.run_until(240).units and {*game.states.values()} == {"fired"}


def test_changes_to_the_map_that_wait_for_one_time_all_take_effect():
    game, corners = Played([]), [[0, 0], [1, 0], [1, 1]]
    for name, keys in ("one", {"side": "red"}), ("two", {}), ("one", {"mines": 1}):
        game._ask("zone", name=name, zone={"points": corners, **keys})
    for sea_state in (3, 4):
        game._ask("weather", spell={"sea_state": sea_state})
    assert len(game.local.hub.ordering.held()) >= 5
    layers = game.run_until(10).local.hub.state.game.layers
    zones = {each.name: each.properties for each in layers["zones"]}
    assert (zones["one"], zones["two"]) == ({"side": "red", "mines_per_km": 1}, {})
    assert [each.properties["sea_state"] for each in layers["weather"]] == [3, 4]


FLEET = [
    {"id": "fleet", "side": "blue"},
    {"id": "ship", "type": "aircraft-carrier", "parent": "fleet", "at": [*AT]},
    {"id": "jet", "type": "fighter", "parent": "fleet", "aboard": "ship"},
    {"id": "quay", "type": "port", "parent": "fleet", "at": [-4, 48.7]},
]


@pytest.mark.parametrize("key", ["orders", "injects"])
def test_an_order_to_a_headquarters_goes_to_those_that_it_is_meant_for(key):
    given, records = GO | {"entity": "fleet"}, []
    written = {"at": "1m", **(given if key == "orders" else {"order": given})}
    play(
        Scenario(BASE | {"forces": FLEET, "until": "2m", key: [written]}, "test.yaml"),
        on_record=records.append,
    )
    answers = ("order_accepted", "order_refused", "inject_failed", "undelivered")
    found = [(each.kind, each.entity) for each in records if isinstance(each, Event) and each.kind in answers]
    assert found == [("order_accepted", "ship")]


def test_a_new_unit_gets_its_injects_message_and_its_commands_order():
    late = {"id": "late", "type": "merchant", "side": "blue", "parent": "group", "at": [-5, 49.3]}
    injects = [
        {"at": "1m", "add": late, "order": GO | {"entity": "group"}},
        {"at": "2m", "add": late | {"id": "later"}, "to": "later", "text": "Welcome"},
    ]
    game = Played(injects).run_until(200)
    assert {*game.states.values()} == {"fired"}
    assert [each.entity for each in game.events if each.kind == "order_accepted"] == ["a", "b", "late"]


def test_a_list_whose_ids_are_in_use_is_told_which_would_be_replaced_and_which_left_out():
    game = Played([{"id": "1", "at": 10, "text": "Past"}, {"id": "2", "at": 900, "text": "To come"}])
    game.run_until(60)
    rows = [Inject.model_validate({"id": id, "at": 600, "text": "New"}) for id in "123"]
    with pytest.raises(
        UserError, match=r"replace inject 2 \(.*To come\)\. .*has fired: inject 1 \(.*Past\)\. "
    ):
        game.merge_injects(rows)
    assert game.merge_injects(rows, replace=True) == (["2", "3"], 1)
