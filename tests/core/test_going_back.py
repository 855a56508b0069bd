"""Branching at any time, and verifying, in virtual time."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from support.batches import read_rows
from support.crashes import CrashingGame
from support.federates import write_scenario
from support.games import warclock
from support.machine import free_port
from warclock.clock.controllers import Fixed
from warclock.common.errors import UserError
from warclock.director import opening
from warclock.director.resuming import find_origin
from warclock.director.verifying import verify
from warclock.scenarios import load_scenario, play
from warclock.spatial_store.deleting import delete_run
from warclock.spatial_store.reading import open_store

NAMES = ["ant", "bee", "cat"]


@pytest.fixture(autouse=True)
def no_search_for_controllers(monkeypatch):
    monkeypatch.setattr(opening, "make_controller", lambda _: Fixed())


def gamblers(folder, lockstep, steps=(1, 3, 7), **keys):
    kinds = ["Gambler", "Amnesiac", "Gambler"]
    federates = [
        (*each[:2], {"names": NAMES, "step": each[2]}) for each in zip(NAMES, kinds, steps, strict=True)
    ]
    keys = {"until": 45, "record_every": 5, "seed": 3, "rate": "max", "checkpoint_every": 15} | keys
    return load_scenario(write_scenario(folder, federates, lockstep=lockstep, **keys))


@pytest.fixture
def host(tmp_path, monkeypatch):
    def host(scenario, seed=0, origin=None, orders_given=0, **odds):
        store = tmp_path / "game.gpkg"
        return CrashingGame(scenario, tmp_path, store, seed, odds, monkeypatch, origin, orders_given)

    return host


def events(store, run_id, until_s=None):
    with open_store(store) as opened:
        return sorted(opened.run(run_id).events(end=until_s), key=lambda each: each[:3])


@pytest.mark.parametrize("at_s", [0, 7, 15, 32.000001])
@pytest.mark.long
def test_in_lockstep_a_branch_given_the_same_orders_is_the_same_game(tmp_path, host, at_s):
    store, scenario = tmp_path / "game.gpkg", gamblers(tmp_path, lockstep=True)
    host(scenario).play()
    origin = find_origin(str(store), 1, at_s, (), scenario)[1]
    branch = host(
        scenario, 1, origin, orders_given=sum(each < at_s for each in (7, 19, 33)), hub=0.02, federate=0.03
    )
    assert branch.hub.status(branch.now)["sim_time"] == at_s
    assert events(store, branch.play()) == events(store, 1)
    with open_store(store) as opened:
        assert (opened.run(2).parent_id, opened.run(2).branched_at) == (1, at_s)
        assert [list(each.tuples()) for each in opened.runs()] == 2 * [list(opened.run(1).tuples())]
        assert verify(opened.run(2), {}, lambda _: None).difference is None


@pytest.mark.parametrize("at_s", [7, 33])
def test_free_running_a_branch_has_the_same_past(tmp_path, host, at_s):
    store, scenario = tmp_path / "game.gpkg", gamblers(tmp_path, lockstep=False)
    host(scenario).play()
    origin = find_origin(str(store), 1, at_s, (), scenario)[1]
    branch = host(scenario, 1, origin, orders_given=3)
    branch.play()
    before = [
        each for each in events(store, 1, at_s) if (each.source, each.time_us) != ("director", at_s * 10**6)
    ]
    assert events(store, 2, at_s) == before
    assert events(store, 2) != events(store, 1)
    assert branch.hub.status(branch.now)["differs"] == []


def test_a_run_that_was_cut_off_on_its_way_back_is_not_resumed_from_halfway(tmp_path, host):
    store, scenario = tmp_path / "game.gpkg", gamblers(tmp_path, lockstep=False)
    host(scenario).play()
    host(scenario, 1, find_origin(str(store), 1, 28, (), scenario)[1], orders_given=3).play()
    open_store(store).close()  # which stores the rest of its journal
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE runs SET outcome = 'interrupted', sim_time = 20 WHERE id = 2")
    with pytest.raises(UserError, match="--run 1 --at 00:00:28 --paused"):
        find_origin(str(store), None, None, ["until=60"])


def test_a_changed_setting_holds_only_from_the_branch_on(tmp_path, host):
    store, scenario = tmp_path / "game.gpkg", gamblers(tmp_path, lockstep=True)
    host(scenario).play()
    changed, origin, lines = find_origin(str(store), 1, "22s", ["ant.leave_at=18"])
    assert "ant takes its new settings" in lines[-1]
    host(changed, 1, origin, orders_given=2).play()
    assert events(store, 2, 22) == events(store, 1, 22)
    assert [each.time_us for each in events(store, 2) if each.kind == "left"] == [23_000_000]
    with open_store(store) as opened:
        verdict = verify(opened.run(2), {}, lambda _: None)
        assert (verdict.difference, verdict.steps) == (None, opened.run(2).event_counts()["saw"])
    assert find_origin(str(store), 2, "20s", [])[0].hub_options.listed["ant"].settings.get("leave_at") is None


def test_a_run_that_is_deleted_leaves_its_branches_whole(tmp_path, host):
    store, scenario = tmp_path / "game.gpkg", gamblers(tmp_path, lockstep=True)
    host(scenario).play()
    expected = events(store, 1)
    for at_s, orders_given in ((40, 3), (17, 1)):
        host(scenario, 1, find_origin(str(store), 1, at_s, (), scenario)[1], orders_given).play()
    size = store.stat().st_size
    with open_store(store) as opened:
        delete_run(opened.database, 1)
        assert [(each.id, each.parent_id, each.branched_at) for each in opened.runs()] == [
            (2, None, None),
            (3, 2, 17),
        ]
    assert store.stat().st_size < size
    for run_id in (2, 3):
        origin = find_origin(str(store), run_id, 16, (), scenario)[1]
        assert origin.base.time_us == 15_000_000
        branch = host(scenario, 2, origin, 1)
        with open_store(store) as opened, pytest.raises(UserError, match="still being played"):
            delete_run(opened.database, branch.run_id)
        assert events(store, branch.play()) == expected


COUNTER = """
from warclock.federate import Federate
from sums import double

