"""Land units from types and forces: what the umpire can do to them, and the orders that they take."""

from dataclasses import replace

import pytest
import shapely

from support.battles import CENTRE, EYES, GUN, TANK, at, family, land, of_kind, point, where
from warclock.federate import Detonation, Feature, Force, Game, Order, Side, UserError, distance_m
from warclock.federate.configuring import configure
from warclock.federate.testing import Conformance, Harness
from warclock.model.catalogue import read_types
from warclock.scenarios import load_scenario
from warclock.scenarios.catalogues import bundled_types
from warclock.simulators.distillation.federate import Distillation

TYPES = bundled_types()
FLAT = {"terrain": {"whole_area": True, "relief": 0, "cell": 25}}
AREA = (*point(-3000, -3000), *point(4000, 4000))
AT_WAR = {"blue": Side(enemies=("red",)), "red": Side(), "green": Side()}


class TestATank(Conformance):
    simulator, type, at, goal = Distillation, "tank", point(0, 0), point(800, 600)
    settings, game = {"terrain": {"whole_area": True}}, Game(area=AREA, types=TYPES)


class TestAScout(TestATank):
    type = "scout"


class TestAHelicopter(TestATank):
    type, goal, within_m = "attack-helicopter", point(3500, 3000), 200


def force(id, type, side, x, y, **keys):
    return Force.model_validate({"id": id, "type": type, "side": side, "at": point(x, y)} | keys)


def playing(*forces, settings=FLAT, types=None, lake=None, checkpoint=None, **game):
    known = TYPES | read_types(types or {}, TYPES)
    layers = {"coast": [Feature("coast", "land", (shapely.box(0, 40, 5, 50) - lake).wkb)]} if lake else {}
    game = replace(Game(area=AREA, sides=AT_WAR, types=known, forces=list(forces), layers=layers), **game)
    return Harness(Distillation("land", settings), game=game, checkpoint=checkpoint)


def order(game, entity, action, **fields):
    return game.order(Order(entity=entity, action=action, **fields))


def answer(game, entry):
    [latest] = game.orders(id=entry["id"])
    return latest["state"], latest["reason"]


def box(west, south, east, north):
    return shapely.box(*point(west, south), *point(east, north))


SHRUNK = {"size": 20_000, "terrain": {"relief": 0, "cell": 25, "size": 5000, "centre": CENTRE}}


@pytest.mark.parametrize("scale", [{}, {"scale": {"length": 10, "time": 5}}, SHRUNK])
def test_a_types_common_keys_drive_the_model_at_any_scale(scale):
    gun = {"range": "1 km", "rounds": 3, "reload": "20s", "hit_chance": 1, "damage": 0.5}
    types = {
        "mine": {"like": "tank", "weapons": {"tank-gun": gun}},
        "heavy": {"like": "scout", "toughness": 2},
    }
    mine = force("a", "mine", "blue", -1000, 0, task={"action": "go_to", "points": [point(-300, 0)]})
    with playing(mine, force("b", "heavy", "red", 500, 0), types=types, settings=FLAT | scale) as game:
        game.run(300)
        shots = of_kind(game, "fire")
        assert [each.time_us / 1e6 for each in shots] == pytest.approx([105, 125, 145], abs=5)
        assert {each.data["weapon"] for each in shots} == {"tank-gun"}
        assert game.entities["b"].health == pytest.approx(0.25)
        assert tuple(game.entities["a"].attributes["ammunition"]["tank-gun"]) == (0, 3)
        game.change_unit("a", ammunition=1)
        game.run(60)
        assert game.scores == {"blue_losses": 0, "red_losses": 1}
        assert game.entities["a"].attributes["ammunition"]["tank-gun"][0] == 2


