"""Battalions and brigades: how they move, fight and break."""

import math

import pytest
import shapely

from support.campaigns import HOUR, INLAND, OPEN_SEA, events, order, playing, unit
from warclock.scenarios.orbat.symbols import echelon

NEAR = (18.55, 57.5)
# It sees at once, never breaks, and has no advantage in defence.
EVEN = {
    "like": "infantry-brigade",
    "sensors": {"patrols": {"mean_time": "1s"}},
    "weapons": {"fire": {"reload": "30s", "damage": 0.1, "rounds": 10_000}},
    "figures": {"defence": 1, "breaks_at": 0},
}


@pytest.mark.parametrize("step", ["60s", "30s"])
def test_two_formations_follow_the_square_law(step):
    forces = unit("a", "even", INLAND), unit("b", "even", NEAR, "red", health=0.7)
    with playing(*forces, step=step, types={"even": EVEN}) as game:
        for hours in (1, 2, 3):
            game.run(HOUR)
            kt = 0.1 / 30 / 60 * hours * HOUR
            expected = math.cosh(kt) - 0.7 * math.sinh(kt), 0.7 * math.cosh(kt) - math.sinh(kt)
            assert (game.entities["a"].health, game.entities["b"].health) == pytest.approx(expected, abs=0.01)
        game.run(2 * HOUR)
        assert game.entities["b"].health == 0
        assert game.entities["a"].health == pytest.approx(math.sqrt(1 - 0.7**2), abs=0.01)


def test_an_attacker_halts_to_fight_a_defender_and_breaks_first():
    attacker = unit("a", "infantry-brigade", (18.4, 57.5), go_to=[[18.65, 57.5]])
    with playing(attacker, unit("d", "infantry-brigade", NEAR, "red")) as game:
        game.run(2 * HOUR)
        a, d = game.entities["a"], game.entities["d"]
        assert (a.attributes["posture"], d.attributes["posture"], a.speed_m_per_s) == ("attack", "defend", 0)
        assert (1 - a.health) / (1 - d.health) == pytest.approx(3, rel=0.25)
        game.run(4 * HOUR)
        assert [each.entity for each in events(game, "broken")] == ["a"]
        assert game.entities["a"].lon < 18.35 and 0.4 < game.entities["a"].health < 0.5


def test_the_bundled_formations_show_their_echelons():
    sizes = {"infantry-battalion": "battalion", "infantry-brigade": "brigade", "armoured-brigade": "brigade"}
    with playing(*(unit(each, each, INLAND) for each in sizes)) as game:
        assert {id: echelon(each.attributes["sidc"]) for id, each in game.entities.items()} == sizes


def test_under_weapons_hold_nobody_fights():
    forces = (
        unit(id, "infantry-brigade", at, side, weapons="hold")
        for id, at, side in [("a", INLAND, "blue"), ("b", NEAR, "red")]
    )
    with playing(*forces) as game:
        game.run(HOUR)
        assert events(game, "contact") and not events(game, "detonation")


def test_self_defence_answers_fire_and_starts_none():
    forces = (
        unit("a", "infantry-brigade", INLAND, weapons="self_defence"),
        unit("b", "infantry-brigade", NEAR, "red", weapons="hold"),
    )
    with playing(*forces) as game:
        game.run(HOUR)
        assert not events(game, "detonation")
        order(game, "b", "weapons_tight")
        game.run(HOUR)
        assert events(game, "detonation")[0].data["shooter"] == "b"
        assert game.entities["b"].health < 1


def test_a_formation_goes_round_a_bay_and_refuses_the_sea_and_other_shores():
    with playing(unit("a", "infantry-brigade", (18.12, 57.27)), area=[16.5, 56.8, 19.5, 58.2]) as game:
        assert "is at sea" in order(game, "a", "go_to", OPEN_SEA)["reason"]
        assert "no way by land" in order(game, "a", "go_to", (16.95, 57.15))["reason"]
        assert order(game, "a", "go_to", (18.2, 56.98))["state"] == "accepted"
        land = shapely.union_all([each.geometry for each in game.federates[0].game.features("coast")])
        for _ in range(30):
            game.run(600)
            assert land.distance(shapely.Point(game.entities["a"].lon, game.entities["a"].lat)) < 0.015
        assert game.orders()[-1]["state"] == "done"


def test_a_formation_in_a_fight_is_helped_by_a_ship_in_range():
    forces = [
        unit("a", "infantry-brigade", (18.3, 57.55)),
        unit("b", "infantry-brigade", (18.25, 57.55), "red"),
    ]
    with playing(*forces, unit("f", "frigate", (18.0, 57.58))) as game:
        game.run(HOUR)
        assert events(game, "fire_mission", status="complete", firer="f", caller="a")


def test_a_ceasefire_ends_a_battle():
    with playing(unit("a", "infantry-brigade", INLAND), unit("d", "infantry-brigade", NEAR, "red")) as game:
        game.run(HOUR)
        game.set_relation("neutral", "blue", "red")
        game.run(240)
        volleys = len(events(game, "detonation"))
        game.run(HOUR)
        assert 0 < volleys == len(events(game, "detonation"))
        game.set_relation("hostile", "blue", "red")
        game.run(HOUR)
        assert len(events(game, "detonation")) > volleys


def test_an_attack_on_one_that_has_gone_elsewhere_is_given_up():
    forces = (
        unit("a", "infantry-battalion", (18.45, 57.5)),
        unit("d", "infantry-battalion", (18.75, 57.85), "red"),
    )
    with playing(*forces) as game:
        id = order(game, "a", "attack", INLAND, target="d")["id"]
        game.run(3 * HOUR)
        assert events(game, "order_superseded", order=id, reason="it cannot find the target")


def has_fallen_quiet(game):
    game.run(HOUR / 2)
    volleys = len(events(game, "detonation"))
    game.run(HOUR)
    return 0 < volleys == len(events(game, "detonation"))


def test_a_battle_ends_when_one_of_the_two_is_made_neutral():
    with playing(unit("a", "infantry-brigade", INLAND), unit("d", "infantry-brigade", NEAR, "red")) as game:
        game.run(HOUR)
        game.change_unit("d", side="neutral")
        assert has_fallen_quiet(game)


def test_an_attack_that_outlasts_a_ceasefire_can_be_called_off():
    with playing(unit("a", "infantry-brigade", INLAND), unit("d", "infantry-brigade", NEAR, "red")) as game:
        order(game, "a", "attack", NEAR, target="d")
        game.run(HOUR / 2)
        game.set_relation("neutral", "blue", "red")
        game.run(HOUR / 2)
        order(game, "a", "stop")
        assert has_fallen_quiet(game)


def test_an_unarmed_enemy_does_not_hold_a_formation_that_has_no_rounds():
    empty = unit("a", "infantry-brigade", INLAND, ammunition=0)
    with playing(empty, unit("d", "supply-column", NEAR, "red")) as game:
        game.run(HOUR / 2)
        id = order(game, "a", "go_to", (18.4, 57.5))["id"]
        game.run(2 * HOUR)
        assert events(game, "order_done", order=id)


def test_a_broken_formation_stays_where_the_umpire_puts_it():
    with playing(
        unit("a", "infantry-brigade", INLAND, health=0.3), unit("d", "infantry-brigade", NEAR, "red")
    ) as game:
        while not events(game, "broken"):
            game.run(120)
            assert game.time < HOUR
        game.change_unit("a", at=(18.75, 57.85), health=1)
        game.run(HOUR)
        assert (game.entities["a"].lon, game.entities["a"].lat) == (18.75, 57.85)
