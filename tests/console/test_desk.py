"""The umpire's routes on a real game, and taking each act back."""

import pytest
from pytest import approx

from support.console import playing
from support.machine import eventually


def world(table):
    units = {each.pop("id"): each for each in table.get("director", "units")["units"]}
    zones = [
        each for each in table.get("director", "game")["features"] if each["properties"]["layer"] == "zones"
    ]
    pictures = [table.get(side, "picture") for side in ("red", "blue", "green")]
    seen = [(each["contacts"], each.get("weather")) for each in pictures]
    return units, zones, table.get("director", "sides"), seen


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("units", {"type": "lorry", "side": "blue", "at": [-4.1, 48.5], "parent": "bde"}),
        ("units/set", {"ids": ["kestrel", "osprey"], "health": 0.5, "ammunition": 0, "fuel": 0.1}),
        ("units/set", {"id": "kestrel", "at": [-5, 49.2], "side": "green"}),
        ("units/remove", {"ids": ["kestrel", "lorry-1"]}),
        ("sides", {"relation": "allied", "side": "red", "other": "green"}),
        ("zones", {"name": "box", "points": [[-5, 49], [-4, 49], [-4, 50]]}),
        ("tracks", {"side": "red", "at": [-5, 49]}),
        ("tracks/reveal", {"side": "red", "id": "osprey"}),
        ("tracks/reveal", {"side": "blue", "ids": ["hidden-near", "hidden-far"]}),
        ("tracks/remove", {"side": "blue", "track": 1}),
        ("units/set", {"ids": ["kestrel", "osprey"], "places": [[-5, 49.2], [-5, 49.3]]}),
        ("weather", {"sea_state": 6}),
    ],
)
def test_an_act_shows_at_once_in_a_pause_and_its_undo_takes_it_back(table, path, body):
    table.post("director", "units/set", id="kestrel", health=0.8, ammunition=0.5)
    before = world(table)
    undo = table.post("director", path, **body)["undo"]
    assert world(table) != before
    for request in undo:
        table.post("director", request["path"], **request["body"])
    assert world(table) == before
    table.post("director", path, **body)
    table.post("director", "undo")
    assert world(table) == before
    [left] = table.get("director", "changes")["changes"]
    assert left["text"] == "Set health, ammunition of Kestrel"


def test_a_minefield_keeps_its_mines_and_rules_when_it_is_redrawn_or_brought_back(table):
    def rules():
        [box] = [each["properties"] for each in world(table)[1] if each["properties"]["name"] == "box"]
        return box.get("mines_per_km"), box.get("weapons")

    table.post(
        "director", "zones", name="box", points=[[-5, 49], [-4, 49], [-4, 50]], mines=2, weapons="hold"
    )
    table.post("director", "zones", name="box", points=[[-5, 48], [-4, 48], [-4, 50]])
    assert rules() == (2, "hold")
    [undo] = table.post("director", "zones", name="box")["undo"]
    table.post("director", undo["path"], **undo["body"])
    assert rules() == (2, "hold")


@pytest.mark.parametrize(("secret", "readers"), [({"side": "red"}, ["red"]), ({"public": False}, [])])
def test_a_secret_zone_stays_so_when_it_is_redrawn(table, secret, readers):
    def seen_by():
        return [side for side in ("blue", "red") if "ambush" in table[side].get("game").text]

    corners = [[-5, 49], [-4, 49], [-4, 50]]
    table.post("director", "zones", name="ambush", points=corners, **secret)
    table.post("director", "zones", name="ambush", points=corners[::-1], weapons="free")
    table.post("director", "injects", injects=[{"at": "1m", "draw": {"name": "ambush", "points": corners}}])
    table.run_until(70)
    assert table.get("director", "injects")["injects"][0]["state"] == "fired" and seen_by() == readers
    shown = {"name": "ambush", "points": corners, "public": True}
    table.post("director", "injects", injects=[{"at": "2m", "draw": shown}])
    table.run_until(130)
    assert seen_by() == ["blue", "red"]


def test_injects_and_refusals_speak_of_units_as_the_map_does(table):
    table.post("director", "units/set", id="osprey", name="Sea Hawk")
    table.post("director", "injects", injects=[{"when": "destroyed", "entity": "osprey", "remove": "osprey"}])
    [inject] = table.get("director", "injects")["injects"]
    assert (inject["trigger"], inject["text"]) == ("on destroyed (Sea Hawk)", "remove Sea Hawk")
    assert "Sea Hawk is not under" in table.refusal("land", "orders", entity="osprey", action="stop")[1]


def test_one_refusal_among_several_is_listed_and_the_rest_are_done(table):
    acts = table.post("director", "units/set", ids=["nobody", "osprey"], health=0.25)["acts"]
    assert [each["state"] for each in acts] == ["refused", "done"]
    assert "Osprey is damaged: 25%" in [each["text"] for each in table.get("maritime", "alerts")["alerts"]]
    assert not [each for each in table.get("land", "alerts")["alerts"] if each["entity"]]
    for body, cause in [
        ({"id": "osprey", "helth": 1}, "health"),
        ({"health": 1}, "id or ids"),
        ({"id": "osprey", "wait_s": 9}, "wait_s"),
    ]:
        status, words = table.refusal("director", "units/set", **body)
        assert status == 400 and cause in words


