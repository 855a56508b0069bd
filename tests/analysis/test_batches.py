import json
import os
import signal
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from scipy import stats

from support.batches import dice_scenario, read_rows
from support.dask_cluster import DaskCluster
from support.games import WARCLOCK, Background, warclock
from support.machine import eventually
from warclock.analysis.batch import Batch
from warclock.analysis.batch_summary import BatchSummary
from warclock.analysis.design import parse_factors
from warclock.analysis.rerun import rerun
from warclock.analysis.workers import Workers
from warclock.common.errors import GameError, UserError
from warclock.scenarios import load_scenario


@pytest.fixture
def dice(tmp_path):
    return dice_scenario(tmp_path)


def plan(scenario, *vary, seeds=3, samples=None):
    return Batch.plan(load_scenario(scenario), parse_factors(vary), samples, range(1, seeds + 1))


def play(batch, out, cluster=None, limit_s=3600):
    with Workers(None if cluster else 1, cluster) as workers, batch.open(out) as folder:
        list(batch.play(folder, workers, limit_s=limit_s, keep_logs=True))
        return folder.rows()


def seeds_played(folder):
    return Counter(map(int, (folder / "signals" / "played").read_text().split()))


def test_rows_are_added_to_another_releases_only_if_its_games_still_come_out_the_same(dice, tmp_path):
    out = tmp_path / "out"
    play(plan(dice, seeds=1), out)
    written = json.loads((out / "plan.json").read_text())
    del written["release"]
    (out / "plan.json").write_text(json.dumps(written))
    assert len(play(plan(dice, seeds=2), out)) == 2
    entries = [json.loads(line) for line in (out / "journal.jsonl").read_text().splitlines()]
    entries[0]["row"]["total"] += 1
    (out / "journal.jsonl").write_text("".join(json.dumps(each) + "\n" for each in entries))
    assert len(play(plan(dice, seeds=2), out)) == 2
    with pytest.raises(UserError, match=r"another release.*in row 1, total was"):
        play(plan(dice, seeds=3), out)


def test_failed_runs_are_reported_with_their_seeds_and_retried_alone(dice, tmp_path):
    upsets = [tmp_path / "signals" / name for name in ("raise-1", "crash-3")]
    for upset in upsets:
        upset.touch()
    vary = ("--vary", "label==1+1,<script>", "--vary", "weight=0..1", "--samples", 2)
    result = warclock("batch", dice, "--seeds", 4, *vary, "--workers", 1, "--out", tmp_path / "out")
    assert result.returncode == 1
    assert "with seed 1, 3." in result.stderr
    rows = read_rows(tmp_path / "out" / "runs.csv")
    assert [row["status"] for row in rows[::4]] == ["failed", "ok", "failed", "ok"]
    assert [row["events.cocked"] for row in rows[::4]] == ["", "1", "", "0"]
    assert "loaded dice" in rows[0]["error"]
    assert "status 9" in rows[8]["error"]
    assert rows[4]["label"] == rows[4]["score.label"] == "'=1+1"
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<script" not in report
    assert all(
        words in report
        for words in ("Effect of label", "Effect of weight", "Change from =1+1", "loaded dice")
    )

    for upset in upsets:
        upset.unlink()
    rows = play(plan(dice, vary[1], vary[3], samples=2, seeds=5), tmp_path / "out")
    assert [row["status"] for row in rows] == ["ok"] * 20
    assert seeds_played(tmp_path) == dict.fromkeys(range(1, 6), 4)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
