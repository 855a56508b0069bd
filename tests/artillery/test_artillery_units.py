"""Batteries as units: types, orders and the umpire."""

import math
from dataclasses import replace

import pytest

from support.artillery import FLAT, TARGET, Range, battery, firing_range, place, where
from warclock.federate import Detonation, FireMission, Force, Game, Side, Supply, UserError, coast_features
from warclock.federate.testing import Conformance
from warclock.model.catalogue import read_types
from warclock.scenarios.catalogues import bundled_types
from warclock.simulators.artillery.federate import Artillery

TYPES = bundled_types()
GAME = Game(types=TYPES, sides={"blue": Side(enemies=("red",)), "red": Side()})
AIM = (0, 15_000)
READY = [battery("a", in_position=True)]


class TestBatteries(Conformance):
    simulator, settings, game, type = Artillery, {"terrain": FLAT, "step": 10}, GAME, "rocket-battery"
    at, goal = place(0, 0), place(1530, 420)


def force(id="a", side="blue", at=(0, 0), **more):
    return Force.model_validate({"id": id, "type": "rocket-battery", "side": side, "at": place(*at)} | more)


def field(*forces, changes=None, **settings):
    types = TYPES | read_types({"rocket-battery": changes}, TYPES)
    game = replace(GAME, forces=list(forces), types=types)
    return Range(Artillery("group", {"terrain": FLAT, **settings}), game=game)


def rounds(game, id="a"):
    return game.entities[id].attributes["ammunition"]["rocket"][0]


def hit(game, id, damage=1.0):
    at = game.entities[id]
    game.emit(
        Detonation(shooter="x", side="red", weapon="bomb", lon=at.lon, lat=at.lat, target=id, damage=damage)
    )
    game.run(10)


def test_a_battery_is_one_unit_whose_fire_order_is_done_when_the_rockets_have_landed():
    with field() as game:
        assert not game.entities
        game.add_unit("a", "rocket-battery", "blue", place(130, 70))
        game.run(300)
        assert list(game.entities) == ["a"] and math.dist(where(game.entities["a"]), (130, 70)) < 1
        shown = [each.action for each in game.repertoire("a").orders if not each.hidden]
        assert shown[:5] == ["fire", "go_to", "stop", "resume", "speed"] and not {"patrol", "lay"} & set(
            shown
        )
        first, second = (game.order("a", "fire", AIM, details={"rounds": count}) for count in (10, 3))
        assert game.run_to("fire").data["shooter"] == "a" and game.state(first) == "accepted"
        game.run_to("mission_result")
        assert (game.state(first), game.state(second), rounds(game)) == ("done", "accepted", 150)
        game.order("a", "cancel_mission")
        assert game.state(second) == "superseded"


def test_a_types_weapon_and_figures_make_the_volley():
    weapon = {"range": "60 km", "damage": 3, "blast": 50, "penetration": 4, "rounds": 8, "reload": "1h"}
    changes = {"weapons": {"rocket": weapon}, "figures": {"launchers": 2, "tubes": 3, "dispersion": 0}}
    task = {"action": "fire", "points": [place(0, 50_000)], "details": {"radius": 0}}
    with field(force(task=task), changes=changes, give_up_after="2h") as game:
        game.run_to("mission_result")
        bursts = game.of_kind("detonation")
        assert [
            (each.data["damage"], each.data["radius_m"], each.data["penetration"]) for each in bursts
        ] == [(3, 50, 4)] * 6
        assert math.dist(where(bursts[0]), (0, 50_000)) < 1
        game.change_unit("a", name="Alpha")
        game.order("a", "fire", AIM)
        game.run(3000)
        assert len(game.of_kind("mission_given")) == 2 and game.scores["rockets_fired"] == 6
        assert "2 rockets" in game.run_to("mission_result", 2).text


def test_it_goes_with_its_area_and_then_fires_by_itself():
    with field(force()) as game:
        far = game.order("a", "fire", (0, 29_000), details={"method": "on command"})
        drive = game.order("a", "go_to", (2000, -1000), (3000, -4500))
        assert game.state(far) == "superseded"
        mission = game.order("a", "fire", AIM)
        game.run(400)
        assert len(game.entities["a"].attributes["route"]) == 1
        assert math.dist(where(game.run_to("fire")), (3000, -4500)) < 150 and game.state(drive) == "done"
        game.run(1500)
        assert game.state(mission) == "done" and math.dist(where(game.entities["a"]), (3000, -4500)) < 2200


