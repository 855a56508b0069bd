"""Fuel, supply and carrying, between federates."""

import runpy

import pytest

from support.campaigns import HOUR, INLAND, OFFSHORE, OPEN_SEA, VISBY, events, order, playing, stock, unit
from support.machine import ROOT
from warclock.federate import Detonation, Federate, Supply
from warclock.federate.testing import Harness

LAP = [[17.5, 57.3], [17.5, 58.0]]
BEACH = (18.17, 57.57)
LANDING = [unit("ship", "landing-ship", OPEN_SEA), unit("troops", "infantry-brigade", aboard="ship")]


def exact_fuel(game):
    return sum(
        each.stores.get("fuel", 0)
        for federate in game.federates
        for each in federate.units.values()
        if each.health > 0
    )


def test_a_ship_with_no_fuel_stops_and_refuses_to_sail_until_the_umpire_fills_it():
    with playing(unit("f", "frigate", OPEN_SEA, fuel=0.012, patrol=LAP)) as game:
        game.run(HOUR)
        assert stock(game, "f") == 5 and game.entities["f"].speed_m_per_s > 7
        game.run(2 * HOUR)
        assert (stock(game, "f"), game.entities["f"].speed_m_per_s) == (0, 0)
        assert order(game, "f", "go_to", OFFSHORE)["reason"] == "it has no fuel"
        game.change_unit("f", fuel=1)
        game.run(600)
        assert game.entities["f"].speed_m_per_s > 7


def test_a_ship_turns_for_port_in_time_and_goes_back_to_its_patrol_and_no_fuel_is_made_or_lost():
    forces = [unit("f", "frigate", OPEN_SEA, fuel=0.2, patrol=LAP), unit("visby", "port", VISBY)]
    forces += [
        unit("b", "infantry-brigade", INLAND, fuel=0.3),
        unit("column", "supply-column", (18.52, 57.5)),
    ]
    with playing(*forces, step="5m") as game:
        game.run(300)
        start = (
            exact_fuel(game)
            + game.scores["blue_fuel_used"]
            + sum(each.data["amount"] for each in events(game, "supply") if each.time_us == 300e6)
        )
        game.run(30 * HOUR + 300)
        assert stock(game, "f") > 400 and stock(game, "b") > 280
        assert game.entities["f"].attributes["task"] == "patrol" and not events(game, "fuel")
        assert exact_fuel(game) + game.scores["blue_fuel_used"] == pytest.approx(start)


