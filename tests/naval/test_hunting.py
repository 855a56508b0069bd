import math

import numpy as np
import pytest

from support.naval import DEAF, KNOT, MID_CHANNEL, away, events, km_from, order, phases, sea_game, ship, watch
from warclock.federate import Contact, Detonation
from warclock.model.geodesy import distance_m
from warclock.simulators.naval.sensors import sonar_rate_per_s
from warclock.simulators.naval.settings import Sensor

SURE = {"torpedo": {"hit_chance": 1}, "sonar": {"mean_time": "1s"}}


def test_sonar_fades_with_range_and_hears_speed():
    by_range = sonar_rate_per_s(Sensor(), np.array([0, 5000, 10_000, 15_000, 20_000]), 5.0, 15_000).tolist()
    assert by_range[0] > by_range[1] > by_range[2] > by_range[3] == by_range[4] == 0
    slow, fast = sonar_rate_per_s(Sensor(), 5000, np.array([5, 18]) * KNOT, 15_000)
    assert fast > 5 * slow


@pytest.mark.parametrize("step", ["2s", "10s", "120s"])
def test_the_chance_of_detection_does_not_depend_on_the_step(step):
    boats = [ship(f"s{n}", "submarine", away(n, 5), weapons="hold") for n in range(600)]
    listener = {"step": step, "escorts": {"weapons": "hold"}, "ships": [ship("ear", "escort")]}
    with sea_game(blue=listener, red={"step": "120s", "submarines": DEAF, "ships": boats}) as game:
        game.run(240)
        found = {event.data["target"]: event for event in events(game, "contact")}
    chance = 1 - math.exp(-240 * (1 - 5 / 15) ** 2 * 0.1 / 15)
    assert len(found) / len(boats) == pytest.approx(chance, abs=0.06)
    errors_m = [distance_m(e.lon, e.lat, *away(int(id[1:]), 5)) for id, e in found.items()]
    assert np.sqrt(np.mean(np.square(errors_m)) / 2) == pytest.approx(0.04 * 5000, rel=0.15)


def test_land_masks_a_target():
    west_of_lizard, east_of_lizard = (-5.29, 50.0), (-5.1, 50.0)
    blue = {
        "escorts": {"sonar": {"range": "50 km", "mean_time": "1s"}},
        "ships": [ship("e", "escort", west_of_lizard)],
    }
    boats = [ship("masked", "submarine", east_of_lizard), ship("open", "submarine", (-5.45, 49.9))]
    with sea_game(blue=blue, red={"submarines": DEAF, "ships": boats}) as game:
        game.run(600)
        assert {event.data["target"] for event in events(game, "contact")} == {"open"}
        assert 4 <= len(events(game, "contact")) <= 5


def test_a_submarine_sinks_a_merchant_then_evades_hides_and_resumes():
    red = {"submarines": SURE, "ships": [ship("s", "submarine", patrol=[away(180, 9), MID_CHANNEL])]}
    trade = {"ships": [ship("m", "merchant", away(270, 20), route=[away(90, 60)])]}
    with sea_game(red=red, trade=trade) as game:
        tracks = watch(game, 2 * 3600, every_s=30)
        [fire], [burst], [loss] = (events(game, kind) for kind in ("fire", "detonation", "destroyed"))
        assert (burst.data["target"], loss.entity, loss.side) == ("m", "m", "neutral")
        assert game.scores["neutral_merchant_losses"] == game.scores["red_torpedoes_fired"] == 1
        assert list(game.entities) == ["s"]
    assert phases(tracks["s"]) == ["patrol", "approach", "evade", "hide", "patrol"]
    assert max(state.speed_m_per_s for state in tracks["s"]) == pytest.approx(18 * KNOT)
    assert tracks["m"][-1].health == 0
    torpedo = tracks[fire.data["munition"]][0]
    assert (torpedo.kind, torpedo.speed_m_per_s) == ("torpedo", pytest.approx(45 * KNOT))


@pytest.mark.parametrize(
    "settings", [{"sonar": {"range": 0}}, {"attack_merchants": False}, {"torpedo": {"rounds": 0}}]
)
def test_a_submarine_that_is_deaf_restrained_or_unarmed_does_not_fire(settings):
    ships = [ship("s", "submarine"), ship("m", "merchant", away(0, 2))]
    with sea_game(navy={"submarines": SURE | settings, "ships": ships}) as game:
        game.run(900)
        assert not events(game, "fire")


