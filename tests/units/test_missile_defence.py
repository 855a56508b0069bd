"""A missile is shot at by the same defenders, whichever federates play them and its target."""

import pytest

from support.campaigns import INLAND, OFFSHORE, SIDES, VISBY, events, order, playing, unit
from warclock.federate import Detonation

SURE = {"missile": {"intercepts": 1, "rounds": 3}}
TYPES = {
    "battery": {"like": "air-defence-battery", "weapons": SURE, "fuel_use": 0},
    "escort": {"like": "frigate", "weapons": SURE, "fuel_use": 0},
}
DEFENDERS = {"battery": VISBY, "escort": (18.1, 57.7)}
TARGETS = {"merchant": OFFSHORE, "infantry-battalion": (18.32, 57.62), "tank": (18.32, 57.62)}


def game_of(defender="battery", target="merchant", guard=None, **keys):
    forces = (
        unit("guard", defender, DEFENDERS[defender]) | (guard or {}),
        unit("target", target, TARGETS[target]),
    )
    return playing(*forces, **{"step": "10s", "types": TYPES} | keys)


def strike(game, count=1, weapon="missile"):
    """Return how many of them hit."""
    before = game.entities["target"]
    shot = {"shooter": "raider", "side": "red", "weapon": weapon, "target": "target", "damage": 0.01}
    for _ in range(count):
        game.emit(Detonation(**shot, lon=before.lon, lat=before.lat))
    told = len(events(game, "intercepted"))
    game.run(30)
    hits = count - (len(events(game, "intercepted")) - told)
    assert (game.entities["target"].health < before.health) == (hits > 0)
    return hits


def rounds(game):
    return game.entities["guard"].attributes["ammunition"]["missile"][0]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("defender", DEFENDERS)
def test_a_defender_shoots_down_as_many_of_a_salvo_as_it_has_rounds(defender, target):
    with game_of(defender, target) as game:
        game.run(20)
        assert strike(game) == 0 and rounds(game) == 2
        assert strike(game, 5) == 3 and rounds(game) == 0
        assert {each.entity for each in events(game, "intercepted")} == {"guard"}


def test_a_miss_costs_a_round_too():
    types = {"battery": TYPES["battery"] | {"weapons": {"missile": {"intercepts": 0.4, "rounds": 300}}}}
    with game_of(types=types) as game:
        game.run(20)
        assert 0.5 < strike(game, 100) / 100 < 0.7 and rounds(game) == 200


@pytest.mark.parametrize("target", ["merchant", "infantry-battalion"])
@pytest.mark.parametrize("action", ["weapons_hold", "radar_off"])
def test_one_that_holds_its_weapons_or_has_its_radar_off_does_not_fire(action, target):
    with game_of(target=target) as game:
        order(game, "guard", action)
        game.run(20)
        assert strike(game) == 1 and rounds(game) == 3


@pytest.mark.parametrize("target", ["merchant", "infantry-battalion"])
@pytest.mark.parametrize(
    ("guard", "hits"), [({"side": "green"}, 0), ({"side": "white"}, 1), ({"at": [18.7, 57.25]}, 1)]
)
def test_only_a_friend_in_range_fires(guard, hits, target):
    sides = SIDES | {"green": {"allies": ["blue"]}, "white": {}}
    with game_of(target=target, guard=guard, sides=sides) as game:
        game.run(20)
        assert strike(game) == hits and rounds(game) == 2 + hits


def test_a_shell_is_not_shot_at():
    with game_of(guard={"at": list(INLAND)}) as game:
        game.run(20)
        assert strike(game, weapon="shell") == 1 and strike(game) == 0