def test_a_battle_of_families_grows_by_a_new_type_and_side_and_nothing_else_in_it_changes():
    def fight(reinforce):
        mortar = {
            "indirect": True,
            "trajectory": "high",
            "range": 900,
            "damage": 30,
            "blast_radius": 20,
            "spread": 0,
        }
        brain = {"brain": "warclock.simulators.distillation.marines:Soldiers"}
        cast = [
            family(
                "a",
                "blue",
                [100, 500],
                weapons=mortar,
                mission={"destroy": "hut"},
                radios={},
                sensors={"range": 9},
            ),
            family("b", "blue", [100, 100], weapons=GUN, mission={"reach": [900, 100]}, radios={}, **TANK),
            family("d", "blue", [100, 700], weapons=mortar, mission={"destroy": "hut"}),
            family("c", "red", [900, 900], weapons=GUN, more=brain, **TANK),
        ]
        hut = {"kind": "objective", "name": "hut", "points": [[600, 500]], "width": 20, "health": 200}
        sides = {"blue": Side(enemies=("red",)), "red": Side(), "green": Side()}
        with Harness(land(*cast, features=hut), game=Game(types=TYPES, sides=sides)) as game:
            game.publish("foe", side="red", **at(400, 50))
            game.run(10)
            if reinforce:
                game.add_unit("new", "infantry-section", "green", point(10, 990))
            game.run(60)
            told = [(each.kind, each.time_us, each.data) for each in game.events if each.kind in kinds]
            return (
                told,
                [game.entities[f"land-{each}-1"].model_dump(exclude={"time"}) for each in "abc"],
                game.scores,
            )

    kinds = ("fire", "detonation", "objective_destroyed", "mission_complete", "brain_fault")
    (told, entities, scores), plain = fight(True), fight(False)
    assert (told, entities) == plain[:2] and {each[0] for each in told} == set(kinds[:-1])
    assert scores == plain[2] | {"green_alive": 1, "green_health": 100, "green_losses": 0}


def test_an_agent_that_changes_sides_fights_its_old_family_through_a_restart_and_a_stop():
    def fresh():
        return land(
            family("a", "blue", [500, 500], count=2, spread=100, weapons=GUN | {"reload": 5}, sensors=EYES)
        )

    with Harness(fresh()) as game:
        game.run(3)
        game.change_unit("land-a-2", side="red")
        game.run(7)
        game.restart(fresh())
        game.run(5)
        assert [each.health for each in game.entities.values()] == pytest.approx([0.7, 0.7])
        saved = game.checkpoint()
    with Harness(fresh(), checkpoint=saved) as game:
        game.run(5)
        game.change_unit("land-a-2", side="blue")
        game.run(20)
        assert [each.health for each in game.entities.values()] == pytest.approx([0.6, 0.6])
        assert (game.scores["blue_alive"], game.scores["red_alive"]) == (2, 0)


def test_the_umpire_starts_and_ends_a_war_whatever_the_settings_say():
    pair = force("a", "tank", "blue", 0, 0), force("b", "tank", "green", 900, 0)
    settings = FLAT | {"teams": {"blue": {"friends": "green"}}}
    with playing(*pair, settings=settings) as game:
        game.run(30)
        game.set_relation("hostile", "blue", "green")
        game.restart(Distillation("land", settings))
        game.run(10)
        game.set_relation("neutral", "blue", "green")
        game.run(60)
        assert [each.time_us / 1e6 for each in of_kind(game, "fire")] == [35, 35]


def test_a_tank_goes_round_a_lake_that_an_amphibian_swims_and_is_not_sent_to_an_island():
    lake = box(0, -1000, 1000, 1000) - box(400, 600, 600, 800)
    cast = force("tank", "tank", "blue", -200, 0), force("duck", "amphibian", "blue", -200, 100)
    with playing(*cast, lake=lake) as game:
        assert "in the water" in order(game, "tank", "go_to", points=[point(500, 0)])["reason"]
        assert "no way there" in order(game, "tank", "go_to", points=[point(500, 700)])["reason"]
        with pytest.raises(UserError, match="its place is in the water"):
            game.change_unit("tank", at=point(500, 0))
        sent = [order(game, id, "go_to", points=[point(1200, y)]) for id, y in (("tank", 0), ("duck", 100))]
        assert len(game.entities["tank"].attributes["route"]) > 2
        game.run(150)
        assert (game.entities["tank"].domain, game.entities["duck"].domain) == ("land", "surface")
        game.run(550)
        assert [answer(game, each)[0] for each in sent] == ["done", "done"]
        assert game.entities["duck"].domain == "land"
        assert where(game.entities["tank"]) == pytest.approx([1200, 0], abs=1)

        order(game, "tank", "patrol", points=[point(-200, 0), point(-200, 300)])
        game.run(900)
        assert all(game.run(50) or abs(where(game.entities["tank"])[0] + 200) < 5 for _ in range(8))


