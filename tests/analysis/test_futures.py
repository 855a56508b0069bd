"""Playing on from a moment of a recorded game."""

import csv
import gc
import json
import sys

import pytest
from typer.testing import CliRunner

from support.batches import read_rows
from support.dask_cluster import DaskCluster
from support.games import LiveGame, warclock
from support.machine import ROOT
from support.skirmishes import CLOSE, record_skirmish
from warclock.analysis import Agent, Move, futures, play_agents
from warclock.analysis.design import parse_factors
from warclock.analysis.futures import play_future
from warclock.analysis.order_files import read_order_files
from warclock.analysis.tally import Tally
from warclock.common.errors import GameError, UserError
from warclock.console.inquest import Inquest
from warclock.console.recorded import RecordedSource
from warclock.director.commands.batch import app
from warclock.director.resuming import find_origin
from warclock.director.what_if import find_start
from warclock.model.events import Event
from warclock.scenarios import load_scenario, play
from warclock.spatial_store.reading import open_store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("futures") / "game.gpkg"
    record_skirmish(path)
    return str(path)


def events_of(scenario, start, seed):
    records = []
    play_future(scenario, start, seed, on_record=records.append)
    return [each for each in records if isinstance(each, Event) and each.source != "hub"]


def test_with_the_games_own_chance_a_future_is_the_recorded_game(store, monkeypatch):
    monkeypatch.setattr(futures._Future, "_reseed", lambda *_: None)
    monkeypatch.setattr(futures._Future, "begin", lambda _: None)
    played = events_of(*find_start(store, None, "21m", []), seed=1)
    with open_store(store) as opened:
        recorded = [each for each in opened.run().events(start=21 * 60 + 1) if each.source != "hub"]
    assert any(each.kind == "destroyed" for each in recorded)
    assert [(each.time_us, each.text) for each in played] == [(each.time_us, each.text) for each in recorded]


def test_each_seed_has_its_own_chance_and_repeats(store):
    scenario, start = find_start(store, None, "21m", [])
    assert events_of(scenario, start, 1) == events_of(scenario, start, 1) != events_of(scenario, start, 2)
    assert find_start(store, None, "21m", [])[1].digest() == start.digest()


def test_a_future_has_the_weather_that_it_is_given(store, tmp_path):
    def contacts(*overrides):
        scenario, start = find_start(store, None, "1m", ["until=30m"], varied=["weather"])
        start.write(tmp_path)
        events = events_of(
            scenario.with_overrides(overrides), futures.Start.read(tmp_path, start.digest()), 1
        )
        return sum(each.kind == "contact" for each in events)

    assert contacts("weather=[{visibility: 1 m, sea_state: 9}]") < contacts("weather=[]")


_SINKING = """
from warclock.federate import Federate

class Sinking(Federate):
    def step(self, step):
        for id, lost_s in {"early": 50, "quiet": 150, "loud": 200, "spent": 150}.items():
            kind = "missile" if id == "spent" else "ship"
            step.publish(id, side="blue", kind=kind, domain="surface", lon=0, lat=0, health=float(step.time < lost_s))
        if step.time == 200:
            step.log("destroyed", "Sunk", side="blue", entity="loud")
"""


def test_a_future_has_the_losses_that_its_report_has(tmp_path):
    (tmp_path / "sinking.py").write_text(_SINKING)
    (tmp_path / "game.yaml").write_text(
        "until: 5m\ncoast: false\nfederates: [{name: ships, simulator: 'sinking.py:Sinking'}]"
    )
    play(load_scenario(tmp_path / "game.yaml"), store := str(tmp_path / "game.gpkg"))
    tally = Tally()
    play_future(*find_start(store, None, "100s", []), 1, on_record=tally.note)
    with open_store(store) as opened:
        reported = Inquest(opened.run(), RecordedSource(opened.run())).losses
    assert [(each.time_s, each.entity) for each in reported] == [(50, "early"), (150, "quiet"), (200, "loud")]
    assert tally.losses() == [(150, "blue", "quiet", 0, 0), (200, "blue", "loud", 0, 0)]


