"""Tracks, rules of engagement, mines and weather at sea."""

import pytest

from support.campaigns import HOUR, SIDES, events, order, playing, unit
from warclock.federate import Contact, radar_horizon_m
from warclock.model.events import Event
from warclock.scenarios import load_scenario, play

WEST, EAST = (17.2, 57.5), (17.95, 57.5)  # 45 km apart
BOX = [[17.1, 57.4], [17.6, 57.4], [17.6, 57.6], [17.1, 57.6]]


@pytest.mark.parametrize(
    ("one_m", "other_m", "km"), [(25, 25, 41.2), (0, 0, 41.2), (9, 100, 53.56), (3000, 16, 242.14)]
)
def test_the_radar_horizon_counts_both_heights(one_m, other_m, km):
    assert radar_horizon_m(one_m, other_m) / 1000 == pytest.approx(km, abs=0.01)


def test_warships_14_km_apart_fight_with_missiles():
    with playing(unit("b", "frigate", WEST), unit("r", "frigate", (17.43, 57.5), "red"), step="10s") as game:
        game.run(600)
        assert {each.side for each in events(game, "fire", weapon="missile")} == {"blue", "red"}


def test_a_shot_records_the_task_in_force_and_not_one_that_waits():
    with playing(unit("b", "frigate", WEST), unit("r", "frigate", (17.43, 57.5), "red"), step="10s") as game:
        order(game, "b", "go_to", (17.2, 57.4))
        order(game, "b", "weapons_free")
        order(game, "b", "attack", target="r", at=HOUR)
        game.run(600)
        under = {(each.entity, each.data["order"]) for each in events(game, "fire")}
        assert under == {("b", events(game, "order")[0].data["id"]), ("r", None)}


def test_beyond_the_horizon_a_ship_fires_only_on_anothers_track():
    with playing(unit("b", "frigate", WEST), unit("r", "frigate", EAST, "red"), step="10s") as game:
        game.run(600)
        assert not events(game, "contact") and not events(game, "fire")
        game.emit(
            Contact(
                observer="spy",
                side="blue",
                target="r",
                lon=EAST[0],
                lat=EAST[1],
                domain="surface",
                target_side="red",
            )
        )
        game.run(60)
        assert [each.data["shooter"] for each in events(game, "fire")] == ["b"]


def test_a_neutral_is_unknown_until_it_is_near():
    liner = unit("n", "merchant", (17.85, 57.5), "neutral", go_to=[[17.25, 57.52]])
    with playing(unit("b", "frigate", WEST), liner) as game:
        game.run(2 * HOUR)
        told = [each.data["target_side"] for each in events(game, "contact", target="n")]
        assert list(dict.fromkeys(told)) == [None, "neutral"] and not events(game, "fire")


def test_weapons_free_fires_on_an_unknown_and_the_record_says_so_unless_a_zone_forbids_it():
    forces = unit("b", "frigate", WEST, weapons="free"), unit("n", "merchant", (17.8, 57.5), "neutral")
    sure = {"frigate": {"weapons": {"anti-ship": {"hit_chance": 1}}}}
    with playing(*forces, types=sure, step="10s") as game:
        game.run(900)
        assert [each.entity for each in events(game, "non_hostile_hit")] == ["n"]
        assert game.scores["blue_non_hostile_hits"] == 1
    with playing(*forces, zones={"lane": {"points": BOX, "weapons": "identified"}}, step="10s") as game:
        game.run(900)
        assert events(game, "contact") and not events(game, "fire")


def test_a_radar_that_is_off_is_blind():
    with playing(
        unit("b", "frigate", WEST),
        unit("r", "merchant", (17.9, 57.5), "red", starts="10m", go_to=[[17.5, 57.5]]),
    ) as game:
        order(game, "b", "radar_off")
        game.run(2 * HOUR)
        assert not events(game, "contact")
        order(game, "b", "radar_on")
        game.run(240)
        assert events(game, "contact")


def test_mines_spare_the_side_that_laid_them():
    ships = (unit(side, "merchant", (17.05, 57.5), side, go_to=[[17.8, 57.5]]) for side in ("blue", "red"))
    with playing(*ships, zones={"field": {"points": BOX, "side": "red", "mines": 1}}) as game:
        game.run(3 * HOUR)
        assert [(each.entity, each.data["weapon"]) for each in events(game, "destroyed")] == [
            ("blue", "mine")
        ]