def call_for_fire(game):
    lon, lat = place(*AIM)
    game.emit(FireMission(id=f"at {game.time}", caller="spotter", side="blue", lon=lon, lat=lat))
    game.run(10)
    return game.of_kind("fire_mission")[-1].data


@pytest.mark.parametrize("doing", ["standing by", "driving", "firing", "scooting"])
def test_a_stopped_battery_stays_where_it_is_and_answers_calls(doing):
    with field(force()) as game:
        if doing == "driving":
            game.order("a", "go_to", (4000, 0))
        elif doing != "standing by":
            mission = game.order("a", "fire", AIM)
            game.run_to("fire")
        game.run({"firing": 0, "scooting": 90}.get(doing, 200))
        stopped_at, fired = where(game.entities["a"]), 32 if doing in ("firing", "scooting") else 0
        assert game.state(game.order("a", "stop")) == "done"
        for _ in range(20):
            game.run(60)
            assert math.dist(where(game.entities["a"]), stopped_at) < 200
        assert game.scores["rockets_fired"] == fired and (not fired or game.state(mission) == "done")
        assert call_for_fire(game)["status"] == "accepted"
        game.run(90)
        assert game.scores["rockets_fired"] == fired + 16
        assert math.dist(where(game.of_kind("fire")[-1]), stopped_at) < 300
        assert game.state(game.order("a", "resume")) == "done"


def test_stop_does_not_hold_up_a_mission_in_hand():
    with field(force()) as game:
        mission = game.order("a", "fire", AIM)
        game.run(20)
        game.order("a", "stop")
        game.run_to("mission_result")
        assert game.state(mission) == "done"


def test_a_battery_under_control_stays_so_when_stopped_and_says_how_to_get_it_back():
    with field(force()) as game:
        game.order("a", "take_control")
        game.order("a", "stop")
        assert "order resume" in game.of_kind("battery_control")[-1].text
        assert "order resume" in call_for_fire(game)["reason"]
        game.order("a", "resume")
        assert call_for_fire(game)["status"] == "accepted"


def test_damage_takes_launchers_and_the_umpire_mends_resupplies_and_moves():
    with field(force()) as game:
        hit(game, "a", damage=2)
        game.order("a", "fire", AIM)
        assert "16 rockets" in game.run_to("mission_result").text and rounds(game) == 144
        game.change_unit("a", ammunition=0)
        assert game.state(game.order("a", "fire", AIM)) == "refused"
        game.change_unit("a", health=1, ammunition=0.25, at=place(-4000, -4000))
        game.order("a", "fire", AIM)
        assert "32 rockets" in game.run_to("mission_result", 2).text and rounds(game) == 8
        assert math.dist(where(game.of_kind("fire")[-1]), (-4000, -4000)) < 150


def test_each_side_has_its_own_calls_panel_and_knowledge_of_mud():
    with field(
        force(), force("r", "red", (4000, 0)), mud=[{"east": 0, "north": -1500, "radius": 700}]
    ) as game:
        drive = game.order("a", "go_to", (0, -3000))
        lon, lat = place(*AIM)
        game.emit(FireMission(id="c", caller="spotter", side="red", lon=lon, lat=lat))
        game.run_to("bogged")
        assert {(each.side, each.data["shooter"]) for each in game.of_kind("fire")} == {("red", "r")}
        assert game.state(drive) == "superseded" and "mud" in game.orders(id=drive)[0]["reason"]
        assert {title: each.side for (_, title), each in game.displays.items() if title != "Terrain"} == {
            "Autonomy": "blue",
            "Mud": "blue",
            "Autonomy: red": "red",
        }


def test_rockets_outlive_their_battery_and_a_mission_falls_with_a_change_of_side():
    with field(force(), force("b", at=(3000, 0))) as game:
        game.order("a", "fire", AIM)
        waiting = game.order("b", "fire", AIM, details={"method": "on command"})
        game.run_to("fire")
        game.remove_unit("a")
        game.change_unit("b", side="red")
        game.restart(Artillery("group", {"terrain": FLAT}))
        game.run(100)
        assert len(game.of_kind("detonation")) == 32 and list(game.entities) == ["b"]
        assert (
            game.state(waiting) == "superseded" and "b has changed sides" in game.texts("mission_result")[0]
        )
        game.order("b", "fire", AIM)
        assert game.run_to("fire", 33).side == "red"


