import json
import re

import pytest
from matplotlib.figure import Figure

from support.games import warclock
from support.store import INFO, described, ended, event, record, removed, skirmish, state
from warclock.analysis.after_action import build_report
from warclock.analysis.after_action_facts import Facts, WeaponUse
from warclock.analysis.after_action_map import TrackMap, view_of
from warclock.scenarios import load_scenario, play
from warclock.spatial_store import records
from warclock.spatial_store.reading import open_store


def table_rows(html):
    return [
        re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row, re.S) for row in re.findall(r"<tr.*?</tr>", html, re.S)
    ]


def report_of(path):
    with open_store(path) as store:
        return build_report(store.run()).html()


def test_each_loss_counts_once_however_it_was_reported(location):
    others = [
        *(
            described(0, 5, "logged", "red"),
            state(0, 5, 0),
            event(9, "destroyed", entity="logged"),
            removed(9, 5),
        ),
        *(
            described(0, 6, "wreck", "red"),
            state(0, 6, 0),
            state(7, 6, 0, health=0),
            state(8, 6, 0, health=0),
        ),
        *(described(0, 7, "spent", kind="missile"), state(0, 7, 0, health=0)),
        *(described(0, 8, "sailed away"), state(0, 8, 0), removed(5, 8)),
    ]
    record(location, *others, *skirmish())
    with open_store(location) as store:
        facts = Facts(store.run())
    assert [(loss.time_s, loss.entity, facts.inquest.cause_of(loss)) for loss in facts.losses] == [
        (7, "wreck", ""),
        (9, "logged", ""),
        (2400, "sub", "torpedo from =Kent, <b>F78</b>"),
    ]
    assert facts.weapons == {("blue", "torpedo"): WeaponUse(fired=1, hits=1)}
    assert facts.late_percent == pytest.approx(100 * 30 / 610)


def test_the_umpires_acts_are_no_losses_and_field_no_unit_twice(location):
    def mend(at, id, health):
        return {"at": at, "set": {"entity": id, "health": health}}

    def post(id, lon, side="blue"):
        return {"id": id, "type": "infantry-battalion", "side": side, "at": [lon, 49]}

    injects = [
        *(mend(at, "spared", health) for at, health in [("1m", 0), ("2m", 1)]),
        *(mend(at, "twice", health) for at, health in [("1m", 0), ("2m", 0.001), ("1h", 0.001)]),
        {"at": "3m", "remove": "back"},
        {"at": "4m", "add": post("back", -6)},
        {"at": "5m", "add": post("enemy", -3.99, "red")},
    ]
    keys = {
        "until": "2h",
        "coast": False,
        "sides": {"blue": {"enemies": ["red"]}, "red": {}},
        "forces": [post("twice", -4), post("spared", -5), post("back", -6)],
        "federates": [{"name": "units", "simulator": "units", "settings": {"step": "1m"}}],
        "injects": injects,
    }
    outcome = play(
        load_scenario("empty", [f"{key}={json.dumps(each)}" for key, each in keys.items()]), location
    )
    with open_store(location) as store:
        facts = Facts(store.run())
    assert [(each.entity, each.shooter) for each in facts.losses] == [("twice", "enemy")] * 2
    assert 300 < facts.losses[0].time_s < 3600 < facts.losses[1].time_s
    assert outcome.scores["blue_units_lost"] == 2
    assert facts.fielded == {("blue", "infantry-battalion"): 3, ("red", "infantry-battalion"): 1}
    assert {each.type for each in facts.losses} == {"infantry-battalion"}


def test_a_branch_is_reported_beside_its_parent(tmp_path):
    path, written = tmp_path / "game.gpkg", skirmish()
    cut = next(index for index, each in enumerate(written) if getattr(each, "kind", "") == "fire")
    record(path, *written[:cut], records.Checkpoint(1_800_000_000, b""), *written[cut:])
    order = event(1900, "order", side="blue", entity="<img src=x>", data={"action": "weapons_hold"})
    record(path, order, ended(3600, red_losses=0), info=INFO._replace(checkpoint_id=1))
    done = warclock("report", path, "--out", tmp_path / "report.html")
    assert done.returncode == 0, done.stderr
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Run 2 goes on from run 1 at 00:30:00" in html
    rows = table_rows(html)
    assert ["Losses, red", "0", "1", "-1"] in rows
    assert ["00:31:40", "blue", "&lt;img src=x&gt;", "fleet", "weapons hold"] in rows
    assert [source[:15] for source in re.findall(r'src="([^"]*)', html)] == ["data:image/png;"] * 5


def test_an_empty_or_odd_run_still_has_a_report(tmp_path):
    record(path := tmp_path / "game.gpkg")
    logged = [
        event(0, kind, data={"points": 3, "speed_m_per_s": "fast"}) for kind in ("order", "fire", "destroyed")
    ]
    broken = records.Shown(0, "land", {"title": "terrain", "area": (0, 0, 1, 1), "png": b"no picture"})
    record(path, described(0, 0, "still", side="_$x$"), state(0, 0, 0, 90), broken, *logged)
    with open_store(path) as store:
        assert "No entity was recorded" in build_report(store.run(1)).html()
        assert ["_$x$", "escort", "1", "0"] in table_rows(build_report(store.run(2)).html())