def test_a_change_to_the_forces_of_a_game_under_way_is_refused_and_not_ignored(store):
    for attempt in (
        lambda: find_start(store, None, "5m", ["Forces.0.count=5"]),
        lambda: find_start(store, None, "5m", [], varied=["forces.0.count"]),
        lambda: find_origin(store, None, "5m", ["forces.0.count=5"]),
    ):
        with pytest.raises(UserError, match="keeps the forces that it has"):
            attempt()
    assert len(find_origin(store, None, "0s", ["forces.0.count=5"])[0].game.forces) == 9


def test_files_of_orders_are_compared_and_a_future_can_be_watched(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "back.yaml").write_text(
        "- {entity: blue 1, action: go_to, points: [[-100.2, 47]]}\n- {entity: nobody, action: hold}"
    )
    options = ["--at", "12m", "--seeds", "2", "--workers", "1", "--out", "out", "--vary", "none,back.yaml"]
    done = CliRunner().invoke(app, ["batch", store, *options], catch_exceptions=False)
    with open("out/runs.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert all(row[f"losses.{side}"] == row[f"{side}_units_lost"] for row in rows for side in ("blue", "red"))
    lost = [(row["orders"], int(row["blue_units_lost"]) > 0) for row in rows]
    assert lost == [("none", True), ("back.yaml", False)] * 2
    means = [line.split()[1:3] for line in done.output.splitlines() if "blue_units_lost" in line]
    assert means == [["none", "1"], ["back.yaml", "0"]]
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Seed by seed" in report and "A dot for each loss" in report
    assert "nobody" in report and "nobody" in done.output
    assert "warclock replay" in CliRunner().invoke(app, ["rerun", "out", "3"], catch_exceptions=False).output
    with open_store(store) as first, open_store("out/reruns.gpkg") as again:
        assert [futures.begins_at_s(opened.run()) for opened in (first, again)] == [0, 720]
        places = [
            [(each.id, round(each.lon, 6)) for each in opened.run().state_at(720)]
            for opened in (first, again)
        ]
        tracks = [RecordedSource(opened.run()).tracks("blue", 720) for opened in (first, again)]
        inquest = Inquest(again.run())
        causes = [each.text for each in inquest.explain(inquest.losses[0]) if each.time <= 720]
    assert sorted(places[0]) == sorted(places[1])
    assert tracks[0] == tracks[1] != []
    assert any(each.startswith("scenario orders Blue 1: go to") for each in causes)


def test_a_what_if_moves_a_sheets_inject_and_one_that_the_umpire_added_or_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.csv").write_text("Serial,Time,Message\n1.1,2h,Fog\n1.2,2h,Rain\n")
    (path := tmp_path / "game.yaml").write_text("coast: false\nuntil: 1h\nrate: max\ninjects: list.csv")
    with LiveGame(tmp_path, path, "--paused") as game:
        game.director.add_injects(
            {"id": "1.2", "at": "2h", "text": "Hail"}, {"id": "late", "at": "2h", "text": "Sun"}
        )
        game.director.resume()
        assert game.wait() == 0, game.stderr
    options = ["--at", "10m", "--seeds", "1", "--workers", "1", "--out", "out", "--set", "injects.1.1.at=20m"]
    options += ["--vary", "injects.late.at=30m,3h"]
    CliRunner().invoke(app, ["batch", "game.gpkg", *options], catch_exceptions=False)
    with open("out/runs.csv", encoding="utf-8-sig") as file:
        assert [row["events.inject"] for row in csv.DictReader(file)] == ["2", "1"]
    records = []
    play_future(*find_start("game.gpkg", None, "10m", ["injects.1.2.at=40m"]), 1, on_record=records.append)
    fired = [
        (each.time_us, each.text) for each in records if isinstance(each, Event) and each.kind == "inject"
    ]
    assert fired == [(2_400_000_000, "Inject 1.2: tell all sides: Hail")]
    branch = find_origin("game.gpkg", None, "10m", ["injects.1.2.at=40m"])[0]
    assert [(each.at, each.text) for each in branch.hub_options.injects] == [("2h", "Fog"), ("40m", "Hail")]


def test_a_futures_record_has_each_earlier_report_and_loss_once(tmp_path):
    record_skirmish(store := str(tmp_path / "game.gpkg"), "checkpoint_every=1h")
    scenario, start = find_start(store, None, "170m", [])
    play_future(scenario, start, 1, str(tmp_path / "future.gpkg"))
    with open_store(store) as first, open_store(tmp_path / "future.gpkg") as again:
        runs = first.run(), again.run()
        reports = [[each[:5] for each in run.events(["contact", "order"], end=170 * 60)] for run in runs]
        losses = [Inquest(run).losses[0] for run in runs]
    assert reports[0] == reports[1]
    assert losses[0][:4] == losses[1][:4] and losses[0].shooter == losses[1].shooter != ""
    assert losses[0].time_s < 170 * 60


def test_an_order_that_is_tried_replaces_a_players_and_the_script_does_not(tmp_path):
    class Player(Agent):
        def act(self, view):
            return [Move("west-1", "go_to", [(-100.3, 47)])] if view.time == 0 else []

    script = "orders=[{at: 25m, entity: west-1, action: go_to, points: [[-99.6, 47]]}]"
    game = load_scenario("skirmish", [*CLOSE, "until=30m", script])
    play_agents(game, {"blue": Player()}, store=tmp_path / "game.gpkg")
    scenario, start = find_start(str(tmp_path / "game.gpkg"), None, "12m", [])
    (tmp_path / "a.yaml").write_text("- {entity: west-1, action: go_to, points: [[-100, 47.2]]}")
    tried = read_order_files(scenario, parse_factors([f"orders={tmp_path / 'a.yaml'}"]), start.time_us)
    play_future(scenario.with_overrides(list(tried.values())), start, 1, str(tmp_path / "future.gpkg"))
    with open_store(tmp_path / "future.gpkg") as opened:
        states = [(each["author"], each["state"]) for each in opened.run().orders()]
    assert states == [("blue", "superseded"), ("what-if", "accepted"), ("scenario", "superseded")]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("- {at: 5m, entity: west-1, action: hold}", "before the futures begin"),
        ("go north", "must be a list of orders"),
        ("- {entity: west-1, acton: hold}", "a.yaml.*acton"),
        ("- entity: west-1\n  action:", "a.yaml.*action: expected text, not nothing"),
        ("- {entity: west-1, action: [stop]}", "a.yaml.*action: expected text"),
    ],
)
def test_a_faulty_file_of_orders_is_refused(store, tmp_path, text, complaint):
    scenario, start = find_start(store, None, "12m", [])
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(UserError, match=f"(?s){complaint}"):
        read_order_files(scenario, parse_factors([f"orders={tmp_path / 'a.yaml'}"]), start.time_us)


