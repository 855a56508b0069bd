"""Seats at work together: their links, commands, messages and drawings, live, after a restart and in a replay."""

import math

import pytest

from support.console import STAFF, client, playing, posed_source, serving
from warclock.common.errors import UserError
from warclock.console.access import Tokens
from warclock.console.launch import Past
from warclock.console.recorded import RecordedSource, recall
from warclock.model.view import correspondence, drawings
from warclock.model.view.viewer import Viewer
from warclock.scenarios import load_scenario
from warclock.scenarios.playing import run_info
from warclock.spatial_store.reading import open_store
from warclock.spatial_store.recording import Recording

EVERYONE = ("director", "blue", "joint", "maritime", "land", "observer", "green", "red", "hidden-admiral")


def seats_of(table, id):
    force = table.get("blue", "units")
    return next(each["seats"] for each in force["units"] + force["headquarters"] if each["id"] == id)


def unread(table):
    counts = {
        name: sum(each["unread"] for each in table.get(name, "threads")["threads"]) for name in EVERYONE
    }
    return {name: count for name, count in counts.items() if count}


def readers(table):
    return {name for name in EVERYONE if table.get(name, "threads")["threads"]}


def test_a_passed_unit_leaves_its_seat_and_stays_under_their_superior(table):
    assert seats_of(table, "osprey") == ["joint", "maritime"]
    assert table.refusal("land", "units/pass", ids=["osprey"], seat="land")[0] == 403
    for seat in ("observer", "hidden-admiral"):
        assert table.refusal("maritime", "units/pass", ids=["osprey"], seat=seat)[0] == 400
    table.post("maritime", "units/pass", ids=["osprey"], seat="land")
    assert seats_of(table, "osprey") == ["joint", "land"]
    assert table.refusal("maritime", "orders", entity="osprey", action="stop")[0] == 403
    assert [
        each["entity"] for each in table.post("maritime", "orders", entity="tg1", action="stop")["orders"]
    ] == ["kestrel"]
    table.post("land", "orders", entity="osprey", action="stop")
    table.post("joint", "units/pass", ids=["bde"], seat="maritime")
    assert seats_of(table, "lorry-1") == ["joint", "maritime"]


def test_a_unit_that_was_lent_and_returned_goes_with_its_command(table):
    table.post("maritime", "units/pass", ids=["osprey"], seat="land")
    table.post("land", "units/pass", ids=["osprey"], seat="maritime")
    table.post("maritime", "units/pass", ids=["tg1"], seat="land")
    assert seats_of(table, "osprey") == seats_of(table, "kestrel") == ["joint", "land"]


def test_a_unit_that_the_umpire_puts_under_a_command_is_that_seats(table):
    table.post("director", "units", id="new", type="lorry", side="blue", at=[-4.1, 48.5], parent="lorry-1")
    assert seats_of(table, "new") == ["joint", "land"]
    table.post("director", "units/set", id="new", parent="tg1")
    assert seats_of(table, "new") == ["joint", "maritime"]


def test_allies_see_each_others_units_and_tracks_but_not_stores_or_plans(table):
    def picture():
        seen = table.get("land", "picture")
        return "ally" in seen["entities"]["id"], sorted(round(each["lon"]) for each in seen["contacts"])

    table.post("green", "orders", entity="ally", action="go_to", points=[[-3.01, 49.9]])
    assert picture() == (True, [-4, -3])
    assert table.get("land", "entity", id="ally")["attributes"].keys() <= {"name", "type", "sidc", "task"}
    assert table.get("land", "routes")["routes"] == {} and table.get("land", "orders")["orders"] == []
    table.post("director", "sides", relation="neutral", side="blue", other="green")
    table.run_until(2000)
    assert picture() == (False, [-4])


def test_a_message_reaches_only_its_readers_and_is_unread_until_each_reads_it(table):
    text = "=Turn <b>north</b>\n" + "at dawn " * 100
    (thread,) = table.post("maritime", "threads", to=["Land"], text=text, track=1)["threads"]
    assert readers(table) == {"director", "maritime", "land"}
    assert unread(table) == {"land": 1}
    (message,) = table.get("land", "threads")["threads"][0]["messages"]
    contact = table.get("land", "picture")["contacts"][0]
    assert (message["text"], message["track"], message["at"]) == (text, 1, [contact["lon"], contact["lat"]])
    assert not table.get("joint", "events", text="dawn")["events"]
    table.post("land", "threads/read", thread=thread)
    table.post("land", "threads", thread=thread, text="Wilco")
    assert unread(table) == {"maritime": 1}
    assert table.refusal("joint", "threads", thread=thread, text="?")[0] == 404
    for name in ("red", "hidden-admiral", "green"):
        assert table.refusal("land", "threads", to=[name], text="?")[0] == 400