def test_a_planted_track_is_like_any_other_to_its_side(table):
    planted = table.post("director", "tracks", side="blue", at=[-5, 49], domain="surface", of_side="red")[
        "tracks"
    ]
    contact = table.get("blue", "picture")["contacts"][-1]
    assert ([contact["track"]], contact["affiliation"], contact["lon"]) == (planted, "hostile", approx(-5))
    real, false = (
        table.post("blue", "orders", entity="osprey", action="attack", track=each) for each in (1, *planted)
    )
    assert (real["state"], real["reason"]) == (false["state"], false["reason"])
    assert not any("umpire" in each["text"].lower() for each in table.get("blue", "events")["events"])


def test_the_directors_feed_has_each_track_that_the_umpire_gives(table):
    table.post("director", "tracks", side="blue", at=[-5, 49])
    table.post("director", "tracks/reveal", side="red", id="osprey")
    for side in ("blue", "red"):
        table.post(
            "director", "tracks/remove", side=side, track=table.get(side, "picture")["contacts"][-1]["track"]
        )
    assert [each["text"] for each in table.get("director", "events", without="contact")["events"][-4:]] == [
        "The umpire plants a false track for blue",
        "The umpire reveals Osprey to red",
        "The umpire takes a false track from blue",
        "The umpire takes the track of Osprey from red",
    ]
    for side in ("blue", "red"):
        assert "umpire" not in table.get(side, "events")["kinds"]


def test_a_player_is_told_only_the_types_that_the_side_has(table):
    assert table.get("land", "types")["types"].keys() == {"cutter", "lorry", "mast"}
    assert table.get("director", "types")["types"]["hidden-raider"]["sensors"]["radar"]["range_m"] == 2000


def test_a_tempo_rule_for_an_event_that_the_game_does_not_know_gets_a_warning(table):
    def reply(when):
        return table.post("director", "clock/tempo", rules=[{"when": when, "rate": "pause"}])

    assert "no event 'sunk'" in reply("sunk")["warning"]
    assert reply("destroyed") == reply("inject") == {"ok": True}


def test_players_see_the_weather_that_is_and_not_what_is_to_come(table):
    table.post("director", "weather", sea_state=6, visibility="2 km")
    table.post("director", "weather", sea_state=9, at="1h")
    assert set(table.get("land", "picture")["weather"].values()) == {"sea state 6, visibility 2 km"}
    assert table.get("land", "entity", id="kestrel")["weather"] == "sea state 6, visibility 2 km"
    for viewer, names in ("land", ["spell 1"]), ("director", ["spell 1", "spell 2"]):
        game = table.get(viewer, "game")
        shapes = [each["properties"] for each in game["features"]]
        assert [each["name"] for each in shapes if each["layer"] == "weather"] == names
        assert game["version"] == table.get(viewer, "picture")["version"]
    before = table.get("land", "picture")["version"]
    table.post("director", "weather", sea_state=8, at="2h")
    assert table.get("land", "picture")["version"] == before
    assert "sea_state" not in table["land"].get("game").text
    table.post("director", "weather", sea_state=4)
    assert table.get("land", "picture")["weather"][""] == "sea state 4, visibility 2 km"


def test_a_unit_that_is_barely_alive_is_not_drawn_as_a_wreck(table):
    table.post("director", "units/set", id="kestrel", health=0.003)
    table.post("director", "units/set", id="osprey", health=0)
    entities = table.get("land", "picture")["entities"]
    healths = dict(zip(entities["id"], entities["health"], strict=True))
    assert (healths["kestrel"], healths["osprey"]) == (0.01, 0)


def test_a_type_that_a_simulator_made_from_its_settings_has_its_ranges_too():
    with playing("subhunt", until_s=1) as table:
        on_map, told = table.get("blue", "picture")["entities"]["type"], table.get("blue", "types")
    types = told["types"] | told["unlisted"]
    assert types.keys() == set(on_map)
    assert all(each["weapons"] for each in types.values())


@pytest.mark.parametrize(
    ("path", "body"), [("units/remove", {}), ("units/set", {"health": 0}), ("units/set", {"side": "green"})]
)
def test_undo_gives_a_unit_its_orders_again(table, path, body):
    def in_force():
        orders = table.get("director", "orders", entity="kestrel", open=True)["orders"]
        return [[each[key] for key in ("id", "action", "points", "author", "state", "at")] for each in orders]

    table.post("maritime", "orders", entity="kestrel", action="go_to", points=[[-4.6, 49.4], [-4.7, 49.3]])
    table.post("maritime", "orders", entity="kestrel", action="go_to", points=[[-4.8, 49.3]], after=True)
    table.post("maritime", "orders", entity="kestrel", action="weapons_free", at="20h")
    before = in_force(), world(table)
    undo = table.post("director", path, id="kestrel", **body)["undo"]
    assert len(before[0]) == 3 and not in_force()
    for request in undo:
        table.post("director", request["path"], **request["body"])
    eventually(lambda: (in_force(), world(table)) == before, "the orders")
