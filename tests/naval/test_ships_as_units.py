from dataclasses import replace

import pytest
import shapely

from support.naval import DARTMOOR, KNOT, MID_CHANNEL, away, channel, events, km_from, watch
from warclock.federate import Feature, FireMission, Force, Game, Order, Side, UserError
from warclock.federate.testing import Conformance, Harness
from warclock.model.catalogue import read_types
from warclock.scenarios.catalogues import bundled_types
from warclock.simulators.naval.classes import type_of_group
from warclock.simulators.naval.federate import Naval
from warclock.simulators.naval.settings import ShipFigures, Submarines

SEA = Game(
    area=(-5, 49.2, -4, 49.8), types=bundled_types(), sides={"blue": Side(enemies=["red"]), "red": Side()}
)


class TestAFrigate(Conformance):
    simulator, type, at, goal, game, within_m = Naval, "frigate", MID_CHANNEL, away(60, 3), SEA, 400


class TestASubmarine(TestAFrigate):
    type, goal = "submarine", away(60, 2)


class TestAMerchant(TestAFrigate):
    type, within_m = "merchant", 600


def at_sea(*forces, game=SEA):
    return Harness(Naval("navy"), game=replace(game, forces=[Force(**each) for each in forces]))


def force(id, type, side="blue", at=MID_CHANNEL, **more):
    return {"id": id, "type": type, "side": side, "at": at, **more}


CONVOY = force("m", "merchant", parent="relief", task={"action": "go_to", "points": [away(90, 30)]})
SCREEN = force("f", "frigate", at=away(0, 8), task={"action": "screen", "details": {"convoy": "relief"}})


def test_a_screening_frigate_keeps_to_an_ordered_speed_and_resume_takes_it_back_to_the_screen():
    with at_sea(CONVOY, SCREEN) as game:
        game.run(120)
        assert game.entities["f"].speed_m_per_s > 20 * KNOT
        assert game.order(Order(entity="f", action="speed", speed_m_per_s=5 * KNOT))["state"] == "accepted"
        game.run(120)
        assert {round(each.speed_m_per_s / KNOT) for each in watch(game, 600)["f"]} == {5}
        game.order(Order(entity="f", action="go_to", points=[away(0, 12)]))
        game.order(Order(entity="f", action="resume"))
        game.run(1800)
        frigate, merchant = game.entities["f"], game.entities["m"]
        assert frigate.attributes["task"] == "screen"
        assert km_from(frigate, (merchant.lon, merchant.lat)) == pytest.approx(5, abs=1)
        assert [each["state"] for each in game.orders()] == ["superseded", "superseded", "done"]


def test_an_ordered_patrol_is_kept_and_a_screen_says_why_it_leaves():
    lurker = force(
        "s",
        "submarine",
        "red",
        away(0, 12),
        weapons="hold",
        task={"action": "patrol", "points": [away(0, 12), away(10, 12)]},
    )
    with at_sea(CONVOY, force("f", "frigate", weapons="hold"), lurker) as game:
        game.order(Order(entity="f", action="patrol", points=[MID_CHANNEL, away(270, 3)]))
        assert max(km_from(each, MID_CHANNEL) for each in watch(game, 1800)["f"]) < 3.5
        assert events(game, "contact", target="s")
        screen = game.order(Order(entity="f", action="screen", details={"convoy": "relief"}))
        game.run(120)
        assert game.orders(id=screen["id"])[0]["reason"] == "it is hunting a contact"
        game.remove_unit("s")
        game.run(6600)
        assert events(game, "order_resumed", order=screen["id"])


def test_ships_fight_with_missiles_and_an_attack_is_done_when_its_target_sinks():
    with at_sea(
        force("f", "frigate", weapons="hold"), force("c", "corvette", "red", away(90, 30), weapons="hold")
    ) as game:
        game.run(600)
        assert not events(game, "fire")
        order = game.order(Order(entity="f", action="attack", target="c"))
        game.run(1500)
        assert events(game, "fire", shooter="f", weapon="missile", target="c") and not events(
            game, "fire", shooter="c"
        )
        assert events(game, "destroyed", shooter="f") and game.orders(id=order["id"])[0]["state"] == "done"


def test_a_ship_is_neither_sent_nor_put_ashore_and_shows_only_its_own_orders():
    with at_sea(force("m", "merchant"), game=replace(channel(), types=bundled_types())) as game:
        refused = game.order(Order(entity="m", action="go_to", points=[DARTMOOR]))
        assert refused["reason"] == "50°34.2′N 3°57.0′W is on land"
        with pytest.raises(UserError, match="on land"):
            game.change_unit("m", at=DARTMOOR)
        assert not game.repertoire("m").kind_of("weapons_free")