def test_a_model_with_no_save_goes_on_and_a_gateway_is_left_out(tmp_path):
    (tmp_path / "gateway.py").write_text(
        "from warclock.federate import Federate\n"
        "class Gateway(Federate):\n"
        "    replayable = False\n"
        "    def step(self, step): step.count(sent=1)\n"
    )
    wolves = f"{{name: wolves, simulator: '{ROOT / 'examples/mesa_wolves.py'}:Moor'}}"
    (tmp_path / "game.yaml").write_text(
        "until: 10m\narea: [0, 0, 0.1, 0.1]\ncoast: false\n"
        f"federates: [{wolves}, {{name: gateway, simulator: 'gateway.py:Gateway'}}]"
    )
    play(load_scenario(tmp_path / "game.yaml"), store := str(tmp_path / "game.gpkg"))
    scenario, start = find_start(store, None, "150s", [])
    assert start.remarks == ("gateway cannot be played again, so the futures go on without it.",)
    first, again, other = (play_future(scenario, start, seed).scores for seed in (1, 1, 2))
    assert first == again != other
    assert first["sent"] == 150


_DICE = """
import random
import numpy as np
from warclock.federate import Federate

def throws(die):
    while True:
        yield die.random()

class Dice(Federate):
    def prepare(self):
        random.seed(7)
        np.random.seed(7)
        self.own, self.hidden = np.random.default_rng(7), throws(random.Random(7))

    def step(self, step):
        step.score(own=self.own.random(), hidden=next(self.hidden), python=random.random(), numpy=np.random.rand())
        step.score(made=random.Random(self.game.seed + step.time).random(), given=step.rng.random())
"""
_CHILD = """
import json, random, sys
random.seed(7)
for request in map(json.loads, sys.stdin):
    if request["type"] == "reseed":
        random.seed(request["seed"])
    if request["type"] == "step":
        print(json.dumps({"type": "score", "child": random.random()}))
    print('{"type":"done"}', flush=True)
"""