@pytest.mark.long
def test_rows_appear_as_runs_finish_and_an_interrupted_batch_resumes(dice, tmp_path, signal_name):
    out, gate = tmp_path / "out", tmp_path / "signals" / "wait-3"
    gate.touch()
    command = [*WARCLOCK, "batch", dice, "--seeds", 4, "--workers", 1, "--out", out]
    hears_interrupts = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with Background(tmp_path, "batch", command, **hears_interrupts) as running:
        eventually(lambda: (out / "runs.csv").exists() and len(read_rows(out / "runs.csv")) == 2, "two rows")
        with pytest.raises(UserError, match="Another command"):
            play(plan(dice), out)
        if signal_name == "SIGINT":
            running.process.send_signal(signal.SIGINT)
            assert running.wait() == 130
            assert "2 rows kept" in running.stderr
    gate.unlink()
    with (out / "journal.jsonl").open("a") as journal:
        journal.write('{"number": 3, "ro')
    (out / "runs.csv").write_text("A spreadsheet;saved over it")
    play(plan(dice, seeds=4), out)
    assert seeds_played(tmp_path) == dict.fromkeys(range(1, 5), 1)
    play(plan(dice, seeds=4), tmp_path / "whole")
    assert (out / "runs.csv").read_bytes() == (tmp_path / "whole" / "runs.csv").read_bytes()
    assert rerun(out, 3, str(tmp_path / "again.gpkg")).differences == []