def test_the_first_ship_of_a_game_with_no_area_may_be_anywhere():
    with at_sea(game=Game(types=bundled_types())) as game:
        game.add_unit("f", "frigate", "blue", (-40, 30))
        game.order(Order(entity="f", action="go_to", points=[(-40, 30.02)]))
        game.restart(Naval("navy"))
        game.run(900)
        assert km_from(game.entities["f"], (-40, 30.02)) < 0.3


def with_types(**written):
    return replace(SEA, types=SEA.types | read_types(written, SEA.types))


GUN = {"attacks": "land", "range": "20 km", "rounds": 9}
CALL = FireMission(id="call", caller="hq", side="blue", lon=-4.5, lat=49.55, firer="naval", rounds=2)


@pytest.mark.parametrize(
    "keys", [{"like": "submarine"}, {"like": "merchant", "figures": {"role": "merchant"}}], ids=str
)
def test_any_ship_with_a_gun_shells_when_ordered_or_called(keys):
    with at_sea(force("g", "gunboat"), game=with_types(gunboat=keys | {"weapons": {"gun": GUN}})) as game:
        order = game.order(Order(entity="g", action="fire", points=[away(0, 5)], details={"rounds": 3}))
        game.emit(CALL)
        game.run(120)
        assert game.orders(id=order["id"])[0]["state"] == "done"
        assert len(events(game, "detonation")) == 5 and events(
            game, "fire_mission", id="call", status="complete"
        )


def test_a_ship_that_changes_sides_refuses_its_missions_and_tells_its_new_side_nothing_of_them():
    with at_sea(force("f", "frigate")) as game:
        game.emit(CALL.model_copy(update={"method": "on_command"}))
        game.order(Order(entity="f", action="fire", points=[away(0, 5)], details={"rounds": 50}))
        game.run(20)
        game.change_unit("f", side="red")
        game.run(20)
        assert [each.side for each in events(game, "fire_mission", status="refused")] == ["blue"] * 2
        assert not [each for each in game.events if each.side == "red" and each.kind.startswith("order")]


def test_a_missiles_blast_goes_with_its_hit():
    missile = {"blast": "3 km", "hit_chance": 1, "rounds": 1}
    types = with_types(corvette={"weapons": {"anti-ship": missile, "gun": None}})
    enemies = (force(id, "merchant", "red", away(90, km)) for id, km in (("near", 20), ("far", 21)))
    with at_sea(force("c", "corvette"), *enemies, game=types) as game:
        game.run(300)
        assert sorted(each.health for id, each in game.entities.items() if id != "c") == [
            0,
            pytest.approx(0.5, abs=0.45),
        ]


def test_a_screen_that_is_ordered_just_after_a_resume_sails_as_in_an_unbroken_game():
    def screened(game):
        game.order(Order(entity="f", action="screen", details={"convoy": "relief"}))
        game.run(60)
        return game.entities

    forces = [Force(**each) for each in (CONVOY, force("f", "frigate", at=away(0, 8)))]
    with Harness(Naval("navy"), game=replace(SEA, forces=forces)) as unbroken:
        unbroken.run(60)
        with Harness(
            Naval("navy"), game=replace(SEA, forces=forces), checkpoint=unbroken.checkpoint()
        ) as resumed:
            assert screened(resumed) == screened(unbroken)


def test_resume_takes_a_counted_ship_back_to_its_own_zone():
    places = {"own": MID_CHANNEL, "other": away(90, 10)}
    zones = [Feature("zones", name, shapely.Point(at).buffer(0.02).wkb) for name, at in places.items()]
    navy = Naval("navy", {"escorts": {"count": 1, "zone": "own"}})
    with Harness(navy, game=replace(SEA, layers={"zones": zones})) as game:
        game.order(Order(entity="navy-e1", action="patrol", details={"zone": "other"}))
        game.run(1500)
        assert km_from(game.entities["navy-e1"], places["other"]) < 3
        game.order(Order(entity="navy-e1", action="resume"))
        game.run(1800)
        assert km_from(game.entities["navy-e1"], places["own"]) < 3


def test_only_the_hunts_own_submarines_raid_neutrals_unasked():
    assert not ShipFigures().attack_merchants
    assert type_of_group("raider", "submarine", Submarines()).figures["attack_merchants"]
