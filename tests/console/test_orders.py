"""Orders through the API, to a real game: who may give them, and what each is told."""

import json

from pytest import approx

from warclock.model.acts import takers_among
from warclock.model.orders import LAND, RETURN, Repertoire
from warclock.model.words import KNOT_M_PER_S

WEST = [[-4.7, 49.5]]


def unit(table, id, viewer="blue"):
    return next(each for each in table.get(viewer, "units")["units"] if each["id"] == id)


def states(table, **query):
    return [(each["action"], each["state"]) for each in table.get("blue", "orders", **query)["orders"]]


def test_an_order_in_a_pause_is_answered_and_its_route_and_arrival_show(table):
    answer = table.post("maritime", "orders", entity="kestrel", action="go_to", points=WEST)
    assert (answer["ok"], answer["state"], answer["reason"]) == (True, "accepted", "")
    assert table.get("land", "routes")["routes"] == {"kestrel": WEST}
    kestrel = unit(table, "kestrel")
    assert kestrel["task"] == "go_to"
    assert kestrel["arrives"] == approx(20 + 14_490 / (15 * KNOT_M_PER_S), rel=0.01)
    (listed,) = table.get("blue", "orders")["orders"]
    assert (listed["id"], listed["author"], listed["text"]) == (
        answer["id"],
        "maritime",
        "go to 49°30.0′N 4°42.0′W",
    )
    table.run_until(kestrel["arrives"] + 20)
    assert states(table) == [("go_to", "done")]
    assert [each["text"] for each in table.get("maritime", "alerts")["alerts"] if each["entity"]] == [
        "Kestrel has finished its order, go to"
    ]


def test_a_refusal_comes_in_the_reply_in_the_players_units(table):
    answer = table.post("blue", "orders", entity="kestrel", action="speed", speed_m_per_s=30)
    assert (answer["ok"], answer["state"], answer["reason"]) == (True, "refused", "its top speed is 25 kn")
    assert table.get("blue", "orders")["orders"][0]["author"] == "blue"


def test_a_selection_offers_only_what_its_units_declare(table):
    def actions(*ids, viewer="blue"):
        return {each["action"] for each in table.get(viewer, "repertoire", id=ids)["orders"]}

    assert not actions("mast-1") & {"go_to", "patrol", "speed"}
    assert actions("lorry-1") >= {"go_to", "stop", "resume", "speed"}
    assert "weapons_free" not in actions("lorry-1")
    assert actions("jtf") == actions("kestrel", "lorry-1", "mast-1")
    assert actions("lorry-1", viewer="maritime") == set()
    assert table.get("maritime", "repertoire", id="jtf")["units"] == ["kestrel", "osprey"]


def test_a_seat_orders_its_own_command_and_no_other(table):
    def status(seat, entity):
        return table[seat].post("orders", json={"entity": entity, "action": "stop"}).status_code

    ids = ("kestrel", "lorry-1", "bde", "ally", "hidden-near")
    assert [status("maritime", id) for id in ids] == [200, 403, 403, 404, 404]
    assert [status("joint", id) for id in ids] == [200, 200, 200, 404, 404]
    assert {status("observer", id) for id in ids} == {403}
    before = states(table)
    assert table.refusal("maritime", "orders", entities=["kestrel", "lorry-1"], action="stop") == (
        403,
        "lorry-1 is not under your command.",
    )
    assert table.refusal("maritime", "orders", entity="kestrel", action="stop", author="joint")[0] == 400
    assert states(table) == before


def test_a_whole_command_is_ordered_at_once_and_can_keep_its_formation(table):
    answers = table.post("joint", "orders", entity="jtf", action="patrol", points=[[-4, 49], [-3.9, 49]])[
        "orders"
    ]
    assert [each["entity"] for each in answers] == ["kestrel", "lorry-1", "osprey"]  # A mast does not patrol.
    table.post("maritime", "orders", entity="tg1", action="go_to", points=[[-4.7, 49.15]], formation=True)
    routes = table.get("blue", "routes")["routes"]
    assert routes["kestrel"] == [approx([-4.5, 49.1], abs=0.005)]
    assert routes["osprey"] == [approx([-4.9, 49.2], abs=0.005)]