def test_weapons_hold_and_free():
    ships = [ship("e", "escort"), ship("s", "submarine", away(0, 4)), ship("m", "merchant", away(180, 1))]
    with sea_game(navy={"escorts": SURE | {"weapons": "hold"}, "submarines": DEAF, "ships": ships}) as game:
        game.run(600)
        assert events(game, "contact") and not events(game, "fire")
        order(game, "e", "weapons_free")
        game.run(600)
        assert [event.data["target"] for event in events(game, "fire")] == ["s"]
        assert game.entities["s"].health == 0


def test_a_torpedo_that_finds_nothing_runs_out():
    red = {"submarines": SURE, "ships": [ship("s", "submarine")]}
    with sea_game(red=red) as game:
        game.publish("ghost", side="blue", kind="boat", domain="surface", lon=-4.5, lat=49.57)
        game.run(180)
        game.publish("ghost", lon=-3.0, lat=49.8)
        game.run(600)
        [burst] = events(game, "detonation")
        assert (burst.data["target"], km_from(burst, MID_CHANNEL)) == (None, pytest.approx(10, rel=0.01))


def test_escorts_in_every_federate_converge_on_a_report_then_search_then_give_up():
    def escort(id, bearing_deg):
        beat = [away(bearing_deg, 20), away(bearing_deg, 25)]
        return {"escorts": {"search_for": "40m"}, "ships": [ship(id, "escort", beat[0], patrol=beat)]}

    with sea_game(west=escort("w", 270), east=escort("e", 90)) as game:
        game.run(60)
        before = watch(game, 60)
        lon, lat = MID_CHANNEL
        game.emit(Contact(observer="x", side="blue", target="s", lon=lon, lat=lat, domain="subsurface"))
        tracks = watch(game, 3600)
    for id in "we":
        assert phases(before[id] + tracks[id]) == ["patrol", "close", "search", "patrol"]
        assert max(state.speed_m_per_s for state in tracks[id]) == pytest.approx(28 * KNOT)
        assert min(km_from(state, MID_CHANNEL) for state in tracks[id]) < 10


def test_an_escort_searches_where_a_ship_was_torpedoed():
    hunter = ship("e", "escort", away(0, 30), patrol=[away(0, 30), away(0, 35)])
    prey = {"submarines": SURE, "ships": [ship("s", "submarine"), ship("m", "merchant", away(180, 2))]}
    with sea_game(blue={"escorts": DEAF, "ships": [hunter]}, others=prey) as game:
        assert phases(watch(game, 3600)["e"])[:3] == ["patrol", "close", "search"]


def test_a_late_report_does_not_send_escorts_after_a_wreck():
    place = {"side": "blue", "target": "s", "lon": MID_CHANNEL[0], "lat": MID_CHANNEL[1]}
    with sea_game(navy={"ships": [ship("e", "escort", patrol=[away(0, 10), away(0, 20)])]}) as game:
        game.emit(Detonation(shooter="x", weapon="torpedo", **place))
        game.run(30)
        game.emit(Contact(observer="x", domain="subsurface", **place))
        assert phases(watch(game, 600)["e"]) == ["patrol"]


def test_anyones_detonation_damages_by_hit_or_blast():
    ships = [ship(id, "merchant", away(90, km)) for id, km in {"hit": 3, "near": 0.05, "far": 0.2}.items()]
    lon, lat = MID_CHANNEL
    burst = {"shooter": "x", "side": "red", "weapon": "bomb", "lon": lon, "lat": lat, "damage": 0.6}
    with sea_game(navy={"ships": ships}) as game:
        game.emit(Detonation(**burst, target="hit", radius_m=100))
        game.run(30)
        health = {id: entity.health for id, entity in game.entities.items()}
        assert health == pytest.approx({"hit": 0.4, "near": 0.3 + 0.4, "far": 1}, abs=0.001)
        assert sorted(event.entity for event in events(game, "damaged")) == ["hit", "near"]
        for _ in range(2):
            game.emit(Detonation(**burst, target="hit"))
        game.run(30)
        assert (game.entities["hit"].health, len(events(game, "destroyed"))) == (0, 1)
