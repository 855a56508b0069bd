"""Bases, and aircraft with ships and air defence in other federates."""

import pytest

from support.campaigns import HOUR, events, order, playing, stock, unit
from warclock.federate import Order

BASE, STATION = (18.5, 57.5), [(17.2, 57.4), (17.2, 57.5)]  # 78 km apart


def on_station(game):
    aloft = (each for each in game.entities.values() if each.kind == "fighter" and each.alt_m > 0)
    return sum(each.lon < 17.4 for each in aloft)


def patrolling(aircraft, fuel_t=3000):
    forces = unit("base", "air-base", BASE), unit("f", "fighter", aboard="base", count=aircraft)
    return playing(*forces, types={"air-base": {"stores": {"fuel": fuel_t}}})


@pytest.mark.parametrize(("aircraft", "asked"), [(6, 2), (3, 3)])
def test_a_base_keeps_as_many_on_station_as_its_numbers_allow(aircraft, asked):
    sortie_s, transit_s, turnaround_s = 0.9 * 6 / 2.4 * HOUR, 65_000 / 270, 2 * HOUR
    possible = aircraft * (sortie_s - 2 * transit_s) / (sortie_s + turnaround_s)
    with patrolling(aircraft) as game:
        order(game, "base", "air_patrol", *STATION, details={"aircraft": asked})
        game.run(600)
        counts = [game.run(360) or on_station(game) for _ in range(128)]
    assert sum(counts) / len(counts) == pytest.approx(min(asked, possible), rel=0.1)


def fly_until_it_turns_for_home(game):
    while game.entities["f"].attributes.get("broken_off") != "it is going for fuel":
        game.run(120)
        assert game.time < HOUR


def test_an_aircraft_that_needs_its_fuel_to_get_home_refuses_to_stay_out():
    bases = unit("base", "air-base", BASE), unit("far", "air-base", (25.0, 57.5))
    fighter = unit("f", "fighter", STATION[0], fuel=0.18, patrol=[list(each) for each in STATION])
    with playing(*bases, fighter, step="1m", area=[17, 57, 25.5, 58.2], coast=False) as game:
        fly_until_it_turns_for_home(game)
        for action, fields in ("go_to", {"points": STATION}), ("stop", {}), ("speed", {"speed_m_per_s": 500}):
            answer = game.order(Order(entity="f", action=action, **fields))
            assert answer["reason"] == "it needs its fuel to get back to base"
        assert order(game, "f", "land", target="far")["reason"] == "it has too little fuel to get there"
        game.run(600)
        assert game.entities["f"].attributes["aboard"] == "base"


@pytest.mark.parametrize("speed_m_per_s", [None, 500])
def test_an_aircraft_that_is_retasked_on_its_way_home_breaks_off_in_time(speed_m_per_s):
    with playing(unit("base", "air-base", BASE), unit("f", "fighter", aboard="base")) as game:
        order(game, "f", "go_to", (13.5, 57.5))
        fly_until_it_turns_for_home(game)
        id = order(game, "f", "go_to", (-20, 57.5), speed_m_per_s=speed_m_per_s)["id"]
        game.run(2.5 * HOUR)
        assert game.entities["f"].attributes["aboard"] == "base" and not events(game, "destroyed")
        assert events(game, "order_suspended", order=id, reason="it is going for fuel")


def test_only_aircraft_in_flight_count_against_the_air_simulators_limit(monkeypatch):
    for module in ("checking", "federate"):
        monkeypatch.setattr(f"warclock.simulators.air.{module}.MAX_AIRCRAFT", 2)
    with patrolling(5) as game:
        order(game, "base", "air_patrol", *STATION, details={"aircraft": 3, "from": 3})
        game.run(600)
        fighters = [each for each in game.entities.values() if each.kind == "fighter"]
        assert sum(each.alt_m > 0 for each in fighters) == 2
        assert sum("limit of 2" in each.attributes.get("broken_off", "") for each in fighters) == 1


@pytest.mark.long
def test_a_base_keeps_a_patrol_up_for_three_days_until_its_fuel_is_gone():
    with patrolling(4, fuel_t=180) as game:
        order(game, "base", "air_patrol", *STATION, details={"aircraft": 1})
        game.run(1800)
        hourly = [game.run(HOUR) or on_station(game) for _ in range(90)]
        assert sum(hourly[:72]) >= 0.95 * 72 and not any(hourly[-6:])
        assert stock(game, "base") == 0 and not events(game, "destroyed")


def test_two_surface_groups_fight_beyond_the_horizon_on_their_aircrafts_tracks():
    ships = [unit("b", "frigate", (16.9, 58.0), count=2), unit("r", "frigate", (18.3, 58.1), "red", count=2)]
    eyes = [
        unit("be", "patrol-aircraft", (16.9, 58.0), starts="10m"),
        unit("re", "patrol-aircraft", (18.4, 58.1), "red", starts="10m"),
    ]
    with playing(*ships, *eyes, step="10s", area=[16.8, 57.8, 18.6, 58.3], coast=False) as game:
        game.run(590)
        assert not events(game, "contact")
        game.run(1200)
        assert {each.side for each in events(game, "fire", weapon="missile")} == {"blue", "red"}
        assert {
            each.data["observer"] for each in events(game, "contact") if each.data["domain"] == "surface"
        } == {"be", "re"}
        assert events(game, "damaged")