def test_orders_wait_for_a_time_or_for_the_last_and_only_those_can_be_cancelled(table):
    def order(**fields):
        return table.post("maritime", "orders", entity="kestrel", **fields)

    first = order(action="go_to", points=[[-4.51, 49.5]])
    assert order(action="go_to", points=WEST, after=True)["reason"] == f"it waits for {first['id']}"
    order(action="speed", speed_m_per_s=5, at="2030-05-01T06:05:00Z")
    unwanted = order(action="stop", at="4m")["id"]
    assert [each["waits"] for each in table.get("blue", "orders", open=True)["orders"]] == [
        False,
        True,
        True,
        True,
    ]
    assert table.refusal("maritime", "orders/cancel", id=first["id"])[0] == 400
    assert table.refusal("land", "orders/cancel", id=unwanted)[0] == 403
    assert table.refusal("red", "orders/cancel", id=unwanted) == table.refusal(
        "red", "orders/cancel", id="none"
    )
    table.post("maritime", "orders/cancel", id=unwanted)
    table.run_until(320)
    assert states(table) == [
        ("go_to", "done"),
        ("go_to", "accepted"),
        ("speed", "accepted"),
        ("stop", "superseded"),
    ]
    assert table.get("blue", "entity", id="kestrel")["speed_m_per_s"] == approx(5)


def test_a_player_attacks_a_track_and_never_learns_what_it_is(table):
    contact = next(each for each in table.get("blue", "picture")["contacts"] if each["lon"] < -4)
    table.post("maritime", "orders", entity="kestrel", action="attack", track=contact["track"])
    table.post("director", "orders", entity="Osprey", action="attack", target="hidden-near")
    table.post("director", "orders", entity="osprey", action="attack", target="hidden-far")
    truth, told = (table.get(viewer, "orders")["orders"] for viewer in ("director", "maritime"))
    assert [each["target"] for each in truth] == ["hidden-near", "hidden-near", "hidden-far"]
    assert truth[0]["points"] == [[contact["lon"], contact["lat"]]]
    assert [(each["target"], each["track"]) for each in told] == [(None, contact["track"])] * 2 + [
        (None, None)
    ]
    table.run_until(60)
    reads = [table.get("maritime", path, id="kestrel") for path in ("entity", "units", "events", "alerts")]
    assert "hidden" not in json.dumps([*reads, table.get("maritime", "orders")])

    def by_id(target):
        return table.refusal("blue", "orders", entity="kestrel", action="attack", target=target)

    assert by_id("hidden-near") == by_id("nothing")


def test_a_federate_that_declares_nothing_is_offered_the_old_orders_and_not_waited_for(game, api):
    offered = api.blue.get("repertoire", params={"id": "frigate"}).json()
    assert not offered["declared"]
    assert {each["action"] for each in offered["orders"]} == {
        "go_to",
        "patrol",
        "speed",
        "weapons_free",
        "weapons_hold",
    }
    answer = api.blue.post("orders", json={"entity": "frigate", "action": "weapons_free"}).json()
    assert (answer["state"], answer["reason"]) == ("pending", "it does not answer")


def test_an_arrival_is_announced_though_a_speed_was_ordered_on_the_way(table):
    table.post("maritime", "orders", entity="osprey", action="go_to", points=[[-4.89, 49.6]])
    table.post("maritime", "orders", entity="osprey", action="speed", speed_m_per_s=10)
    table.run_until(300)
    assert "Osprey has finished its order, go to" in table["maritime"].get("alerts").text


def test_to_land_on_a_beach_recalls_no_aircraft_and_to_return_to_base_lands_no_troops():
    both = {"ship": Repertoire(orders=(LAND,)), "jet": Repertoire(orders=(RETURN,))}
    assert [takers_among(both, "land", has_points, []) for has_points in (True, False)] == [["ship"], ["jet"]]