def test_the_umpire_writes_to_two_sides_and_neither_reads_the_others_reply(table):
    table.post("director", "threads", to=["blue", "hidden-admiral"], text="Fog by noon")
    assert unread(table) == dict.fromkeys(
        ("blue", "joint", "maritime", "land", "observer", "hidden-admiral"), 1
    )
    (reds,) = table.get("hidden-admiral", "threads")["threads"]
    table.post("hidden-admiral", "threads", thread=reds["id"], text="Good")
    (blues,) = table.get("land", "threads")["threads"]
    assert (blues["members"], len(blues["messages"])) == (["umpire", "blue"], 1)


def test_the_directors_plain_message_is_given_whole_by_any_name_on_the_page(table):
    text = "Fog by noon. " * 30
    sent = table.post("director", "messages", to=["Blue", "Kestrel", "kestrel"], body=text)
    assert (sent["to"], sent["federates"]) == (["blue", "kestrel"], ["units"])
    table.run_until(40)
    assert table.get("land", "events", kind="message")["events"][0]["text"] == text
    assert table.get("land", "threads")["threads"][0]["messages"][0]["text"] == text
    table.post("director", "drop", name="units")
    assert "has been dropped" in table.refusal("director", "messages", to=["units"], body=text)[1]


def test_a_request_stays_open_until_the_umpire_answers_it(table):
    def request():
        return table.get("director", "threads")["threads"][0]["request"]

    assert table.refusal("land", "threads", to=["joint"], text="Stop!", request="pause")[0] == 400
    assert table.refusal("observer", "threads", to=["umpire"], text="Stop!", request="pause")[0] == 403
    (thread,) = table.post("land", "threads", to=["umpire"], text="May we cross?", request="decision")[
        "threads"
    ]
    assert table.refusal("land", "threads", thread=thread, text="Yes", answer="granted")[0] == 403
    table.post("director", "threads", thread=thread, text="Where?")
    assert request() == "decision"
    table.post("director", "threads", thread=thread, text="Yes", answer="granted")
    assert request() is None


def test_a_request_reaches_the_director_in_another_sides_view(table):
    table.post("red", "threads", to=["umpire"], text="A word")
    table.post("red", "threads", to=["umpire"], text="Stop!", request="pause")
    assert [each["request"] for each in table.get("director", "threads", side="blue")["threads"]] == ["pause"]
    assert table.get("blue", "threads")["threads"] == []


def test_drawings_are_shared_within_a_side(table):
    def labels(name, **query):
        return [each["label"] for each in table.get(name, "drawings", **query)["drawings"]]

    line = {"shape": "line", "points": [[-4, 49], [-4, 50]]}
    id = table.post("land", "drawings", **line, label="PL Red")["id"]
    table.post("maritime", "drawings", **line, label="PL Amber", id=id)
    assert labels("observer") == labels("director", side="blue") == ["PL Amber"]
    assert labels("green") == labels("red") == labels("director") == []
    assert table.refusal("observer", "drawings/remove", id=id)[0] == 403
    assert table.refusal("red", "drawings/remove", id=id)[0] == 404
    assert "at least 3 points" in table.refusal("land", "drawings", **line | {"shape": "area"})[1]
    table.post("joint", "drawings/remove", id=id)
    assert labels("land") == []


def test_each_limit_is_a_refusal_that_loses_nothing(table, monkeypatch):
    monkeypatch.setattr("warclock.console.staff.MAX_DRAWINGS", 1)
    monkeypatch.setattr("warclock.console.staff.MAX_MESSAGES", 1)
    longest = "é" * correspondence.MAX_TEXT_LENGTH
    assert "at most" in table.refusal("land", "threads", to=["blue"], text=longest + "!")[1]
    for path, body in [
        ("threads", {"to": ["blue"], "text": longest}),
        ("drawings", {"shape": "marker", "points": [[0, 0]]}),
    ]:
        table.post("land", path, **body)
        assert "the limit of 1 " in table.refusal("land", path, **body)[1]
    assert table.get("land", "threads")["threads"][0]["messages"][0]["text"] == longest