@pytest.mark.long
def test_a_cluster_gives_the_same_rows_with_no_shared_files_though_a_worker_is_killed(
    dice, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, bonus in (("small.txt", "10"), ("large.txt", "20")):
        (tmp_path / name).write_text(bonus)
    batch = plan(dice, "bonus=small.txt,large.txt", seeds=6)
    here = play(batch, tmp_path / "here")
    assert here[1]["total"] - here[0]["total"] == pytest.approx(10)
    for name in ("small.txt", "large.txt", "dice.py", "dice.yaml"):
        (tmp_path / name).unlink()

    gates = [tmp_path / "signals" / f"wait-{seed}" for seed in (5, 6)]
    with DaskCluster(tmp_path) as cluster, ThreadPoolExecutor(1) as background:
        victim, _ = cluster.add_worker(), cluster.add_worker()
        for gate in gates:
            gate.touch()
        playing = background.submit(play, batch, tmp_path / "there", cluster.address)
        try:
            eventually(
                (tmp_path / "signals" / f"waiting-{victim.process.pid}").exists, "the victim to be mid-run"
            )
            victim.kill()
        finally:
            for gate in gates:
                gate.unlink()
        assert playing.result() == here
        assert (tmp_path / "there" / "runs.csv").read_bytes() == (tmp_path / "here" / "runs.csv").read_bytes()

        # A later command gets new processes, which have none of the last one's modules, and ends them.
        with Workers(cluster=cluster.address) as workers:
            (done,) = workers.run(lambda _: (os.getpid(), "warclock.scenarios" in sys.modules), [0])
        assert not done.value[1]
        assert not psutil.pid_exists(done.value[0])

        with monkeypatch.context() as patch, Workers(cluster=cluster.address) as workers:
            patch.setattr("warclock.analysis.cluster._VERSION", "0.1")
            with pytest.raises(GameError, match=r"a worker has Warclock .*, and this is 0\.1"):
                list(workers.run(abs, [0]))

        with Workers(cluster=cluster.address) as workers, pytest.raises(GameError, match="Lost the Dask"):
            for _ in workers.run(abs, range(1000)):
                cluster.scheduler.kill()


def test_a_run_that_hangs_fails_at_its_timeout(dice, tmp_path):
    (tmp_path / "signals" / "wait-1").touch()
    (row,) = play(plan(dice, seeds=1), tmp_path / "out", limit_s=0.5)
    assert row["error"] == "did not return within 0.5 s"


def test_the_timeout_leaves_out_a_process_s_start_and_a_federate_s_preparing(dice, tmp_path):
    with (tmp_path / "dice.py").open("a") as source:
        source.write(
            "    def prepare(self):\n        time.sleep(0.3)\n        raise ValueError('still preparing')\n"
        )
    (row,) = play(plan(dice, seeds=1), tmp_path / "out", limit_s=0.01)
    assert "still preparing" in row["error"]


def test_a_score_that_is_not_a_number_is_a_gap(dice, tmp_path):
    (tmp_path / "dice.py").write_text((tmp_path / "dice.py").read_text().replace("roll +", "float('nan') +"))
    batch = plan(dice, seeds=1)
    assert BatchSummary(batch, play(batch, tmp_path / "out")).changing() == []
    assert rerun(tmp_path / "out", 1, str(tmp_path / "again.gpkg")).differences == []


def test_a_row_plays_again_into_a_store_after_its_files_have_gone(dice, tmp_path):
    rows = play(plan(dice, "dice=1,5"), tmp_path / "out")
    (tmp_path / "dice.py").unlink()
    result = warclock("rerun", tmp_path / "out", 4, "--store", tmp_path / "again.gpkg")
    assert result.returncode == 0, result.stderr
    (die,) = json.loads(warclock("state", tmp_path / "again.gpkg", "--at", 1).stdout)["features"]
    assert die["geometry"]["coordinates"][0] + 5 == pytest.approx(rows[3]["total"], abs=1e-5)
    with pytest.raises(UserError, match="from 1 to 6"):
        rerun(tmp_path / "out", 7, str(tmp_path / "again.gpkg"))

    journal = tmp_path / "out" / "journal.jsonl"
    journal.write_text(journal.read_text().replace("seed=2", "seed=9"))
    assert rerun(tmp_path / "out", 4, str(tmp_path / "again.gpkg")).differences[0].startswith("total was")
    pack = tmp_path / "out" / "scenario.pack"
    for damaged in (pack.read_bytes().replace(b"\xa6source", b"\xa6sourcf"), b"\xc1"):
        pack.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            rerun(tmp_path / "out", 4, str(tmp_path / "again.gpkg"))


def test_the_modules_that_a_simulator_imports_travel_with_it(dice, tmp_path):
    (tmp_path / "house_rules.py").write_text("STAKE = 3\n")
    with (tmp_path / "dice.py").open("a") as source:
        source.write("import house_rules\n")
    batch = plan(dice, seeds=1)
    (tmp_path / "house_rules.py").unlink()
    assert [row["status"] for row in play(batch, tmp_path / "out")] == ["ok"]


def test_a_range_is_sampled_in_whole_numbers_only_if_its_setting_needs_them(dice):
    points = plan(dice, "dice=1..4", "weight=0..1", samples=4).points
    assert sorted(point[0] for point in points) == ["1", "2", "3", "4"]
    assert sorted(point[1] for point in points) == ["0.125", "0.375", "0.625", "0.875"]


def test_runs_that_share_a_seed_count_once_in_the_interval(dice):
    batch, luck = plan(dice, "dice=1,2,3", seeds=10), np.random.default_rng(0).normal(size=11)
    rows = [
        {"run": run, "seed": seed, "point": point, "status": "ok", "sim_time": 1, "total": luck[seed] + point}
        for run, seed, point in batch.runs()
    ]
    summary = BatchSummary(batch, rows)
    expected = stats.ttest_1samp(luck[1:] + 2, 0).confidence_interval()
    assert summary.summarise("total")[3:5] == pytest.approx(expected)
    means = [summary.summarise("total", chosen).mean for chosen in summary.levels(0).values()]
    assert np.diff(means) == pytest.approx([1, 1])


def test_a_change_between_values_is_paired_by_seed_and_yes_or_no_gets_wilson_s_interval(dice):
    batch, rng = plan(dice, "dice=1,2", seeds=10), np.random.default_rng(0)
    totals = rng.normal(size=(10, 1)) * 50 + rng.normal(size=(10, 2)) + [0, 3]
    rows = [
        {"run": run, "seed": seed, "point": point, "status": "ok", "sim_time": 1, "won": True}
        | {"total": totals[seed - 1, point - 1]}
        for run, seed, point in batch.runs()
    ]
    summary = BatchSummary(batch, rows[1:])  # The first seed has lost its pair.
    change = summary.change("total", *summary.levels(0).values())
    paired = stats.ttest_rel(totals[1:, 1], totals[1:, 0]).confidence_interval()
    assert (change.n, change.ci_low, change.ci_high) == pytest.approx((9, *paired))
    wilson = stats.binomtest(10, 10).proportion_ci(method="wilson")
    assert summary.summarise("won")[3:5] == summary.share(19)[1:] == pytest.approx(wilson)


def test_mistakes_are_refused_before_any_run_and_nothing_is_overwritten(dice, tmp_path):
    for vary, cause in (
        ("dcie=1,2", "--vary dcie.*Did you mean 'dice'"),
        ("dice=1,many", "many"),
        ("bonus=no.txt", "not exist"),
    ):
        with pytest.raises(UserError, match=cause):
            plan(dice, vary)
    with pytest.raises(UserError, match="limit is 1,000,000"):
        plan(dice, seeds=10**9)
    with pytest.raises(UserError, match="no end"):
        plan("empty")
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(UserError, match="would be overwritten"):
        play(plan(dice), tmp_path)
    with plan(dice).open(tmp_path / "out"):
        pass
    with pytest.raises(UserError, match="different design"):
        play(plan(dice, "dice=1,2"), tmp_path / "out")
    with (tmp_path / "dice.py").open("a") as source:
        source.write("# changed\n")
    with pytest.raises(UserError, match="different scenario"):
        play(plan(dice), tmp_path / "out")
    assert not (tmp_path / "signals" / "played").exists()


@pytest.mark.long
def test_a_batch_of_battles_reports_their_timelines_and_maps(tmp_path):
    result = warclock(
        "batch", "armour-study", "--seeds", 2, "--until", "1h", "--workers", 1, "--out", tmp_path
    )
    assert result.returncode == 0, result.stderr
    losses = [float(row["red_losses"]) for row in read_rows(tmp_path / "runs.csv")]
    summary = {row["measure"]: row for row in read_rows(tmp_path / "summary.csv")}
    assert float(summary["red_losses"]["mean"]) == np.mean(losses) > 0
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Every run has until=1h." in report
    assert all(f"{title}: the mean of 2 runs" in report for title in ("Strength", "Map of deaths"))


def test_a_count_that_a_run_lacks_is_zero_and_a_score_is_a_gap(dice, tmp_path):
    batch = plan(dice, "dice=1..3")
    summary = BatchSummary(batch, play(batch, tmp_path / "out"))
    assert batch.points == [("1",), ("2",), ("3",)]
    assert [summary.summarise(name)[:2] for name in ("rethrows", "tilt")] == [(9, 1), (3, 30)]
    assert [row["rethrows"] for row in read_rows(tmp_path / "out" / "runs.csv")][::3] == ["0", "3", "0"]


def test_a_folder_with_repeated_points_goes_on_and_counts_each_once(dice, tmp_path):
    older = plan(dice, "dice=1..2", seeds=1)
    older.points = [("1",), ("1",), ("1",), ("2",)]
    play(older, tmp_path / "out")
    batch = plan(dice, "dice=1..2", seeds=1)
    summary = BatchSummary(batch, play(batch, tmp_path / "out"))
    assert seeds_played(tmp_path) == {1: 4}
    assert [row["dice"] for row in summary.rows] == ["1", "2"]
    assert {row[0] for row in summary.table()[1]} == {"all", 1, 4}


def test_a_run_whose_brain_never_returns_fails_and_names_it(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "from warclock.simulators.distillation import FamilyBrain\n"
        "class B(FamilyBrain):\n def think(self, view):\n  while True: pass\n"
    )
    stuck = ("--set", f"families.blue.brain={tmp_path}/stuck.py:B", "--set", "think_limit=1s")
    short = ("--set", "families.red.brain=instinctual", "--until", 1)
    result = warclock("batch", "marines", *stuck, *short, "--seeds", 1, "--out", tmp_path / "out")
    (row,) = read_rows(tmp_path / "out" / "runs.csv")
    assert (result.returncode, row["status"]) == (1, "failed")
    assert row["error"] == "The brain of blue is idled: it did not return within 1 s (stuck.py, line 4)"
    assert row["error"] in result.stderr