@pytest.mark.parametrize("area", [(-3, 48, 2, 50.5), None])
def test_a_battery_stands_anywhere_on_the_games_land(area):
    layers = {"coast": coast_features(area)} if area else {}
    given = {"terrain": {"whole_area": True}}
    with Range(Artillery("group", given), game=replace(GAME, area=area, layers=layers, forces=[])) as game:
        game.add_unit("a", "rocket-battery", "blue", (1.5, 48.5))
        if area:
            with pytest.raises(UserError, match="not on land"):
                game.add_unit("b", "rocket-battery", "blue", (-2, 50.2))
        game.restart(Artillery("group", given))
        for action, point in (("go_to", (1.53, 48.5)), ("fire", (1.5, 48.65))):
            game.emit(
                game.card("a").buttons[0].order.model_copy(update={"action": action, "points": (point,)})
            )
        fired = game.run_to("fire")
        assert (fired.lon, fired.lat) == pytest.approx((1.53, 48.5), abs=0.003)
        game.run(1800)
        assert game.lines("a")["Rockets"] == "32 loaded, 96 in reserve" and not game.of_kind("battery_issue")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"weapons": {"gun": {"range": 100, "attacks": "land"}}}, "one weapon"),
        ({"weapons": {"rocket": {"attacks": "air"}}}, "only land and surface"),
        ({"weapons": {"rocket": {"range": "600 km"}}}, "max_range"),
        ({"figures": {"resupply": 0}}, "no resupply vehicle"),
    ],
)
def test_a_type_that_is_no_battery_is_refused(changes, words):
    with field(changes=changes) as game, pytest.raises(UserError, match=words):
        game.add_unit("a", "rocket-battery", "blue", place(0, 0))


def test_the_umpire_acts_on_a_listed_battery_as_a_whole_or_on_one_vehicle():
    def of_each(name):
        return {getattr(each, name) for each in game.entities.values()}

    with firing_range(missions=[], batteries=READY) as game:
        game.change_unit("a-l1", health=0)
        assert rounds(game) == 152
        with pytest.raises(UserError, match="stay together"):
            game.change_unit("a-l2", side="red")
        game.change_unit("a", health=0.5, side="red", at=place(3000, -3000))
        assert (of_each("health"), of_each("side")) == ({0.5}, {"red"})
        assert all(math.dist(where(each), (3000, -3000)) < 101 for each in game.entities.values())
        game.change_unit("a", health=0)
        assert of_each("health") == {0}
        game.change_unit("a", health=1, ammunition=1)
        game.order("a-l1", "fire", AIM)
        assert "32 rockets" in game.run_to("mission_result").text and game.scores["red_artillery_losses"] == 0
        game.remove_unit("a")
        game.run(10)
        assert not game.entities


def test_when_the_command_vehicle_is_destroyed_the_next_takes_the_orders():
    with firing_range(missions=[], batteries=READY) as game:
        hit(game, "a")
        game.restart(Artillery("group", {"terrain": FLAT, "batteries": READY}))
        mission = game.order("a-s1", "fire", AIM)
        game.run_to("mission_result")
        assert game.state(mission) == "done" and game.card("a").buttons[0].order.entity == "a-l1"
        game.remove_unit("a")
        assert not game.entities


def test_a_listed_battery_that_is_handed_over_becomes_one_unit_whose_rockets_have_new_ids():
    other = Artillery("other", {"terrain": FLAT, "batteries": []})
    with firing_range(other, batteries=READY, missions=[{"target": TARGET, "rounds": 2}]) as game:
        game.run_to("fire")
        game.change_unit("a", federate="other")
        game.order("a", "fire", AIM)
        assert game.run_to("fire", 3).data["munition"] == "a-rocket-3"
        game.run(100)
        assert list(game.entities) == ["a"] and rounds(game) == 126


def test_work_by_hand_is_done_when_it_is_and_cards_keep_their_places():
    with firing_range(missions=[], batteries=[battery("a"), battery("b", 3000)]) as game:
        occupy, lay = game.order("b", "occupy", (3000, -2000)), game.order("b", "lay")
        assert [card.title for card in game.displays["group", "Autonomy"].cards] == ["Missions", "a", "b"]
        assert (game.card("b").status, game.state(occupy)) == ("Interaction", "accepted")
        game.run(600)
        assert (game.state(occupy), game.state(lay)) == ("done", "superseded")
        assert game.orders(id=lay)[0]["reason"] == "the battery has no mission"