class Counter(Federate):
    def step(self, step):
        step.log("count", str(double(step.time) if step.time > {} else 0))
"""


def test_verify_names_the_first_step_that_differs_and_a_moved_store_has_its_files(tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "sums.py").write_text("def double(number):\n    return 2 * number\n")
    (home / "counter.py").write_text(COUNTER.format(5))
    (home / "game.yaml").write_text("until: 20\nfederates: [{name: counter, simulator: counter.py}]")
    play(load_scenario(home / "game.yaml"), store := tmp_path / "game.gpkg")
    (home / "counter.py").write_text(COUNTER.format(12))
    with open_store(store) as opened:
        assert verify(opened.run(), {}, lambda _: None).difference == ("counter", 6, None)
        shutil.rmtree(home)
        assert verify(opened.run(), {}, lambda _: None)[2:] == (21, [], None)
    copy = find_origin(str(store), 1, None, ["until=30"])[0].paths["counter.py"]
    assert (copy.parent / "sums.py").exists() and not copy.is_relative_to(tmp_path)


ADDER = """
from warclock.federate import Federate, InputPath, Settings

class Adder(Federate):
    class Settings(Settings):
        folder: InputPath

    def prepare(self):
        self.amount, self.total = int((self.settings.folder / "amount.txt").read_text()), 0

    def step(self, step):
        self.total += self.amount
        step.score(total=self.total)
        step.log("total", str(self.total))

    def save(self):
        return {"total": self.total}

    def restore(self, state):
        self.total = state["total"]
"""


@pytest.mark.long
def test_an_edited_file_holds_only_from_the_branch_on(tmp_path):
    store, amount = tmp_path / "game.gpkg", tmp_path / "data" / "amount.txt"
    amount.parent.mkdir()
    (tmp_path / "adder.py").write_text(ADDER)
    amount.write_text("1")
    (tmp_path / "game.yaml").write_text(
        "{until: 20, lockstep: true, federates: [{name: sum, simulator: adder.py, settings: {folder: data}}]}"
    )
    play(load_scenario(tmp_path / "game.yaml"), store)

    def total_of_branch(run_id, at):
        hosting = "--headless", "--rate", "max", "--bind", f"tcp://127.0.0.1:{free_port()}"
        done = warclock("branch", store, "--run", run_id, "--at", at, *hosting)
        assert done.returncode == 0 and "otherwise" not in done.stderr, done.stderr
        with open_store(store) as opened:
            branch = opened.run().id
            assert verify(opened.run(branch), {}, lambda _: None).difference is None
        return max(int(each.text) for each in events(store, branch) if each.kind == "total")

    amount.write_text("100")
    assert total_of_branch(1, "15s") == 15 + 5 * 100
    amount.write_text("10000")
    with open_store(store) as opened:
        delete_run(opened.database, 1)
    assert total_of_branch(2, "18s") == 15 + 3 * 100 + 2 * 10_000
    assert total_of_branch(2, "12s") == 12 + 8 * 10_000
    futures = ["batch", store, "--run", "2", "--at", "17s", "--seeds", "1", "--out", tmp_path / "futures"]
    assert "otherwise" not in (done := warclock(*futures)).stdout + done.stderr
    assert float(read_rows(tmp_path / "futures" / "runs.csv")[0]["total"]) == 15 + 2 * 100 + 3 * 10_000


def test_the_outputs_of_a_federate_that_cannot_be_replayed_stand_in_for_it(tmp_path):
    federates = [("ant", "Gambler", {"names": NAMES}), ("bee", "Outsider", {"names": NAMES})]
    play(load_scenario(write_scenario(tmp_path, federates, until=20)), store := tmp_path / "game.gpkg")
    with open_store(store) as opened:
        assert verify(opened.run(), {}, lambda _: None)[2:] == (21, ["bee"], None)


LOOPER = """
from warclock.federate import Federate

class Looper(Federate):
    def step(self, step):
        step.log("names", " ".join({f"name-{number}" for number in range(30)}))
"""


def test_a_simulator_that_loops_over_a_set_repeats_in_another_process(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    (tmp_path / "looper.py").write_text(LOOPER)
    (tmp_path / "game.yaml").write_text("until: 3\nrate: max\nfederates: [{name: a, simulator: looper.py}]")
    played = warclock(
        "run", "game.yaml", "--headless", "--bind", f"tcp://127.0.0.1:{free_port()}", cwd=tmp_path
    )
    assert "Run 1 is the same" in warclock("verify", tmp_path / "game.gpkg").stdout, played.stderr
