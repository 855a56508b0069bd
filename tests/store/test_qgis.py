import json
import os
import random
import subprocess
import zipfile
from itertools import groupby
from urllib.parse import quote
from xml.etree import ElementTree

import psycopg
import pytest
import shapely

from support.games import Background, warclock
from support.machine import ROOT, eventually
from support.postgis import PASSWORD
from support.store import COAST, INFO, described, event, record, removed, skirmish, state, system_python
from warclock.model.game import Game, Side, encode_sides
from warclock.model.view.tracks import Tracks
from warclock.scenarios import load_scenario, play
from warclock.spatial_store.exports import geojson, qgis
from warclock.spatial_store.exports.qgis import project as project_text
from warclock.spatial_store.layers import Audience, choose_table
from warclock.spatial_store.reading import open_store
from warclock.spatial_store.recording import Recording

HEADLESS = {**os.environ, "QT_QPA_PLATFORM": "offscreen", "PGPASSWORD": PASSWORD}


def probe(project, *options):
    script = ROOT / "tests" / "support" / "qgis_probe.py"
    return [system_python("qgis"), "-I", script, project, project.parent, "2030-05-01T06:30:00Z", *options]


@pytest.mark.long
def test_qgis_draws_the_run_and_its_edits_reach_the_layers(location, tmp_path):
    record(location, described(0, 0, "of another run"), state(0, 0, -4))
    at_rest = [described(0, 9, "odd", side="it's <\\odd>"), state(0, 9, -3)]
    darting = [
        described(1790, 8, "dart"),
        *(state(at, 8, -4) for at in (1790, 1810, 1820, 1900)),
        removed(1900, 8),
    ]
    gone = [described(0, 7, "gone"), state(0, 7, -4), removed(0, 7)]
    record(location, *at_rest, *darting, *gone, *skirmish())
    project = tmp_path / "maps" / "game.qgs"
    assert warclock("qgis", location, "--out", project).returncode == 0
    assert PASSWORD not in project.read_text()
    with open_store(location) as store:
        run = store.run()
        assert run.layers() is run.layers()
        done = subprocess.run(probe(project, "edit"), env=HEADLESS, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        assert list(found["valid"].values()) == ["EPSG:4326"] * 8
        assert found["period"] == ["2030-05-01T06:00:00Z", "2030-05-01T07:01:00Z"]
        ground = {"Zones": 1, "Coast": 1, "Picture of blue": 0, "Picture of red": 0}
        assert found["whole"] == {
            "Current positions": 4,
            "Positions in time": 0,
            "Events": 3,
            "Tracks": 164,
            **ground,
        }
        assert found["frame"] == {
            "Current positions": 0,
            "Positions in time": 6,
            "Events": 1,
            "Tracks": 92,
            **ground,
        }
        zones = [(zone.name, zone.geometry.bounds, zone.properties) for zone in run.layers()["zones"]]
        assert zones == [
            ("box", (-3, 49, -2.5, 49.5), {"side": "red"}),
            ("drawn", (0, 0, 1, 1), {"director_only": True}),
        ]
        assert len(store.run(1).layers()["zones"]) == 1


def test_qgis_labels_a_unit_with_its_latest_name_or_else_its_id(location, tmp_path):
    units = [described(0, 0, "a", name="Hull 1"), described(0, 1, "b"), described(0, 2, "c", name="Tūī")]
    states = [state(at, slot, -4 + slot / 2) for at in (0, 2000) for slot in range(3)]
    record(location, *units, *states, described(2000, 0, "a", name="Kent"), removed(2000, 2))
    assert warclock("qgis", location, "--out", tmp_path / "game.qgs").returncode == 0
    done = subprocess.run(probe(tmp_path / "game.qgs"), env=HEADLESS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    at_end, midway = (set(each) - {"box"} for each in json.loads(done.stdout)["labels"])
    assert (at_end, midway) == ({"Kent", "b"}, {"Kent", "b", "Tūī"})


def test_qgis_draws_each_unit_by_its_code_or_else_its_kind(location, tmp_path):
    units = [
        described(0, 0, "by kind", type="frigate"),
        described(0, 1, "by code", "red", "odd", "land", type="it's <new>", sidc="10061000181211000000"),
        described(0, 2, "neither", "red", "odd", "land"),
        described(0, 3, "round", kind="missile", domain="air"),
    ]
    record(location, *units, *(state(0, slot, -4 + slot / 2) for slot in range(4)))
    assert warclock("qgis", location, "--out", tmp_path / "game.qgs").returncode == 0
    done = subprocess.run(probe(tmp_path / "game.qgs"), env=HEADLESS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["markers"] == {
        "by kind": ["frigate", "SvgMarker"],
        "by code": ["it's <new>", "SvgMarker"],
        "neither": ["other", "SimpleMarker"],
        "round": ["other", "SimpleMarker"],
    }


def test_the_umpires_zones_are_in_qgis_and_the_exports(location, tmp_path):
    def square(west):
        return [[west, 49], [west + 0.5, 49], [west + 0.5, 49.5], [west, 49.5]]

    zones = {
        name: {"points": square(-4 - number)} for number, name in enumerate(["kept", "moved", "it's gone"])
    }
    injects = [
        {"at": "10s", "draw": {"name": "moved", "points": square(-2)}},
        {"at": "20s", "draw": {"name": "a|b.zip/c", "points": square(-1)}},
        {"at": "30s", "erase": "it's gone"},
    ]
    keys = {"until": "1m", "area": [-7, 48, 0, 50], "zones": zones, "injects": injects}
    keys["weather"] = [{"sea_state": 5}]  # It is no zone, and would tint the whole map.
    play(load_scenario("empty", [f"{key}={json.dumps(each)}" for key, each in keys.items()]), location)
    names = {"kept", "moved", "a|b.zip/c"}
    assert warclock("qgis", location, "--out", tmp_path / "game.qgs").returncode == 0
    done = subprocess.run(probe(tmp_path / "game.qgs"), env=HEADLESS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (found["whole"]["Zones"], found["whole"]["Umpire's zones"]) == (1, 2)
    assert set(found["labels"][0]) == names
    with open_store(location) as store:
        run = store.run()
        exported = [each["properties"] for each in json.loads("".join(geojson.whole_run(run)))["features"]]
        assert {each["name"] for each in exported if each["layer"] == "zones"} == names
        store.database.query("UPDATE features SET name = 'since' WHERE name = 'kept'")
        wests = {each.name: each.geometry.bounds[0] for each in store.run().last_layers()["zones"]}
        assert wests == {"moved": -2, "a|b.zip/c": -1, "since": -4}
        store.database.query("DELETE FROM features WHERE name IN ('since', 'moved')")
        assert [each.name for each in store.run().last_layers()["zones"]] == ["a|b.zip/c"]


def test_qgis_finds_a_store_by_address_and_search_path_and_in_any_time_zone(postgis_url, tmp_path):
    with psycopg.connect(postgis_url) as connection:
        connection.execute('CREATE SCHEMA "Red""team"')
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET timezone = 'Europe/Berlin'")
    server, _, database = postgis_url.replace("127.0.0.1", "").rpartition("/")
    options = quote('-csearch_path="Red""team",public')
    url = f"{server}/{database}?hostaddr=127.0.0.1&options={options}"
    record(url, *skirmish())
    assert warclock("qgis", url, "--out", tmp_path / "game.qgs").returncode == 0
    done = subprocess.run(probe(tmp_path / "game.qgs"), env=HEADLESS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    drawn = json.loads(done.stdout)["whole"]
    assert (drawn["Tracks"], drawn["Current positions"]) == (161, 3)
    frame = json.loads(done.stdout)["frame"]
    assert (frame["Tracks"], frame["Positions in time"], frame["Events"]) == (90, 4, 1)


def test_a_frame_of_the_animation_is_the_scenarios_recording_period(tmp_path):
    play(load_scenario("empty", ["until=1m", "record_every=4s"]), tmp_path / "game.gpkg")
    with open_store(tmp_path / "game.gpkg") as store:
        root = ElementTree.fromstring(project_text(store.run(), tmp_path))
    assert root.find("ProjectTimeSettings").get("timeStep") == "4.0"


def test_qgis_repaints_as_a_game_is_recorded_to_postgis(postgis_url, tmp_path):
    recording = Recording(postgis_url, INFO, own_process=False)
    recording.write(described(0, 0, "ship"))
    project = tmp_path / "live.qgz"
    assert warclock("qgis", postgis_url, "--out", project).returncode == 0
    assert zipfile.is_zipfile(project)
    with Background(tmp_path, "qgis", probe(project, "live"), env=HEADLESS) as qgis:

        def play_on():
            recording.write(state(0, 0, -4))
            recording.flush()
            recording.caught_up()
            return qgis.process.poll() is not None

        eventually(play_on, "QGIS", timeout_s=300)
        assert json.loads(qgis.stdout)["repainted"], qgis.stderr
    recording.close()


OGR_EDIT = """
import sys
from osgeo import ogr, osr
store = ogr.Open(sys.argv[1], 1)
utm = osr.SpatialReference()
utm.ImportFromEPSG(32630)
layer = store.GetLayerByName("minefields") or store.CreateLayer("minefields", utm, ogr.wkbPolygon)
if layer.FindFieldIndex("name", 0) < 0:
    layer.CreateField(ogr.FieldDefn("name", ogr.OFTString))
feature = layer.GetFeature(1) if layer.GetFeatureCount() else ogr.Feature(layer.GetLayerDefn())
feature["name"] = sys.argv[2]
feature.SetGeometry(ogr.CreateGeometryFromWkt("POINT (500000 5500000)").Buffer(1000))
(layer.SetFeature if feature.GetFID() > 0 else layer.CreateFeature)(feature)
store = None
"""


def test_a_layer_drawn_in_another_projection_appears_and_follows_edits(location):
    record(location)
    with open_store(location) as store:
        run = store.run()
        assert list(run.layers()) == ["coast", "zones"]
        for name in ("first", "renamed"):
            source = location if location.endswith(".gpkg") else f"PG:{location}"
            subprocess.run([system_python("osgeo"), "-I", "-c", OGR_EDIT, source, name], check=True)
            choose_table(store.database, "minefields", Audience())
            (field,) = run.layers()["minefields"]
            assert field.name == field.properties["name"] == name
            assert shapely.get_coordinates(field.geometry.centroid)[0] == pytest.approx(
                (-3, 49.6525), abs=1e-3
            )
        assert run.layers()["coast"] == [COAST]
        store.database.query("DELETE FROM features WHERE layer = 'zones'")
        assert list(run.layers()) == ["coast", "minefields"]


@pytest.mark.long
def test_each_side_has_a_layer_of_its_latest_contacts(location, tmp_path):
    reports = [(60, "blue", "lost"), (1400, "blue", "sub"), (1500, "blue", "other"), (1700, "blue", "sub")]
    reports += [(1700, "red", "sub"), (3000, "blue", "sub")]
    contacts = [
        event(at, "contact", side=side, lon=-4.5, lat=49.6, data={"target": target})
        for at, side, target in reports
    ]
    record(location, *contacts, *skirmish())
    with open_store(location) as store:
        (path := tmp_path / "game.qgs").write_text(qgis.project(store.run(), tmp_path), encoding="utf-8")
    done = subprocess.run(probe(path), env=HEADLESS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert [(found[key]["Picture of blue"], found[key]["Picture of red"]) for key in ("whole", "frame")] == [
        (5, 1),
        (2, 1),
    ]


def test_a_sides_layer_follows_its_alliances_and_the_umpire(location):
    def plant(at, side):
        return {"at": at, "plant": {"side": side, "at": [-4, 49], "domain": "surface"}}

    injects = [
        plant("10s", "green"),
        {"at": "20s", "allied": ["blue", "green"]},
        plant("30s", "green"),
        {"at": "40s", "neutral": ["blue", "green"]},
        plant("50s", "green"),
        {"at": "60s", "reveal": {"entity": "post", "side": "blue"}},
        {"at": "70s", "hide": {"entity": "post", "side": "blue"}},
    ]
    keys = {
        "until": "2m",
        "coast": False,
        "sides": {"blue": {}, "green": {}},
        "forces": [{"id": "post", "type": "infantry-battalion", "side": "green", "at": [-4, 49]}],
        "injects": injects,
    }
    play(load_scenario("empty", [f"{key}={json.dumps(each)}" for key, each in keys.items()]), location)
    with open_store(location) as store:
        query = f"SELECT sim_time, lasts_s FROM ({qgis._picture(store.run(), 'blue')}) r ORDER BY 1"
        assert store.database.query(query) == [(30, 1800), (60, 10)]


def seen(at, target, lon, side="blue", domain="surface"):
    data = {"target": target, "lon": lon, "lat": 49.6, "domain": domain}
    return event(at, "contact", str(lon), side=side, lon=lon, lat=49.6, data=data)


def directors(made):
    return made._replace(source="director")


def dropped(at, target, side="blue"):
    return directors(event(at, "track_dropped", entity=target, data={"holder": side}))


def undone(at, target, made_s, side="blue"):
    data = {"holder": side, "target": target, "made_us": made_s * 1_000_000}
    return directors(event(at, "track_undone", data=data))


def related(at, sides):
    return directors(event(at, "sides", data={"sides": encode_sides(sides)}))


def test_an_undo_gives_a_sides_layer_the_report_that_stood_before(location):
    removal = [seen(100, "a", -4), dropped(110, "a"), undone(130, "a", 110)]
    revealing = [seen(200, "b", -4), directors(seen(210, "b", -3)), undone(230, "b", 210)]
    reported_since = [dropped(300, "c"), seen(310, "c", -4), undone(330, "c", 300)]
    record(location, *removal, *revealing, *reported_since, *skirmish())
    with open_store(location) as store:
        query = f"SELECT sim_time, lasts_s, geom FROM ({qgis._picture(store.run(), 'blue')}) r ORDER BY 1"
        rows = store.database.query(query)
    spans = [(100, 10), (130, 1770), (200, 10), (210, 20), (230, 1770), (310, 20), (330, 1780)]
    assert [row[:2] for row in rows] == spans
    assert rows[4][2] == rows[2][2] != rows[3][2]


def test_a_project_holds_for_the_alliances_and_undos_that_follow_it(location, tmp_path):
    sides = {"blue": Side(allies=("red",)), "red": Side(), "green": Side()}
    recording = Recording(location, INFO._replace(sides=sides), own_process=False)
    recording.write(seen(1000, "shared", -4, "red"))
    recording.flush()
    recording.caught_up()
    assert warclock("qgis", location, "--out", tmp_path / "game.qgs").returncode == 0
    for each in (
        seen(1100, "just before", -4, "green"),
        related(1100, {"blue": Side(), "red": Side(), "green": Side(allies=("blue",))}),
        *(seen(1200, f"secret {number}", -4, "red") for number in range(4)),
        seen(1200, "told", -4, "green"),
        dropped(1300, "shared", "red"),
        undone(1310, "shared", 1300, "red"),
        *skirmish(),
    ):
        recording.write(each)
    recording.close()
    done = subprocess.run(probe(tmp_path / "game.qgs"), env=HEADLESS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [json.loads(done.stdout)["frame"][f"Picture of {side}"] for side in sides] == [2, 5, 2]


def random_track_events(rng, game):
    at, acts = 0, []
    for number in range(600):
        at += rng.choice([0, 0, 10, 50, 200])
        (side, other), target, lon = rng.sample([*game.sides], 2), rng.choice("abc"), number / 100
        match rng.choice(["see", "see", "glimpse", "reveal", "drop", "undo", "undo", "relate", "sink"]):
            case "see":
                yield seen(at, target, lon, side, rng.choice(["air", "surface"]))
            case "glimpse":
                acts = [each for each in acts if each[0] != target]
                yield seen(at, target, lon, side, None)
            case "reveal" | "drop" as act if (target, at, side) not in acts or not game.allies_of(side):
                acts.append((target, at, side))
                yield dropped(at, target, side) if act == "drop" else directors(seen(at, target, lon, side))
            case "undo" if acts:
                yield undone(at, *acts.pop())
            case "relate":
                game.sides = game.sides_with(rng.choice(["allied", "neutral"]), side, other)
                yield related(at, game.sides)
            case "sink":
                acts = [each for each in acts if each[0] != target]
                yield event(at, "seen_destroyed", side=side, data={"target": target})


@pytest.mark.parametrize("seed", range(3))
def test_a_sides_layer_has_the_tracks_that_its_players_had(location, seed):
    sides = {"blue": Side(allies=("green",)), "red": Side(), "green": Side()}
    events = list(random_track_events(random.Random(seed), Game(sides=sides)))
    record(location, *events, info=INFO._replace(sides=sides))
    with open_store(location) as store:
        for side in sides:
            query = f"SELECT sim_time, lasts_s, text FROM ({qgis._picture(store.run(), side)}) r"
            rows, tracks = store.database.query(query), Tracks(sides)
            for time_us, together in groupby(events, lambda each: each.time_us):
                for each in together:
                    tracks.note(each)
                at = time_us / 1e6 + 1
                shown = [float(lon) for since, lasts_s, lon in rows if since <= at < since + lasts_s]
                assert sorted(shown) == sorted(each.report.lon for each in tracks.at(side, at)), (side, at)