def test_a_map_on_the_antimeridian_is_in_one_piece(tmp_path):
    record(path := tmp_path / "game.gpkg", described(0, 0, "jet"), state(0, 0, 179.5), state(9, 0, -179.5))
    with open_store(path) as store:
        west, _, east, _ = view_of([TrackMap(Facts(store.run()))])
    assert 179 < west < 179.5 < 180.5 < east < 181


def test_a_loss_has_the_cause_that_its_owner_gives_or_else_the_last_blow_that_reached_it(tmp_path):
    def blow(seconds, weapon, lon, **data):
        return event(
            seconds,
            "detonation",
            side="blue",
            entity="gun",
            lon=lon,
            lat=49.0,
            data={"weapon": weapon, **data},
        )

    written = [
        *(described(0, slot, name, "red") for slot, name in enumerate(("blasted", "told", "worn out"))),
        *(state(0, slot, slot) for slot in range(3)),
        blow(1, "shell", 0, target="blasted"),
        blow(1, "shell", 2, target="worn out"),
        blow(8, "rocket", 0.0005, radius_m=100),
        blow(9, "mortar", 0.01, radius_m=100),
        blow(9, "shell", 0, damage=0),
        blow(9, "shell", 1, target="told"),
        state(10, 0, 0, health=0),
        event(10, "destroyed", entity="told", data={"weapon": "mine", "shooter": "sapper"}),
        state(60, 1, 1, health=0),
        state(900, 2, 2, health=0),
    ]
    record(path := tmp_path / "game.gpkg", *written)
    with open_store(path) as store:
        facts = Facts(store.run())
    assert [(loss.time_s, facts.inquest.cause_of(loss)) for loss in facts.losses] == [
        (10, "rocket from gun"),
        (10, "mine from sapper"),
        (900, ""),
    ]
    assert facts.weapons["blue", "shell"] == WeaponUse(fired=4, hits=3, misses=1)


def test_the_hint_about_replay_is_plain_text(tmp_path):
    record(tmp_path / "game.gpkg", *skirmish())
    [hint] = re.findall(r".*to its moment.*", report_of(tmp_path / "game.gpkg"))
    assert "from a replay" in hint and "`" not in hint


def test_units_that_end_in_one_place_have_labels_that_can_be_read(tmp_path):
    heap = [each for slot in range(5) for each in (described(0, slot, f"ship-{slot}"), state(0, slot, -4))]
    record(tmp_path / "game.gpkg", *heap, ended(10))
    axes = Figure().subplots()
    with open_store(tmp_path / "game.gpkg") as store:
        tracks = TrackMap(Facts(store.run()))
        tracks.draw(axes, view_of([tracks]), {"blue": "blue"})
    boxes = [label.get_window_extent() for label in axes.texts if label.get_text().startswith("ship")]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 5


def test_the_injects_are_listed_as_they_fired(tmp_path):
    injects = "injects=[{at: 10s, weather: {sea_state: 7, visibility: 700 m}}, {at: 2h, text: Never}]"
    play(load_scenario("empty", ["until=1m", injects]), tmp_path / "game.gpkg")
    report = report_of(tmp_path / "game.gpkg")
    assert "change the weather to sea state 7, visibility 0.7 km" in report and "Never" not in report


def test_a_simulators_orders_are_not_a_seats_decisions(tmp_path):
    def given(source, id):
        data = {"id": id, "action": "stop", "text": "stop"}
        return event(1, "order", "Stop", "blue", "frigate", data=data)._replace(source=source)

    record(
        tmp_path / "game.gpkg",
        described(0, 0, "frigate"),
        state(0, 0, 0),
        given("fleet", "1"),
        given("admiral", "2"),
    )
    report = report_of(tmp_path / "game.gpkg")
    assert "admiral (1)" in report and "fleet (1)" not in report


def test_a_missile_that_is_shot_down_is_no_hit(tmp_path):
    def burst(at, munition):
        shot = {"weapon": "missile", "target": "ship", "munition": munition, "shooter": "raider"}
        return event(at, "detonation", side="red", entity="raider", data=shot)

    def stopped(at, munition):
        return burst(at, munition)._replace(kind="intercepted", side="blue", entity="ship")

    shots = burst(1, "m1"), burst(1, "m2"), stopped(2, "m1"), burst(3, None), burst(3, None), stopped(4, None)
    record(tmp_path / "game.gpkg", described(0, 0, "ship"), state(0, 0, 0), *shots)
    with open_store(tmp_path / "game.gpkg") as store:
        facts = Facts(store.run())
    assert facts.weapons == {("red", "missile"): WeaponUse(fired=4, hits=2, misses=2)}
    assert [each.data["munition"] for each in facts.hits] == ["m2", None]