def test_a_crowd_sent_to_one_point_arrives_and_one_that_cannot_climb_says_so():
    crowd = [force(f"t{n}", "tank", "blue", 30 * (n % 6), 30 * (n // 6)) for n in range(36)]
    with playing(*crowd) as game:
        sent = [order(game, each.id, "go_to", points=[point(900, 0)]) for each in crowd]
        game.run(900)
        assert {answer(game, each)[0] for each in sent} == {"done"}
    weak = force("a", "tank", "blue", 0, 0, figures={"max_slope": 1e-6})
    with playing(weak, settings={"terrain": {"whole_area": True}}) as game:
        sent = order(game, "a", "go_to", points=[point(3000, 0)])
        game.run(600)
        assert answer(game, sent) == ("superseded", "its way is blocked")


def test_an_attack_closes_on_its_target_alone_even_under_weapons_hold():
    cast = [
        force("a", "tank", "blue", -2500, 0, weapons="hold"),
        force("eye", "scout", "blue", -2500, 500),
        force("near", "scout", "red", -1500, 300),
        force("far", "scout", "red", 1500, 0, task={"action": "go_to", "points": [point(1500, 1500)]}),
        force("cart", "scout", "green", -2000, 0),
        force("bird", "attack-helicopter", "red", -2500, 900, weapons="hold"),
    ]
    with playing(*cast) as game:
        game.run(10)
        assert order(game, "a", "attack", target="cart")["reason"] == "the target is not hostile"
        assert order(game, "a", "attack", target="bird")["reason"] == "it has no weapon for such a target"
        assert "no such order" in order(game, "eye", "attack", target="far")["reason"]
        sent = order(game, "a", "attack", target="far")
        game.run(1200)
        assert answer(game, sent)[0] == "done" and game.entities["far"].health == 0
        assert {each.data["target"] for each in of_kind(game, "fire")} == {"far"}
        mine, wreck = game.entities["a"], game.entities["far"]
        assert 1600 < distance_m(mine.lon, mine.lat, wreck.lon, wreck.lat) < 1810


def test_an_attack_is_given_up_when_the_rounds_run_out():
    with playing(
        force("a", "tank", "blue", 0, 0, ammunition=0.05), force("b", "scout", "red", 2200, 0)
    ) as game:
        sent = order(game, "a", "attack", target="b")
        game.run(300)
        assert answer(game, sent) == ("superseded", "it has no rounds left")


def test_a_players_order_is_not_replaced_by_a_commanders():
    cast = family("boss", "blue", [100, 100], **TANK), family("men", "blue", [200, 200], count=2, **TANK)
    with Harness(land(*cast, command={"leader": "boss", "subordinates": "men"})) as game:
        order(game, "land-men-1", "go_to", points=[point(200, 900)])
        order(game, "land-boss-1", "go_to", points=[point(900, 100)])
        game.run(100)
        assert where(game.entities["land-men-1"]) == pytest.approx([200, 900], abs=1)
        assert where(game.entities["land-men-2"]) == pytest.approx([900, 100], abs=20)
        order(game, "land-men-1", "resume")
        game.run(120)
        assert where(game.entities["land-men-1"]) == pytest.approx([900, 100], abs=20)


def test_on_its_duty_a_unit_follows_its_behaviour_and_calls_for_fire():
    shy = {"behaviour": {"enemies": {"weight": -5, "distance": "3 km"}}, "call_for_fire": {"firer": "naval"}}
    with playing(force("a", "scout", "blue", 0, 0, figures=shy), force("b", "scout", "red", 1000, 0)) as game:
        game.run(400)
        assert where(game.entities["a"])[0] < -1500
        calls = {each.data["id"]: each.data["firer"] for each in of_kind(game, "fire_mission")}
        assert calls == {"land-blue-scout-call-1": "naval", "land-red-scout-call-1": None}
        order(game, "a", "go_to", points=[point(0, 0)])
        game.run(400)
        assert where(game.entities["a"]) == pytest.approx([0, 0], abs=1)


def test_a_blast_from_outside_destroys_an_objective():
    hut = {"kind": "objective", "name": "hut", "points": [[600, 500]], "width": 20, "health": 50}
    with Harness(land(family("a", "blue", [9, 9], mission={"destroy": "hut"}), features=hut)) as game:
        for told in (0, 1):
            game.emit(
                Detonation(shooter="x", side="blue", weapon="bomb", radius_m=100, damage=0.6, **at(650, 500))
            )
            game.run(2)
            assert len(of_kind(game, "objective_destroyed")) == len(of_kind(game, "mission_complete")) == told


def test_a_stop_rule_counts_forces_that_are_lost_and_not_those_taken_off():
    cast = [force(id, "scout", "red", x, 0) for id, x in zip("abc", (0, 100, 200), strict=True)]
    with playing(*cast, settings=FLAT | {"stop": {"losses": {"red": 0.5}}}) as game:
        game.remove_unit("a")
        game.remove_unit("b")
        game.run(10)
        assert not game.ended
        game.emit(Detonation(shooter="x", side="blue", weapon="bomb", target="c", **at(200, 0)))
        game.run(10)
        assert game.ended == "red lost 1 of 1"


def test_with_no_area_the_ground_is_laid_round_the_first_unit_and_stays_there():
    settings = {"terrain": {"whole_area": True, "cell": "1 km"}}
    with playing(settings=settings, area=None) as game:
        game.run(10)
        assert not game.entities
        game.add_unit("a", "tank", "blue", (140.3, 36.2))
        height_m = game.entities["a"].alt_m
        game.restart(Distillation("land", settings))
        game.run(10)
        assert game.entities["a"].alt_m == pytest.approx(height_m) and height_m > 1
        with pytest.raises(UserError, match="off the battlefield"):
            game.add_unit("b", "tank", "blue", CENTRE)


def test_in_a_corner_of_a_theatre_speeds_and_headings_are_true():
    start, goal = (29.0, 65.0), (29.0, 65.1)
    settings = {"terrain": {"whole_area": True, "cell": "5 km"}}
    tank = Force(id="a", type="tank", side="blue", at=start)
    with playing(tank, settings=settings, area=(9, 53.5, 30.5, 66)) as game:
        order(game, "a", "go_to", points=[goal])
        game.run(600)
        moved = game.entities["a"]
        assert distance_m(*start, moved.lon, moved.lat) == pytest.approx(3000, rel=0.01)
        assert (moved.heading_deg + 180) % 360 == pytest.approx(180, abs=0.2) and not game.displays


def test_mistakes_in_land_forces_are_found_before_the_game(tmp_path):
    path = tmp_path / "game.yaml"
    path.write_text("""
types:
  odd: {like: tank, sensors: {optics: {figures: {ark: 90}}}}
  quick: {like: tank, weapons: {tank-gun: {reload: 0.01s}}}
forces:
  - {id: a, type: tank, side: red, at: [-0.7, 49.5]}
  - {id: b, type: tank, side: red, at: [-0.7, 49.3], go_to: [[-0.7, 49.5]]}
  - {id: c, type: odd, side: red, at: [-0.7, 49.3]}
  - {id: d, type: quick, side: red, at: [-0.7, 49.3]}
  - {id: e, type: tank, side: red, at: [-0.7, 49.3], figures: {behaviour: assault}}
""")
    with pytest.raises(UserError) as raised:
        load_scenario(path)
    for words in (
        "its place is in the water",
        "a point is in the water",
        "'arc'",
        "tank-gun: it would",
        "no 'assault'",
    ):
        assert words in str(raised.value)


def test_with_shots_unreported_ammunition_is_counted_now_and_then():
    gunner = family("a", "blue", [100, 500], weapons=GUN | {"rounds": 100, "damage": 1}, sensors=EYES)
    with Harness(land(gunner, family("b", "red", [300, 500]), report_shots=False)) as game:
        left = [
            game.run(20) or game.entities["land-a-1"].attributes["ammunition"]["gun"][0] for _ in range(3)
        ]
        assert left == [100, 70, 40]


def test_a_fight_goes_otherwise_with_another_seed_and_alike_with_the_same():
    tanks = [
        force(f"{side}{n}", "tank", side, x, 50 * n)
        for side, x in (("blue", 0), ("red", 1200))
        for n in range(4)
    ]

    def healths(seed):
        federate = Distillation("land", FLAT)
        with Harness(federate, game=Game(area=AREA, sides=AT_WAR, types=TYPES, forces=tanks)) as game:
            federate.reseed(seed)
            game.run(60)
            return [game.entities[each.id].health for each in tanks]

    assert healths(1) == healths(1) != healths(2)


def test_a_radar_that_is_off_is_blind_while_the_unit_goes_on_with_its_eyes_and_its_task():
    sensors = {
        "radar": {"kind": "radar", "range": "3 km", "detects": "land"},
        "eyes": {"range": 500, "detects": "land"},
    }
    types = {"picket": {"simulator": "distillation", "speed": 1, "sensors": sensors}}
    forces = (
        force("a", "picket", "blue", 0, 0),
        *(force(id, "picket", "green", x, 0) for id, x in (("near", 200), ("far", 2000))),
    )

    def seen_in_a_minute(game):
        before = len(of_kind(game, "contact"))
        game.run(60)
        return {each.data["target"] for each in of_kind(game, "contact")[before:] if each.side == "blue"}

    with playing(*forces, types=types) as game:
        task = order(game, "a", "go_to", points=[point(0, 170)])
        assert seen_in_a_minute(game) == {"near", "far"}
        order(game, "a", "radar_off")
        assert seen_in_a_minute(game) == {"near"}
        checkpoint = game.checkpoint()
    with playing(*forces, types=types, checkpoint=checkpoint) as game:
        assert seen_in_a_minute(game) == {"near"}
        order(game, "a", "radar_on")
        assert seen_in_a_minute(game) == {"near", "far"}
        assert answer(game, task)[0] == "done"


@pytest.mark.parametrize(
    ("key", "why"), [({"kind": "esm"}, "no esm"), ({"identify": 100}, "Take 'identify' out")]
)
def test_a_sensor_that_would_tell_more_than_its_type_says_is_refused(key, why):
    types = {"ears": {"like": "scout", "sensors": {"ears": key | {"range": 3000, "detects": "land"}}}}
    with (
        playing(force("a", "scout", "blue", 0, 0), types=types) as game,
        pytest.raises(UserError, match=why),
    ):
        game.add_unit("b", "ears", "blue", point(100, 0))


def test_a_hunt_is_given_up_at_a_ceasefire():
    with playing(force("a", "tank", "blue", -900, 0), force("b", "scout", "red", 900, 0)) as game:
        order(game, "a", "weapons_hold")
        hunt = order(game, "a", "destroy", details={"text": "red"})
        game.set_relation("neutral", "blue", "red")
        game.run(30)
        assert answer(game, hunt)[0] == "superseded"


@pytest.mark.parametrize("name", ["armour-study", "littoral", "marines"])
def test_the_type_of_a_family_makes_the_same_agent_again(name):
    scenario = load_scenario(name)
    [listing] = scenario.hub_options.listed.values()
    federate = Distillation("land")
    configure(federate, scenario.game, listing.settings, lambda named: listing.paths[str(named)])
    land = federate._land

    for listed, unit_type in zip(land.world.families, land.of_families, strict=True):
        again = land.family(unit_type.model_copy(update={"name": "again " + unit_type.name}), {})
        old, new = listed.agent, again.agent
        assert (new.media, new.size_m, new.health) == (old.media, pytest.approx(old.size_m), old.health)
        assert [each.delay_s for each in new.radios] == pytest.approx([each.delay_s for each in old.radios])
        for was, now in zip(old.weapons, new.weapons, strict=True):
            given = was.model_dump(exclude={"like"}, exclude_none=True)
            assert now.model_dump(include={*given}) == {key: pytest.approx(given[key]) for key in given}
        assert again.behaviour.enemies == listed.behaviour.enemies