def test_a_battery_with_no_fuel_stands_and_goes_on_when_it_has_some():
    with field(force(fuel=0.001)) as game:
        drive = game.order("a", "go_to", (4000, 0))
        game.run(900)
        assert game.entities["a"].speed_m_per_s == 0 and "no fuel" in game.orders(id=drive)[0]["reason"]
        game.change_unit("a", fuel=1)
        game.run(600)
        assert game.state(drive) == "done"


def test_rockets_that_are_supplied_must_still_be_loaded():
    with field(force(ammunition=0)) as game:
        game.run(60)
        game.send("a", Supply(giver="depot", taker="a", side="blue", store="munitions", amount=6))
        game.run(15)
        assert game.lines("a")["Rockets"] == "0 loaded, 40 in reserve"
        game.run(1500)
        assert game.lines("a")["Rockets"] == "32 loaded, 8 in reserve"


def supply(game, taker, store, amount):
    game.send(taker, Supply(giver="depot", taker=taker, side="blue", store=store, amount=amount))
    game.run(15)


@pytest.mark.parametrize("health", [1, 0.5])
def test_a_battery_with_no_resupply_vehicle_keeps_the_rockets_that_it_is_supplied(health):
    changes = {"weapons": {"rocket": {"rounds": 32}}, "figures": {"resupply": 0}}
    with field(force(ammunition=0, health=health), changes=changes) as game:
        game.run(60)
        supply(game, "a", "munitions", 32 * 0.15)
        game.run(1500)
        assert rounds(game) == 32
        assert game.lines("a")["Rockets"] == f"{32 * health:g} loaded, {32 - 32 * health:g} in reserve"


def test_supply_mends_a_listed_vehicle_and_brings_back_no_wreck():
    with firing_range(missions=[], batteries=READY) as game:
        hit(game, "a-l1")
        hit(game, "a-l2", damage=0.5)
        supply(game, "a-l2", "spares", 0.5)
        supply(game, "a", "munitions", 0.8)
        assert [game.entities[id].health for id in ("a-l1", "a-l2")] == [0, 1]
        assert game.lines("a")["Rockets"] == "24 loaded, 136 in reserve"


def test_a_batterys_esm_hears_only_a_radar_that_is_on():
    sensors = dict.fromkeys(TYPES["rocket-battery"].sensors)
    sensors["esm"] = {"kind": "esm", "range": "2 km", "detects": "land", "mean_time": "0.1s"}
    with field(force(), changes={"sensors": sensors}) as game:
        for id, attributes in (("loud", {"radar": "on"}), ("silent", {"radar": "off"}), ("none", {})):
            lon, lat = place(800, 0)
            game.publish(id, side="red", lon=lon, lat=lat, attributes=attributes)
        game.run(120)
        assert {each.data["target"] for each in game.events if each.kind == "contact"} == {"loud"}


def test_the_panel_and_the_record_call_a_battery_by_its_name_on_the_map():
    with field(force("b7", name="Thunder")) as game:
        game.order("b7", "fire", AIM, details={"rounds": 2})
        assert "waiting for Thunder" in game.lines("Missions")["order-1"] and game.card("Thunder")
        game.run_to("mission_result")
        assert game.texts("mission_result") == ["order-1 accomplished: 2 rockets from Thunder"]
        far = game.order("b7", "fire", (0, 400_000))
        assert game.orders(id=far)[0]["reason"].startswith("Thunder: ")
        assert not any(
            "b7" in each.text for each in game.events if each.kind.startswith(("mission", "battery"))
        )


def test_a_move_that_is_to_start_after_a_mission_waits_for_it():
    with field(force()) as game:
        mission = game.order("a", "fire", AIM, details={"rounds": 2})
        move = game.order("a", "go_to", (900, 0), after=True)
        assert game.state(move) == "pending"
        game.run_until(lambda: game.state(move) != "pending")
        assert (game.state(mission), game.state(move)) == ("done", "accepted")


def test_a_call_that_has_been_accepted_is_called_off_at_a_ceasefire():
    with field(force()) as game:
        lon, lat = place(*AIM)
        game.publish("foe", side="red", lon=lon, lat=lat)
        where = {"lon": lon, "lat": lat, "target": "foe", "time_on_target": 600}
        game.emit(FireMission(id="c", caller="spotter", side="blue", **where))
        game.run_to("mission_given")
        game.set_relation("neutral", "blue", "red")
        assert "the target is not hostile" in game.run_to("mission_result").text and not game.of_kind("fire")
