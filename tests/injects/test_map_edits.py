"""Changes to the map that wait for their time, while others are made."""

import pytest

from support.injects import BOX, Played
from warclock.common.errors import UserError
from warclock.hub.inputs import LayersEdited
from warclock.model.zones import Zone

CORNERS = [[0, 0], [1, 0], [1, 1]]


def granted_past(inject):
    """The inject's time has been granted and not reached, so the umpire's next edit comes after it."""
    game = Played([{"at": 10, **inject}])
    game._ask("until", time=100)
    game.local.driver.advance(0.0)
    assert game.local.hub.ordering.safe_us < 10_000_000 <= game.local.hub.pace.master.horizon_us
    return game


def shapes(game, layer="zones"):
    return {each.name: each.properties for each in game.run_until(200).local.hub.state.game.features(layer)}


def edit_store(game, edited, **zones):
    layers = {"zones": [Zone(points=BOX, **keys).feature(name) for name, keys in zones.items()]}
    game.local.driver.submit(LayersEdited(layers, edited={"zones": frozenset({edited})}), 0.0)


@pytest.mark.parametrize(
    ("inject", "left"),
    [({"draw": {"name": "new", "points": CORNERS}}, ["box", "new"]), ({"erase": "box"}, [])],
)
def test_an_injects_zone_outlasts_the_umpires_edit_of_another_and_its_undo(inject, left):
    game = granted_past(inject)
    game._ask("zone", name="mine", zone={"points": CORNERS})
    assert [*shapes(game)] == [*left, "mine"]
    assert game.undo()["reason"] == "Drew the zone mine"
    assert [*shapes(game)] == left


def test_an_injects_weather_outlasts_the_umpires():
    game = granted_past({"weather": {"sea_state": 5}})
    game._ask("weather", spell={"visibility": 100})
    first, second = shapes(game, "weather").values()
    assert (first["sea_state"], second["visibility_m"]) == (5, 100)


def test_a_zone_that_an_inject_has_just_made_secret_stays_so_when_it_is_redrawn():
    game = granted_past({"draw": {"name": "box", "points": BOX, "side": "red"}})
    game._ask("zone", name="box", zone={"points": CORNERS, "mines": 1})
    assert shapes(game) == {"box": {"side": "red", "mines_per_km": 1}}


def test_a_secret_zone_that_is_redrawn_as_an_inject_erases_it_stays_secret():
    game = Played([{"at": 10, "erase": "box"}])
    game._ask("zone", name="box", zone={"points": BOX, "side": "red"})
    game._ask("until", time=100)
    game.local.driver.advance(0.0)
    assert game.local.hub.state.game.features("zones")[0].properties == {"side": "red"}
    game._ask("zone", name="box", zone={"points": CORNERS})
    assert shapes(game) == {"box": {"side": "red"}}


def test_a_zone_that_is_deleted_and_drawn_anew_has_nothing_of_the_old_one():
    game = Played([])
    game._ask("zone", name="box", zone={"points": BOX, "mines": 1})
    game._ask("until", time=100)
    game.local.driver.advance(0.0)
    game._ask("zone", name="box", zone=None)
    game._ask("zone", name="box", zone={"points": CORNERS})
    assert shapes(game) == {"box": {}}


def test_a_zone_may_be_deleted_once_even_before_it_is_drawn_or_after_an_inject_has_erased_it():
    game = granted_past({"erase": "box"})
    game._ask("zone", name="mine", zone={"points": CORNERS})
    for name in ("mine", "box"):
        game._ask("zone", name=name, zone=None)
        with pytest.raises(UserError, match="There is no zone"):
            game._ask("zone", name=name, zone=None)
    assert shapes(game) == {}


def test_an_undo_outlasts_the_next_edit():
    game = Played([])
    game.set_zone("slip", CORNERS)
    game._ask("send", message=(None, "undo", {}))
    game._ask("zone", name="mine", zone={"points": CORNERS})
    assert [*shapes(game)] == ["box", "mine"]


def test_an_edit_in_the_store_leaves_the_zones_of_an_inject_and_the_umpire():
    game = granted_past({"draw": {"name": "new", "points": CORNERS}})
    game._ask("zone", name="mine", zone={"points": CORNERS})
    edit_store(game, "stored", box={}, stored={})
    assert {*shapes(game)} == {"box", "new", "mine", "stored"}


def test_an_edit_in_the_store_outlasts_the_next_one_there():
    game = Played([])
    game.set_zone("box", CORNERS, mines=1)
    edit_store(game, "box", box={"mines": 2})
    edit_store(game, "stored", box={"mines": 2}, stored={})
    assert shapes(game) == {"box": {"mines_per_km": 2}, "stored": {}}


def test_edits_that_wait_are_kept_in_a_checkpoint():
    injects = [{"at": 0, "draw": {"name": "box", "points": BOX, "side": "red", "mines": 1}}]
    game = Played(injects).run_until(10)
    edit_store(game, "stored", box={}, stored={})
    game._ask("zone", name="box", zone={"points": CORNERS, "side": None})
    game._ask("weather", spell={"visibility": "1 km", "until": "1h"})
    resumed = Played(injects, game.checkpoint())
    assert shapes(resumed) == {"box": {"mines_per_km": 1}, "stored": {}}
    assert [*shapes(resumed, "weather").values()] == [{"from_s": 10, "until_s": 3600, "visibility_m": 1000}]