def test_of_two_suppliers_in_two_federates_exactly_one_answers_each_request():
    forces = [unit("f", "frigate", (18.24, 57.65), fuel=0.85), unit("visby", "port", VISBY)]
    with playing(*forces, unit("tanker", "supply-ship", (18.2, 57.66))) as game:
        game.run(HOUR)
        given = events(game, "supply", taker="f")
        assert len({each.time_us // 600e6 for each in given}) == len(given) > 0
        assert not events(game, "supply", is_return=True) and stock(game, "f") >= 475


@pytest.mark.parametrize("removed_s", [600, 720, 840])
@pytest.mark.parametrize(
    ("giver", "taker"),
    [
        (unit("giver", "port", VISBY), unit("taker", "frigate", (18.24, 57.65), fuel=0.5)),
        (unit("giver", "supply-ship", (18.24, 57.65)), unit("taker", "infantry-brigade", VISBY, fuel=0.5)),
    ],
)
def test_supply_for_a_unit_that_has_gone_comes_back(giver, taker, removed_s):
    with playing(giver, taker, types={"supply-ship": {"fuel_use": 0}}) as game:
        units = [each for federate in game.federates for each in federate.units.values()]
        start = exact_fuel(game)
        game.run(removed_s)
        game.remove_unit("taker")
        game.run(600)
        assert sum(each.stores["fuel"] for each in units) + game.scores["blue_fuel_used"] == pytest.approx(
            start
        )


def test_spares_do_not_pass_to_and_fro_between_suppliers():
    forces = (
        unit("visby", "port", VISBY, stores={"spares": 0.5}),
        unit("column", "supply-column", VISBY, stores={"spares": 0.5}),
    )
    with playing(*forces) as game:
        game.run(HOUR)
        assert {each.data["giver"] for each in events(game, "supply", store="spares")} == {"visby"}


def test_a_port_rearms_and_mends_and_an_enemy_gets_nothing():
    worn = {"health": 0.5, "ammunition": 0, "weapons": "hold"}
    forces = [
        unit("f", "frigate", (18.24, 57.65), **worn),
        unit("r", "frigate", (18.23, 57.64), "red", **worn),
    ]
    with playing(*forces, unit("visby", "port", VISBY)) as game:
        game.run(3 * HOUR)
        ours, theirs = game.entities["f"], game.entities["r"]
        assert ours.health > 0.95 and ours.attributes["ammunition"]["missile"][0] >= 15
        assert theirs.health == 0.5 and theirs.attributes["ammunition"]["missile"][0] == 0


def test_a_landing_ship_puts_its_troops_ashore_and_takes_them_off_again():
    with playing(*LANDING) as game:
        assert "open sea" in order(game, "ship", "land", OFFSHORE)["reason"]
        assert "km inland" in order(game, "ship", "land", INLAND)["reason"]
        assert "aboard" in order(game, "troops", "go_to", INLAND)["reason"]
        assert "must be within 6 km" in order(game, "troops", "land", BEACH)["reason"]
        id = order(game, "ship", "land", BEACH)["id"]
        game.run(4 * HOUR)
        troops = game.entities["troops"]
        assert (troops.lon, troops.lat, troops.health) == (*BEACH, 1) and "aboard" not in troops.attributes
        assert next(each for each in game.orders() if each["id"] == id)["state"] == "done"
        assert order(game, "troops", "embark", target="ship")["state"] == "done"
        game.add_unit("more", "infantry-battalion", side="blue", at=BEACH)
        assert order(game, "more", "embark", target="ship")["reason"] == "ship is full"


def test_a_sunk_landing_ship_takes_its_troops_down():
    with playing(*LANDING) as game:
        order(game, "ship", "land", BEACH)
        game.run(1800)
        ship, troops = game.entities["ship"], game.entities["troops"]
        assert ship.lon > OPEN_SEA[0] + 0.1 and troops.lon == pytest.approx(ship.lon, abs=0.02)
        game.emit(
            Detonation(
                shooter="u", side="red", weapon="torpedo", target="ship", damage=9, lon=ship.lon, lat=ship.lat
            )
        )
        game.run(4 * HOUR)
        assert [each.entity for each in events(game, "destroyed")] == ["ship", "troops"]
        assert not events(game, "landed")


def test_a_storm_slows_a_landing_and_costs_troops():
    def landing(**keys):
        with playing(*LANDING, **keys) as game:
            order(game, "ship", "land", BEACH)
            game.run(9 * HOUR)
            return events(game, "landed")[0].time_us / 1e6, game.entities["troops"].health

    (calm_s, calm), (storm_s, storm) = landing(), landing(weather=[{"sea_state": 7}])
    assert storm_s > calm_s + 4 * HOUR and (calm, storm) == (1, pytest.approx(0.68))


def test_carrying_and_supply_come_through_a_checkpoint():
    forces = [*LANDING, unit("f", "frigate", (18.24, 57.65), fuel=0.2), unit("visby", "port", VISBY)]
    with playing(*forces) as game:
        order(game, "ship", "land", BEACH)
        game.run(1320)
        saved = game.checkpoint()
        game.run(4 * HOUR)
    with playing(*forces, checkpoint=saved) as resumed:
        resumed.run(game.time - resumed.time)
    assert resumed.entities == game.entities and resumed.scores == game.scores


def test_an_outside_federate_keeps_a_frigate_and_a_brigade_supplied():
    airlift = runpy.run_path(str(ROOT / "examples/logistics.py"))["Airlift"]("airlift")
    forces = (
        unit("f", "frigate", OPEN_SEA, fuel=0.05, patrol=LAP),
        unit("b", "armoured-brigade", INLAND, fuel=0.02),
    )
    with playing(*forces, step="5m", outside=[airlift]) as game:
        game.run(24 * HOUR + 300)
        assert stock(game, "f") > 200 and stock(game, "b") > 400 and not events(game, "fuel")
        given = sum(each.data["amount"] for each in events(game, "supply", store="fuel"))
        assert airlift.stock_t["fuel"] == pytest.approx(5000 - given)


def test_what_arrives_for_a_full_unit_goes_back_to_its_giver():
    forces = [unit("b", "infantry-brigade", INLAND), unit("visby", "port", VISBY, fuel=0.5)]
    with playing(*forces) as game:
        game.run(120)
        before = exact_fuel(game) + game.scores["blue_fuel_used"]
        game.emit(Supply(giver="visby", taker="b", side="blue", store="fuel", amount=100))
        game.run(480)
        assert events(game, "supply", is_return=True)
        assert exact_fuel(game) + game.scores["blue_fuel_used"] == pytest.approx(before + 100)


def test_supply_that_an_outside_model_emits_to_no_unit_comes_back():
    class Depot(Federate):
        step_s, returned = 60.0, 0.0

        def step(self, step):
            self.returned += sum(each.amount for each in step.received(Supply) if each.is_return)
            if step.time == 60:
                step.emit(Supply(giver="depot", taker="gone", side="blue", store="fuel", amount=7))

    with Harness(depot := Depot("depot")) as game:
        game.run(300)
    assert depot.returned == 7


@pytest.mark.parametrize(
    ("store", "amount", "words"),
    [("fuel", 1234.4, "1,234 t of fuel"), ("munitions", 0.4, "0.4 t of munitions"), ("mail", 3, "3 mail")],
)
def test_a_supply_event_says_who_gives_how_much_to_whom(store, amount, words):
    with playing(
        unit("f", "frigate", OFFSHORE, name="Kestrel"), unit("p", "port", VISBY, name="Visby")
    ) as game:
        game.emit(Supply(giver="p", taker="f", side="blue", store=store, amount=amount))
        game.run(300)
        assert events(game, "supply")[0].text == f"Visby gives {words} to Kestrel"


def test_a_unit_with_no_stores_of_its_own_is_rearmed_though_nobody_has_fired_on_it():
    forces = unit("t", "tank", INLAND, ammunition=0.5), unit("column", "supply-column", (18.52, 57.5))
    with playing(*forces) as game:
        game.run(HOUR)
        assert tuple(game.entities["t"].attributes["ammunition"]["tank-gun"]) == (40, 40)


def test_a_base_mends_itself_from_its_own_spares():
    with playing(unit("base", "air-base", INLAND, health=0.4)) as game:
        game.run(12 * HOUR)
        assert game.entities["base"].health == pytest.approx(0.4 + 6 / 30)
        assert stock(game, "base", "spares") == pytest.approx(14, abs=0.2)


def alongside():
    game = playing(unit("f", "frigate", (18.1, 57.65), fuel=0.1, patrol=LAP), unit("visby", "port", VISBY))
    while not events(game, "supply"):
        game.run(600)
        assert game.time < 5 * HOUR
    game.run(900)
    assert game.entities["f"].attributes["broken_off"] == "it is going for fuel"
    return game


def test_a_ship_that_is_moved_while_it_refuels_goes_on():
    with alongside() as game:
        game.change_unit("f", at=OPEN_SEA)
        game.run(1200)
        assert game.entities["f"].speed_m_per_s > 1


def test_a_ship_does_not_wait_at_a_port_that_has_changed_sides():
    with alongside() as game:
        game.change_unit("visby", side="neutral")
        game.run(1200)
        assert game.entities["f"].attributes["task"] == "patrol"


def test_a_battery_that_goes_aboard_gives_up_its_mission():
    forces = unit("guns", "rocket-battery", VISBY), unit("ark", "landing-ship", (18.24, 57.65))
    with playing(*forces, step="30s") as game:
        id = order(game, "guns", "fire", (18.6, 57.5), details={"method": "on_command"})["id"]
        assert order(game, "guns", "embark", target="ark")["state"] == "done"
        game.run(60)
        assert events(game, "order_superseded", order=id, reason="it has gone aboard")


def test_troops_aboard_an_ally_that_turns_hostile_pass_to_it():
    sides = {"blue": {"allies": ["green"]}, "green": {}}
    forces = unit("troops", "infantry-battalion", VISBY), unit("ark", "landing-ship", (18.24, 57.65), "green")
    with playing(*forces, sides=sides) as game:
        order(game, "troops", "embark", target="ark")
        for relation, side in ("neutral", "blue"), ("hostile", "green"):
            game.set_relation(relation, "blue", "green")
            game.run(240)
            assert game.entities["troops"].side == side