def test_the_umpires_storm_slows_ships_while_it_lasts():
    with playing(unit("b", "frigate", WEST, patrol=[list(WEST), [17.2, 58.1]], speed="25 kn")) as game:
        game.set_weather(sea_state=8, until="1h")
        game.run(HOUR / 2)
        assert game.entities["b"].speed_m_per_s == pytest.approx(28 * 0.4 * 1852 / 3600)
        game.run(HOUR * 0.75)
        assert game.entities["b"].speed_m_per_s == pytest.approx(25 * 1852 / 3600)


def test_in_the_hunt_blue_sees_shipping_and_sinkings_and_identifies_a_submarine_only_when_near():
    seen = []
    play(load_scenario("subhunt", ["until=2h", "seed=1"]), on_record=seen.append)
    blue = [each for each in seen if isinstance(each, Event) and each.side == "blue"]
    told = {(each.data["domain"], each.data["target_side"]) for each in blue if each.kind == "contact"}
    assert told >= {("surface", "neutral"), ("subsurface", None), ("subsurface", "red")}
    assert any("neutral merchant destroyed" in each.text for each in blue if each.kind == "seen_destroyed")


def test_the_campaign_starts_with_its_patrols_up_and_refuses_none_of_its_orders():
    counts = play(load_scenario("campaign", ["until=30m"])).event_counts
    assert counts["sortie"] == 6 and not counts.keys() & {"order_refused", "destroyed", "task_abandoned"}


@pytest.mark.parametrize(("emitter", "domain"), [("frigate", "surface"), ("fighter", "air")])
def test_a_ships_esm_hears_any_simulators_radar_until_that_is_off(emitter, domain):
    esm = {"kind": "esm", "range": "200 km", "detects": [domain], "mean_time": "10s"}
    types = {"listener": {"like": "merchant", "sensors": {"esm": esm}}}
    forces = unit("b", "listener", WEST), unit("r", emitter, (WEST[0], WEST[1] + 0.2), "red", weapons="hold")
    with playing(*forces, types=types) as game:
        game.run(600)
        assert events(game, "contact", observer="b")
        order(game, "r", "radar_off")
        game.run(360)
        heard = len(events(game, "contact", observer="b"))
        game.run(1200)
        assert len(events(game, "contact", observer="b")) == heard


@pytest.mark.parametrize("side", ["red", "blue", "green"])
def test_no_ship_fires_on_the_old_track_of_one_that_has_come_over(side):
    prey = unit("r", "corvette", (17.23, 57.5), "red", weapons="hold")
    sides = SIDES | {"green": {"allies": ["blue"]}}
    with playing(unit("b", "frigate", WEST, weapons="hold"), prey, step="5s", sides=sides) as game:
        game.run(300)
        game.change_unit("r", side=side)
        order(game, "b", "weapons_tight")
        game.run(120)
        assert bool(events(game, "fire")) == (side == "red")


def test_an_escort_judges_an_allys_report_by_its_own_enemies():
    sides = SIDES | {"green": {"allies": ["blue"]}}
    with playing(
        unit("f", "frigate", WEST, patrol=[[*WEST], [17.2, 57.6]]),
        unit("eyes", "merchant", EAST, "green"),
        sides=sides,
        step="30s",
    ) as game:
        place = {"lon": WEST[0] + 0.25, "lat": WEST[1], "domain": "subsurface"}
        game.emit(Contact(observer="eyes", side="green", target="sub", target_side="red", **place))
        game.run(300)
        assert game.entities["f"].lon > WEST[0] + 0.01


def test_a_merchant_resumes_its_passage_from_where_it_was():
    passage = {"action": "passage", "points": [[17.21, 57.5], [17.9, 57.5]]}
    with playing(unit("m", "merchant", WEST, task=passage)) as game:
        game.run(1800)
        order(game, "m", "stop")
        game.run(600)
        stopped_lon = game.entities["m"].lon
        order(game, "m", "resume")
        game.run(600)
        assert game.entities["m"].lon > stopped_lon > 17.25


@pytest.mark.parametrize(("task", "state"), [("patrol", "accepted"), ("go_to", "pending")])
def test_an_order_after_a_shelling_waits_too_for_a_passage_but_not_for_a_patrol(task, state):
    with playing(unit("f", "frigate", (18.05, 57.65)), step="10s") as game:
        order(game, "f", task, (18.05, 57.66), (18.05, 57.9))
        shelling = order(game, "f", "fire", (18.32, 57.62), details={"rounds": 2})["id"]
        last = order(game, "f", "go_to", WEST, after=True)["id"]
        game.run(600)
        assert [game.orders(id=id)[0]["state"] for id in (shelling, last)] == ["done", state]
