"""Scores, events, the report and a batch's summary give the same figures, whoever is restarted and when."""

import random
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from warclock.analysis.after_action_facts import Facts
from warclock.analysis.batch import Batch
from warclock.analysis.batch_summary import BatchSummary
from warclock.analysis.design import parse_factors
from warclock.analysis.workers import Workers
from warclock.common.times import to_us
from warclock.federate.finding import create
from warclock.federate.local_game import LocalGame
from warclock.model.game import Game
from warclock.model.scores import total_losses
from warclock.scenarios import load_scenario, play
from warclock.scenarios.playing import run_info
from warclock.spatial_store.reading import open_store
from warclock.spatial_store.recording import Recording


def play_with_restarts(path, name, seed, until_s, restarts):
    scenario = load_scenario(name, [f"seed={seed}", f"until={until_s}s"])
    game, chance = replace(scenario.game, lockstep=True), random.Random(seed)
    rules = replace(scenario.hub_options, checkpoint_every_us=None)
    federates = [create(simulator, key) for key, simulator in scenario.simulators.items()]
    victims = list(scenario.simulators) * restarts
    chance.shuffle(victims)
    with (
        closing(Recording(path, run_info(scenario, game), own_process=False)) as recording,
        LocalGame(federates, game, rules, recording.write, checked=True) as local,
    ):
        for seconds, victim in zip(
            sorted(chance.sample(range(1, until_s), len(victims))), victims, strict=True
        ):
            local.run_until(to_us(seconds))
            local.restart(create(scenario.simulators[victim], victim))
        local.run_until(to_us(until_s))


def figures_from_events(facts):
    """Return each count as the record has it, under the name of its score."""
    owners = {life.description.id: life.description for life in facts.lives}
    figures = Counter()
    for event in facts.run.events(["fire", "destroyed", "arrived"]):
        unit, side = owners[event.entity], event.side
        if event.kind == "arrived":
            figures[f"{side}_merchants_arrived"] += 1
        elif event.kind == "destroyed":
            arm = {"land": "", "air": "aircraft_", "artillery": "artillery_"}.get(unit.owner, f"{unit.kind}_")
            figures[f"{side}_{arm}losses"] += 1
        elif unit.owner == "artillery":
            figures["rockets_fired"] += 1
        elif unit.owner == "air":
            figures[f"{side}_air_missiles_fired"] += 1
        elif unit.owner != "land":
            weapon = event.data["weapon"]
            figures[f"{side}_{weapon}{'es' if weapon == 'torpedo' else 's'}_fired"] += 1
    return figures


def counts_among(scores):
    endings = ("_losses", "_arrived", "rockets_fired", "missiles_fired", "torpedoes_fired", "shells_fired")
    return Counter({name: score for name, score in scores.items() if name.endswith(endings)})


@pytest.mark.parametrize(
    ("name", "seed", "until_s"), [("joint", 1, 2400), ("joint", 2, 900), ("subhunt", 3, 10_800)]
)
@pytest.mark.long
def test_scores_events_and_the_report_agree_over_restarts(tmp_path, name, seed, until_s):
    play_with_restarts(path := tmp_path / "game.gpkg", name, seed, until_s, restarts=2)
    with open_store(path) as store:
        facts = Facts(store.run())
        counted = counts_among(facts.run.scores)
        assert counted == figures_from_events(facts)
        for side in facts.sides:
            lost = [
                score for key, score in counted.items() if key.startswith(side) and key.endswith("_losses")
            ]
            assert len(facts.loss_times_s(side)) == sum(lost)
        totals = total_losses(facts.run.scores, Game(sides=facts.run.sides))
        assert Counter(totals) == Counter(loss.side for loss in facts.losses)
        assert facts.losses
        assert all(facts.inquest.cause_of(loss) for loss in facts.losses)
        assert len(facts.losses) == facts.counts["destroyed"]
        assert sum(use.fired for use in facts.weapons.values()) == facts.counts["fire"]
        assert all(use.hits + use.bursts + use.misses <= use.fired for use in facts.weapons.values())
        munitions = [each.data["munition"] for each in facts.run.events(["fire"]) if each.data["munition"]]
        assert len(set(munitions)) == len(munitions)
        if until_s == 2400:
            guns = facts.weapons["blue", "tank-gun"]
            assert 0 < guns.misses == guns.fired - guns.hits
            assert facts.scores["red_losses (land agents only)"] == counted["red_losses"]


@pytest.mark.long
def test_a_batch_summary_agrees_with_the_records_of_its_runs(tmp_path):
    scenario = load_scenario("subhunt", ["until=1h"])
    batch = Batch.plan(scenario, parse_factors(["escorts.escorts.sonar.range=2 km,15 km"]), None, range(1, 3))
    with Workers(1, None) as workers, batch.open(tmp_path / "out") as folder:
        runs = list(batch.play(folder, workers, limit_s=3600, keep_logs=False))
        summary = BatchSummary(batch, folder.rows())
    recorded = []
    for run in runs:
        play(scenario.with_overrides([*batch.settings(run), f"seed={run.seed}"]), tmp_path / "game.gpkg")
        with open_store(tmp_path / "game.gpkg") as store:
            recorded.append(figures_from_events(Facts(store.run())))
    assert {bool(each["blue_torpedoes_fired"]) for each in recorded} == {False, True}
    for name in {*counts_among(summary.measures), *(name for each in recorded for name in each)}:
        figure = summary.summarise(name)
        assert (figure.n, figure.mean) == (4, pytest.approx(sum(each[name] for each in recorded) / 4)), name