def test_a_defender_goes_on_after_a_checkpoint_taken_before_it_heard_of_its_rounds():
    with game_of() as game:
        game.run(20)
        at = {"lon": OFFSHORE[0], "lat": OFFSHORE[1]}
        for _ in range(2):
            game.emit(Detonation(shooter="raider", side="red", weapon="missile", target="target", **at))
        game.run(10)
        assert rounds(game) == 3
        saved = game.checkpoint()
    with game_of(checkpoint=saved) as game:
        for _ in range(2):
            game.emit(
                Detonation(shooter="raider", side="red", weapon="missile", target="target", damage=0.25, **at)
            )
        game.run(60)
        assert game.entities["target"].health == 0.75 and rounds(game) == 0


def salvo(game, *targets):
    for target in targets:
        at = {"lon": game.entities[target].lon, "lat": game.entities[target].lat}
        game.emit(Detonation(shooter="raider", side="red", weapon="missile", target=target, damage=0.1, **at))
    game.run(80)
    return sum(game.entities[each].health < 1 for each in targets)


@pytest.mark.parametrize("kinds", [("merchant", "tank"), ("merchant", "infantry-battalion")])
@pytest.mark.parametrize("spare", [0, 1])
def test_rounds_that_two_federates_want_in_one_step_are_fired_once(kinds, spare):
    """The battalions are the guard's own federate's. A missile for which it had no round goes to the next defender."""
    targets = [unit(f"{kind}-{number}", kind, TARGETS[kind]) for kind in kinds for number in range(3)]
    guards = (
        unit("guard", "battery", VISBY),
        unit("spare", "escort", (18.1, 57.7), stores={"missile": spare / 3}),
    )
    with playing(*guards, *targets, step="10s", types=TYPES) as game:
        game.run(20)
        assert salvo(game, *(each["id"] for each in targets)) == 3 - spare
        shooters = sorted(each.entity for each in events(game, "intercepted"))
        assert shooters == ["guard"] * 3 + ["spare"] * spare and rounds(game) == 0


def test_a_land_agent_cannot_fire_again_the_rounds_that_it_has_spent_on_missiles():
    weapon = {"intercepts": 1, "rounds": 3, "range": "2 km", "attacks": "land", "hit_chance": 0}
    types = {"launcher": {"like": "tank", "weapons": {"tank-gun": None, "missile": weapon}}}
    with playing(unit("guard", "launcher", INLAND), step="10s", types=types) as game:
        game.run(20)
        assert salvo(game, "guard", "guard") == 0
        game.publish("decoy", side="red", kind="tank", domain="land", lon=INLAND[0] + 0.001, lat=INLAND[1])
        game.run(120)
        assert len(events(game, "fire", shooter="guard")) == 1 and rounds(game) == 0


def test_a_tuple_that_is_no_missile_is_ignored():
    with game_of() as game:
        for text in ("", "[]", '[["guard", 0], {}]', "3"):
            game.out(("not intercepted", text))
        game.run(30)
        assert game.entities["target"].health == 1


def test_a_missile_is_known_in_any_letter_case_and_a_shell_is_not_one():
    with game_of() as game:
        game.run(20)
        assert [strike(game, weapon=name) for name in ("Cruise Missile", "shell")] == [0, 1]


def test_an_aircrafts_guided_weapon_is_shot_at_whatever_its_name():
    harpoon = {"range": "90 km", "attacks": "surface", "rounds": 1, "hit_chance": 1, "speed": 600}
    raider = {"simulator": "air", "kind": "strike", "domain": "air", "speed": 250, "altitude": 6000}
    raider |= {
        "sensors": {"radar": {"range": "150 km", "detects": "surface"}},
        "weapons": {"harpoon": harpoon},
    }
    guard = {"like": "frigate", "weapons": {"missile": {"intercepts": 1, "attacks": "land"}}}
    forces = unit("guard", "guard", OFFSHORE), unit("r", "raider", (16.8, 57.6), "red")
    with playing(*forces, step="5s", types={"guard": guard, "raider": raider}) as game:
        order(game, "r", "attack", OFFSHORE, target="guard")
        game.run(600)
        assert events(game, "fire", weapon="harpoon") and events(game, "intercepted")
        assert game.entities["guard"].health == 1