def test_a_simulators_own_generators_get_fresh_chance_wherever_it_keeps_them(tmp_path):
    (tmp_path / "dice.py").write_text(_DICE)
    (tmp_path / "child.py").write_text(_CHILD)
    child = {"name": "child", "simulator": "process", "settings": {"command": [sys.executable, "child.py"]}}
    child["settings"]["folder"] = "."
    game = {"until": 10, "federates": [{"name": "dice", "simulator": "dice.py:Dice"}, child]}
    (tmp_path / "game.yaml").write_text(json.dumps(game))
    play(load_scenario(tmp_path / "game.yaml"), store := str(tmp_path / "game.gpkg"))
    scenario, start = find_start(store, None, "5s", [])
    gc.freeze()  # as a worker does
    first, other, again = (play_future(scenario, start, seed).scores for seed in (1, 2, 1))
    assert first == again
    assert {key for key in first if first[key] != other[key]} == first.keys() and len(first) == 7
    assert "child is a program of its own" in start.remarks[0]


def test_a_future_names_a_model_with_no_save_that_cannot_repeat_its_steps(tmp_path):
    (tmp_path / "dice.py").write_text(_DICE.replace("random.seed(7)", "random.seed()"))
    (tmp_path / "game.yaml").write_text("until: 10\nfederates: [{name: dice, simulator: 'dice.py:Dice'}]")
    play(load_scenario(tmp_path / "game.yaml"), store := str(tmp_path / "game.gpkg"))
    with pytest.raises(GameError, match="dice has no save method"):
        play_future(*find_start(store, None, "5s", []), seed=1)


@pytest.mark.long
def test_a_listed_site_has_futures_if_its_simulator_is_installed_here(tmp_path):
    (tmp_path / "game.yaml").write_text(
        "until: 5m\nrate: max\ncoast: false\narea: [0, 0, 1, 1]\nfederates: [{name: site, launch: false}]"
    )
    with LiveGame(tmp_path, "game.yaml") as game:
        game.join("naval", "site", "--set", "merchants.count=2")
        assert game.wait() == 0, game.stderr
    result = warclock(
        "batch", game.store, "--at", "2m", "--seeds", 2, "--workers", 1, "--out", tmp_path / "out"
    )
    assert result.returncode == 0, result.stderr
    assert [each["status"] for each in read_rows(tmp_path / "out" / "runs.csv")] == ["ok", "ok"]


@pytest.mark.long
def test_futures_on_a_cluster_are_the_same_as_here(store, tmp_path):
    command = ("batch", store, "--at", "2h", "--until", "5h", "--seeds", 2, "--out")
    with DaskCluster(tmp_path) as cluster:
        cluster.add_worker()
        there = warclock(*command, tmp_path / "there", "--cluster", cluster.address)
    here = warclock(*command, tmp_path / "here", "--workers", 1)
    assert there.returncode == here.returncode == 0, there.stderr + here.stderr
    rows = read_rows(tmp_path / "there" / "runs.csv")
    assert len(rows) == 2 and rows == read_rows(tmp_path / "here" / "runs.csv")