def test_a_strike_on_a_brigade_is_met_by_its_air_defence():
    red = (
        unit("bde", "infantry-brigade", BASE, "red"),
        unit("sam", "air-defence-battery", (18.52, 57.5), "red"),
    )
    with playing(*red, unit("s", "strike-aircraft", (17.0, 57.5), count=4), step="10s") as game:
        for number in range(1, 5):
            order(game, f"s-{number}", "attack", BASE, target="bde")
        game.run(1200)
        assert events(game, "fire")[0].data["shooter"] == "sam"
        assert events(game, "destroyed", shooter="sam") and game.entities["bde"].health < 1


def test_a_wrecked_runway_and_fog_keep_aircraft_on_the_ground():
    with patrolling(2) as game:
        game.change_unit("base", health=0.4)
        assert order(game, "f-1", "patrol", *STATION)["reason"] == "its runway is closed"
        game.change_unit("base", health=1)
        game.set_weather(visibility="200 m", until="1h")
        order(game, "f-1", "patrol", *STATION)
        game.run(2 * HOUR)
        assert [each.time_us / 1e6 for each in events(game, "sortie")] == [HOUR]


def test_the_horizon_hides_one_low_aircraft_from_another():
    def is_seen(altitude):
        fighter = unit("f", "fighter", (17.0, 57.5), altitude=altitude, go_to=[[19, 57.5]], weapons="hold")
        other = unit("r", "patrol-aircraft", (18.7, 57.5), "red", altitude=altitude)  # 102 km off
        with playing(fighter, other, step="10s") as game:
            game.run(60)
            return bool(events(game, "contact", observer="f"))

    assert is_seen("1000 m") and not is_seen("50 m")


@pytest.mark.parametrize(("weapons", "fires"), [("free", True), ("identified", False)])
@pytest.mark.parametrize(
    "neutral",
    [unit("n", "patrol-aircraft", (18.2, 57.5), "neutral"), unit("n", "merchant", (17.9, 57.5), "neutral")],
)
def test_a_pilot_with_weapons_free_fires_on_an_unknown(neutral, weapons, fires):
    radar = {"classify": "10 km", "identify": "10 km"}
    missile = {"attacks": ["air", "surface"]}
    types = {"fighter": {"sensors": {"radar": radar}, "weapons": {"air-to-air missile": missile}}}
    fighter = unit("f", "fighter", (17.1, 57.5), go_to=[[19, 57.5]], weapons=weapons)
    with playing(fighter, neutral, types=types, step="10s") as game:
        game.run(240)
        assert bool(events(game, "fire", target="n")) == fires


def test_a_pilot_with_weapons_free_spares_a_neutral_that_it_can_identify_unless_ordered_to_attack():
    fighter = unit("f", "fighter", (17.1, 57.5), go_to=[[19, 57.5]], weapons="free")
    with playing(fighter, unit("n", "patrol-aircraft", (18.1, 57.5), "neutral"), step="10s") as game:
        game.run(60)
        assert not events(game, "fire")
        order(game, "f", "attack", (18.1, 57.5), target="n")
        game.run(60)
        assert events(game, "fire", target="n")


def test_a_base_says_who_has_its_order_and_whether_they_can_fly():
    with patrolling(4) as game:
        assert (
            order(game, "base", "reconnoitre", *STATION, details={"type": "fighter"})["reason"]
            == "it is passed to f-1"
        )
        game.set_weather(visibility="200 m")
        game.run(60)
        answer = order(game, "base", "air_patrol", *STATION)
        assert answer["reason"] == "it is passed to 3 aircraft, grounded for now by the weather"


def test_aircraft_of_two_kinds_keep_a_patrol_each_on_the_same_points():
    aircraft = unit("f", "fighter", aboard="base", count=2), unit("p", "patrol-aircraft", aboard="base")
    with playing(unit("base", "air-base", BASE), *aircraft) as game:
        for details in {"aircraft": 2, "type": "fighter"}, {"aircraft": 1, "type": "patrol-aircraft"}:
            order(game, "base", "air_patrol", *STATION, details=details)
            game.run(600)
        assert len(events(game, "sortie")) == 3


def test_weapons_hold_calls_off_a_strike_that_waits_on_the_ground():
    forces = unit("base", "air-base", BASE), unit("s", "strike-aircraft", aboard="base")
    with playing(*forces, unit("m", "merchant", STATION[0], "red")) as game:
        game.set_weather(visibility="200 m", until="1h")
        id = order(game, "s", "attack", STATION[0], target="m")["id"]
        order(game, "s", "weapons_hold")
        game.run(2 * HOUR)
        assert events(game, "order_superseded", order=id) and not events(game, "sortie")


def test_a_pilot_gives_up_an_attack_on_one_that_has_come_over():
    forces = unit("s", "strike-aircraft", BASE), unit("m", "merchant", (17.1, 57.1), "red")
    with playing(*forces, step="5s") as game:
        id = order(game, "s", "attack", (17.1, 57.1), target="m")["id"]
        game.change_unit("m", side="blue")
        game.run(600)
        assert events(game, "order_superseded", order=id) and not events(game, "fire")


def test_a_wingman_stays_with_a_leader_that_is_told_to_stop():
    with patrolling(2) as game:
        order(game, "base", "air_patrol", *STATION)
        game.run(360)
        order(game, "f-1", "stop")
        game.run(1200)
        assert not any("aboard" in game.entities[id].attributes for id in ("f-1", "f-2"))