@pytest.mark.parametrize(
    "kind", [correspondence.MESSAGE, correspondence.READ, drawings.DRAWN, drawings.ERASED, "units_passed"]
)
def test_a_simulators_log_entry_that_shares_a_kinds_name_breaks_nothing(game, api, kind):
    game.log(kind, "its own", "blue", message=1, drawing=[], thread={}, id=[], units=3)
    assert api.blue.get("threads").json()["threads"] == api.blue.get("drawings").json()["drawings"] == []


def test_the_director_sees_who_is_present_and_revokes_one_link(table):
    table.get("land", "status")
    seats = table.get("director", "links")["seats"]
    assert [each["seat"] for each in seats if each["present"]] == ["land"]
    link = table.post("director", "links/revoke", seat="land")["link"]
    assert table["land"].get("picture").status_code == 401
    assert table["maritime"].get("picture").is_success
    with client(table.links["land"].split("?")[0] + link) as anew:
        assert anew.get("game").json()["seat"] == "land"


def test_a_revoked_link_stays_dead_in_the_games_next_console(tmp_path):
    def tokens():
        return Tokens("secret", ["blue"], {"land": "blue"}, tmp_path)

    land, before = Viewer("blue", "land"), tokens()
    old = before.players[land]
    before.revoke({"land": 1})
    assert tokens().viewer(old) is None
    assert tokens().players == before.players
    assert tokens().viewer(before.players[land]) == land


@pytest.mark.parametrize(
    "damage", [b"", b'{"land": 1', b"\xff\x00", b"[]", b"null", b'{"land": "1"}', b'{"land": 0}', None]
)
def test_a_damaged_list_of_revoked_links_is_refused_by_name(tmp_path, damage):
    Tokens("secret", ["blue"], {"land": "blue"}, tmp_path).revoke({"land": 1})
    (path,) = tmp_path.iterdir()
    if damage is None:
        path.unlink()
        path.mkdir()
    else:
        path.write_bytes(damage)
    with pytest.raises(UserError, match=f"{path.name}, which lists this game's revoked links"):
        Tokens("secret", ["blue"], {"land": "blue"}, tmp_path)


def test_a_restarted_console_and_a_replay_have_all_that_the_staff_did(tmp_path):
    paths = ("threads", "drawings", "orders", "units", "alerts")

    def seen(viewer, **query):
        found = {path: viewer.get(path, params=query).raise_for_status().json() for path in paths}
        found["units"] = [(each["id"], each["parent"], each["seats"]) for each in found["units"]["units"]]
        return found | {"tracks": viewer.get("picture", params=query).json()["contacts"]}

    scenario, store = load_scenario(str(STAFF)), str(tmp_path / "game.gpkg")
    recording = Recording(store, run_info(scenario, scenario.game), own_process=False)
    with playing(record=recording.write) as table:
        table.run_until(30)
        table.post("land", "threads", to=["umpire", "maritime"], text="Fog?", request="decision")
        table.post("land", "drawings", shape="marker", points=[[-4, 49]], label="RV")
        table.post("maritime", "orders", entity="kestrel", action="stop", at="1h")
        table.post("maritime", "units/pass", ids=["osprey"], seat="land")
        table.post("director", "tracks/remove", side="blue", track=1)
        table.run_until(120)
        live, directors = seen(table["maritime"]), seen(table["director"], side="blue")
        recording.close()
        table.source.moment(None)
        with table.source.asking() as director:
            restarted = posed_source(director)
            recall(restarted, Past(store, 1, math.inf))
            restarted.run = 0  # as a local game calls every run
        with serving(restarted, seats={"maritime": "blue"}) as links, client(links["maritime"]) as maritime:
            assert seen(maritime) == live
    with (
        open_store(store) as opened,
        serving(RecordedSource(opened.run())) as links,
        client(links["director"]) as replay,
    ):
        assert seen(replay, side="blue", at=opened.run().end_time()) == directors
        early = seen(replay, side="blue", at=25)
        assert early["threads"]["threads"] == early["drawings"]["drawings"] == early["orders"]["orders"] == []
        assert [each["track"] for each in early["tracks"]] == [1, 2]
