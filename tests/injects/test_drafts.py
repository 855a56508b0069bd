"""The editor's file: what a save keeps, and changes that are made to it meanwhile."""

import copy
import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from support.console import client, serving
from warclock.common.yaml_files import Document
from warclock.console.editor import world_map
from warclock.console.editor.source import DraftSource
from warclock.console.editor.world_map import WorldMap
from warclock.federate import UserError
from warclock.scenarios import load_scenario
from warclock.scenarios.drafts.draft import Draft
from warclock.scenarios.drafts.patching import patched

TEXT = """\
# An exercise, by Zoë
Until: 6h   # long enough
seed: 007
coast: false
description: |
  Two lines
  of text
sides:
  blue: {enemies: [red]}
  red:
zones:
  box:
    points: [[-4, 49], [-3, 49],   # the south side
             [-3, 50]]
    mines: 0.1
forces:
  # The escorts
  - {id: group, side: blue}
  - {id: a, type: frigate, parent: group, at: &start [-4.0, 49.5], speed: 12 kn}   # flagship
  - {id: b, type: frigate, parent: group, at: *start}
  # The enemy
  - id: pack
    type: submarine
    side: red
    count: 2   # a pair
    at: [-5, 49]
    patrol: [[-5, 49], [-5, 49.5]]

# What the editor does not show
interactions:
  jamming: {band: text}
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "game.yaml").write_text(TEXT, encoding="utf-8")
    return tmp_path / "game.yaml"


@pytest.fixture
def editor(path):
    source = DraftSource(Draft(path), play=lambda _: "a link")
    with serving(source) as links, client(links["director"]) as http:

        def post(route, /, **body):
            reply = http.post(route, json=body)
            if not reply.is_success:
                raise UserError(reply.json()["error"])
            return reply.json()

        post.get, post.source = lambda route: http.get(route).json(), source
        yield post


def test_a_save_changes_only_what_was_edited(editor, path):
    editor("units/set", id="a", at=[-4.25, 49.6], health=0.5)
    editor("units", type="merchant", side="blue", parent="group", at=[-4.5, 49])
    editor("zones", name="box", points=[[-4, 49], [-3, 49], [-3, 50]], side="red")
    editor("editor/setting", key="until", value="8h")
    editor("editor/setting", key="rate", value=30)
    editor("editor/save")
    changes = {
        "6h   #": "8h   #",
        "seed: 007\n": "seed: 007\nrate: 30\n",
        "    mines: 0.1\n": "    mines: 0.1\n    side: red\n",
        "[-4.0, 49.5], speed: 12 kn}": "[-4.25, 49.6], speed: 12 kn, health: 0.5}",
        "*start}\n": "[-4.0, 49.5]}\n"
        "  - {id: blue-merchant-1, type: merchant, side: blue, parent: group, at: [-4.5, 49.0]}\n",
    }
    expected = TEXT
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert path.read_text(encoding="utf-8") == expected


def test_the_desk_and_orders_edit_a_scenario_that_then_loads(editor, path):
    editor("units/set", id="pack-2", name="Wolf")
    for _ in range(2):  # The second changes nothing.
        answers = editor("orders", entity="group", action="go_to", points=[[-4, 50]])["orders"]
        assert [each["state"] for each in answers] == ["accepted", "accepted"]
    editor("orders", entity="a", action="weapons_hold")
    editor("orders", entity="b", action="stop", at="1h")
    waiting = editor("orders", entity="a", action="stop", at="2h")
    editor("orders/cancel", id=waiting["id"])
    editor("units/remove", id="group")
    editor("editor/side", name="green", symbol="friend")
    editor("sides", relation="allied", side="blue", other="green")
    editor("clock/tempo", rules=[{"when": "fire", "rate": 10, "quiet": "10m"}])
    editor("injects", injects=[{"at": "1h", "text": "One"}, {"after": "1", "text": "Two"}])
    editor("injects/hold", ids=["2"])
    with pytest.raises(UserError, match="top speed is 28 kn"):
        editor("orders", entities=["a", "b"], action="speed", speed_m_per_s=50)
    answers = editor("orders", entities=["a", "pack-1"], action="speed", speed_m_per_s=12)["orders"]
    assert [each["state"] for each in answers] == ["accepted", "refused"]
    with pytest.raises(UserError, match="no side 'bleu'"):
        editor("units/set", id="a", side="bleu")
    with pytest.raises(UserError, match="needs a running game"):
        editor("clock/resume")
    assert editor("editor/play")["link"] == "a link"
    scenario = load_scenario(path)
    forces = {each.id: each for each in scenario.game.forces}
    assert [*forces] == ["a", "b", "pack", "pack-1", "pack-2"]
    assert (forces["a"].side, forces["a"].weapons, forces["b"].task.points) == ("blue", "hold", [(-4, 50)])
    assert (forces["pack-2"].name, forces["pack-2"].task.action) == ("Wolf", "patrol")
    assert [(each.entity, each.at_s) for each in scenario.spec.orders] == [("b", 3600)]
    assert scenario.game.allied("blue", "green") and scenario.spec.tempo[0].quiet_s == 600
    assert [each.held for each in scenario.hub_options.injects] == [False, True]
    assert all(
        each in path.read_text(encoding="utf-8") for each in ("# The escorts", "# flagship", "# The enemy")
    )


def test_a_mistake_names_its_unit_and_keeps_the_game_from_starting(editor):
    editor("units/set", id="b", speed="90 kn")
    with pytest.raises(UserError, match="saved, but cannot be played"):
        editor("editor/play")
    assert [each["force"] for each in editor.source.stand_in.check().found] == ["b"]
    editor("editor/undo")
    assert editor.source.stand_in.check().found == []


def test_a_mistake_names_its_inject_as_the_list_does(editor):
    editor("injects", injects=[{"text": "One"}, {"remove": "nobody"}])
    [mistake] = editor.source.stand_in.check().found
    assert mistake["text"].startswith("Inject 2: remove")


def test_a_new_side_or_seat_cannot_take_anothers_name(editor):
    editor("editor/seat", name="navy", seat={"side": "blue"}, new=True)
    for route, body in [
        ("editor/side", {"name": "Blue"}),
        ("editor/side", {"name": "blue", "new": True}),
        ("editor/seat", {"name": "navy", "seat": {"side": "red"}, "new": True}),
    ]:
        with pytest.raises(UserError, match="already"):
            editor(route, **body)


def test_an_edit_to_the_file_is_never_lost(path):
    draft = Draft(path)
    with draft.changing() as data:
        data["Until"], data["forces"][2]["name"] = "7h", "Mine"
        data["forces"].append({"id": "mine", "side": "red"})
    theirs = TEXT.replace("6h ", "9h ").replace(
        "  # The enemy\n", "  - {id: theirs, side: red}  # new\n  # The enemy\n"
    )
    path.write_bytes((theirs + "oops: [").encode())
    with pytest.raises(UserError, match="Put that right first"):
        draft.save()
    path.write_bytes(theirs.replace("\n", "\r\n").encode())
    draft.save()
    assert draft.remark.endswith("Its value replaces yours for Until.")
    merged = theirs.replace("*start}", "*start, name: Mine}").replace(
        "49.5]]\n", "49.5]]\n  - {id: mine, side: red}\n"
    )
    assert path.read_bytes() == merged.replace("\n", "\r\n").encode()
    draft.undo()
    assert draft.data == Document(theirs, "").data
    with pytest.raises(UserError, match="no folder"):
        draft.save_as("../other")


leaves = (
    st.none()
    | st.booleans()
    | st.integers(-9, 99)
    | st.sampled_from(["007", "no", "a: b # c", "x\ny", "", "é", "1e3", "-", "a, b"])
)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "at", "x"]), inner),
    max_leaves=5,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_any_change_can_be_written_and_keeps_the_comments_round_it(chosen):
    new = copy.deepcopy(Document(TEXT.replace("*start", "[-4.0, 49.5]"), "").data)
    for _ in range(chosen.draw(st.integers(1, 4))):
        node = new
        while inner := [
            each
            for each in (node.values() if isinstance(node, dict) else node)
            if isinstance(each, dict | list)
        ]:
            if chosen.draw(st.integers(0, 3)) == 3:
                break
            node = chosen.draw(st.sampled_from(inner))
        key = chosen.draw(st.sampled_from([*node, "x"] if isinstance(node, dict) else range(len(node) + 1)))
        is_there, act = (
            key in (node if isinstance(node, dict) else range(len(node))),
            chosen.draw(st.integers(0, 2)),
        )
        if is_there and act == 0:
            del node[key]
        elif isinstance(node, list) and (act == 1 or not is_there):
            node.insert(key, chosen.draw(values))
        else:
            node[key] = chosen.draw(values)
    text = patched(TEXT, new, "game.yaml")
    assert Document(text, "").data == new
    assert text.startswith("# An exercise") and "# What the editor does not show" in text


def test_the_world_map_has_land_where_there_is_land():
    def is_land(zoom, column, row, pixel):
        return Image.open(io.BytesIO(WorldMap().tile(zoom, column, row))).getpixel(pixel)[3] == 255

    # the Sahara, and once round the world
    assert is_land(2, 2, 1, (28, 190)) and is_land(2, -2, 1, (28, 190))
    assert not is_land(2, 1, 1, (140, 170))  # the Atlantic


def test_a_prepared_world_map_has_no_picture_to_decode_and_needs_no_scipy(monkeypatch):
    world_map._relief.cache_clear()
    (prepared := WorldMap()).prepare()
    monkeypatch.delattr(Image, "open")
    monkeypatch.setitem(sys.modules, "scipy.ndimage", None)
    assert prepared.tile(9, 251, 177).startswith(b"\x89PNG")


@pytest.mark.parametrize(("columns", "waits"), [([None, 0, 1], 4), ([], 20)])
def test_the_first_check_waits_for_the_first_tiles_but_not_for_ever(columns, waits):
    shown, asked, waited = WorldMap(), iter(columns), []

    def stops_within(seconds):
        waited.append(seconds)
        if (column := next(asked, None)) is not None:
            shown.tile(3, column, 0)
        return False

    shown.wait_until_shown(stops_within)
    assert len(waited) == waits


def test_the_world_map_has_relief_on_green_lowland():
    brittany = Image.open(io.BytesIO(WorldMap().tile(9, 251, 177))).crop((0, 100, 200, 200))
    (_, (darkest, lightest), _, (least_alpha, _)) = brittany.getextrema()
    assert least_alpha == 255 and lightest - darkest > 10


def test_what_a_removed_ship_carried_stays_in_the_draft(path, editor):
    editor("units", id="ferry", type="landing-ship", side="blue", at=[-4, 49.2])
    editor("units", id="troops", type="infantry-battalion", side="blue", aboard="ferry")
    editor("units/remove", id="ferry")
    editor("editor/save")
    assert {each.id for each in load_scenario(path).game.forces} & {"ferry", "troops"} == {"troops"}


def saved_forces(editor, path):
    editor("editor/save")
    return {each.id: each for each in load_scenario(path).game.forces}


def test_a_deleted_headquarters_leaves_its_units_with_their_side_and_rules(path, editor):
    editor("units/set", id="group", weapons="hold")
    for id in ("group", "pack"):
        editor("units/remove", id=id)
    assert {
        id: (each.side, each.parent, each.weapons) for id, each in saved_forces(editor, path).items()
    } == {
        **dict.fromkeys(("a", "b"), ("blue", None, "hold")),
        **dict.fromkeys(("pack-1", "pack-2"), ("red", None, "identified")),
    }


def test_a_unit_that_leaves_its_command_keeps_its_rules(path, editor):
    editor("units/set", id="group", weapons="hold")
    editor("units/set", id="a", parent="")
    assert [getattr(saved_forces(editor, path)["a"], key) for key in ("parent", "weapons")] == [None, "hold"]


def test_passengers_move_and_change_sides_with_their_ship(path, editor):
    editor("units", id="ferry", type="landing-ship", side="blue", at=[-4, 49.2])
    editor("units", id="troops", type="infantry-battalion", side="blue", aboard="ferry", parent="group")
    editor("units/set", ids=["troops", "ferry"], places=[[-4.5, 49.2]] * 2)
    editor("units/set", id="ferry", side="red")
    troops = saved_forces(editor, path)["troops"]
    assert (troops.aboard, troops.at, troops.side, troops.parent) == ("ferry", (-4.5, 49.2), "red", None)


def test_setting_one_store_keeps_the_others_and_always_takes_effect(path, editor):
    editor("units/set", id="a", stores={"fuel": 0.4})
    editor("units/set", id="a", stores={"torpedo": 0.5})
    assert saved_forces(editor, path)["a"].shares == {"fuel": 0.4, "torpedo": 0.5}
    editor("units/set", id="a", ammunition=0.9)
    assert saved_forces(editor, path)["a"].shares == {"fuel": 0.4, "ammunition": 0.9}


def test_a_spell_with_an_end_leaves_the_standing_weather(path, editor):
    editor("weather", sea_state=5)
    editor("weather", visibility="1 km", until="2h")
    editor("editor/save")
    assert [(each.sea_state, each.until_s) for each in load_scenario(path).spec.weather] == [
        (5, None),
        (None, 7200),
    ]


def test_deleting_an_inject_never_puts_its_follower_after_another(editor):
    editor("injects", injects=[{"text": "A"}, {"text": "B"}, {"text": "C", "after": "2"}])
    with pytest.raises(UserError, match="comes after 2"):
        editor("injects/remove", ids=["2"])
    editor("injects/remove", ids=["1"])
    listed = {each["id"]: each["inject"] for each in editor.get("injects")["injects"]}
    assert [listed[each["after"]]["text"] for each in listed.values() if "after" in each] == ["B"]
