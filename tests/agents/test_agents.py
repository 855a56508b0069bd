"""Agents in seats: what they see and may order, in training, in a tournament and live."""

import csv
import re
import sys

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from support.console import playing
from support.games import Background, LiveGame, warclock
from support.machine import ROOT
from warclock.analysis import Agent, Commander, Encoding, Move, parallel_env, play_agents
from warclock.analysis.agents.playing import SeatedGame
from warclock.federate import UserError
from warclock.model.events import Event
from warclock.model.scores import losses_in
from warclock.model.view.tracks import Tracks
from warclock.scenarios import load_scenario, play

SHORT = load_scenario("skirmish", ["until=3h"])
CHARGE = re.findall(r"```python\n(.*?)```", (ROOT / "docs/agents.md").read_text(encoding="utf-8"), re.S)[0]


class Scripted(Agent):
    def __init__(self, *moves):
        self.moves, self.views = moves, []

    def act(self, view):
        self.views.append(view)
        return self.moves if len(self.views) == 1 else ()


def test_it_passes_pettingzoos_own_tests():
    parallel_api_test(parallel_env(SHORT, decide_every="30m"))
    parallel_seed_test(lambda: parallel_env(SHORT, decide_every="30m"))


@pytest.mark.parametrize(("side", "enemy"), [("blue", "red"), ("red", "blue")])
def test_the_commander_beats_a_side_with_no_orders(side, enemy):
    scores = play_agents(load_scenario("skirmish"), {side: Commander()}, "10m", seed=3).scores
    assert scores[f"{enemy}_units_lost"] > scores[f"{side}_units_lost"]


@pytest.mark.long
@pytest.mark.parametrize("name", ["joint", "littoral"])
def test_the_commander_gives_each_simulators_units_only_orders_that_they_take(name):
    commanders = {"blue": Commander(), "red": Commander()}
    counts = play_agents(load_scenario(name, ["until=2m"]), commanders, "20s").event_counts
    assert counts["order_accepted"] > counts.get("order_refused", 0)


def test_seats_that_give_no_orders_leave_the_game_as_it_is():
    assert play_agents(SHORT, {"blue": Agent()}, "7m") == play(SHORT)


def test_a_view_does_not_change_with_what_its_side_has_not_seen():
    def views(*overrides, **red):
        blue = Scripted()
        play_agents(
            SHORT.with_overrides(["forces.blue-drone.at=[-100.5,47]", *overrides]),
            {"blue": blue, **red},
            "30m",
        )
        return blue.views

    hidden = views("forces.east.count=2", red=Scripted(Move("east-1", "go_to", [(-99.55, 47.2)])))
    assert hidden == views() and not hidden[-1].tracks


def test_a_view_is_what_the_console_sends_that_player():
    commanders, held, hurt = {"blue": Commander(), "red": Commander()}, 0, False
    with playing("skirmish", until_s=0) as table:
        game = SeatedGame(table.local, table.local.hub.state.game, 2_250_000_000)  # It stops between steps.
        for _ in range(12):
            for side, commander in commanders.items():
                view = game.seats.view(side)
                units = [{key: each[key] for key in each.keys() - {"repertoire"}} for each in view.units]
                assert units == table.get(side, "units")["units"]
                assert view.tracks == table.get(side, "picture")["contacts"]
                held, hurt = held + len(view.tracks), hurt or any(each["health"] < 1 for each in units)
                for move in list(commander.act(view)):
                    game.seats.give(side, move)
            game.play_on()
    assert held and hurt


def test_an_observation_is_that_of_the_present_view_whether_or_not_anything_happens():
    env = parallel_env(SHORT, "blue", decide_every="7m")
    (observations, infos), encoding = env.reset(seed=1), env.encodings["blue"]
    fly_east = [0, 0, 0, 0, 0]
    drone = [each["id"] for each in env.views["blue"].units].index("blue-drone")
    fly_east[drone], held = encoding.choices.index(("go_to", "bearing", 2)), []
    while env.agents:
        view = env.views["blue"]
        given, fresh = (observations["blue"], infos["blue"]["action_mask"]), Encoding(view)
        np.testing.assert_equal(given, (fresh.observe(view), fresh.mask(view)))
        for array in (*given[0].values(), *given[1]):
            array.fill(7)  # They are the caller's own.
        held.append(bool(view.tracks))
        observations, *_, infos = env.step({"blue": fly_east if len(held) == 3 else [0] * 5})
    assert any(held) and not (held[0] or held[-1])


def test_a_unit_that_changes_its_superior_or_side_changes_seats_at_the_next_decision():
    injects = [
        {"at": "12m", "set": {"entity": "west-1", "parent": "blue-drone"}},
        {"at": "22m", "set": {"entity": "west-1", "name": "Reserve"}},
        {"at": "32m", "set": {"entity": "west-1", "side": "red"}},
    ]
    seats, eyes = "seats={eyes: {side: blue, commands: [blue-drone]}}", Scripted()
    play_agents(SHORT.with_overrides([seats, f"injects={injects}", "until=45m"]), {"eyes": eyes}, "10m")
    commanded = [{each["name"] for each in view.units if each["repertoire"].orders} for view in eyes.views]
    assert [each - {"Blue drone"} for each in commanded] == [set(), set(), {"Blue 1"}, {"Reserve"}, set()]


def test_a_seat_orders_only_its_own_command_and_names_enemies_only_by_track():
    scenario = SHORT.with_overrides(["seats={eyes: {side: blue, commands: [blue-drone]}}"])
    for move, words in [
        (Move("west-1", "stop"), "commands no unit"),
        (Move("east-1", "stop"), "commands no unit"),
        (Move("blue-drone", "go_to", track=99), "holds no track"),
        (Move("blue-drone", "stop", target="east-1"), "has no friend"),
    ]:
        with pytest.raises(UserError, match=words):
            play_agents(scenario, {"eyes": Scripted(move)})
    with pytest.raises(UserError, match="Did you mean 'eyes'"):
        play_agents(scenario, {"eye": Agent()})


def test_every_choice_that_the_mask_allows_is_accepted_and_rewards_add_up_to_the_scores():
    env = parallel_env("skirmish", decide_every="1h", rewards={"red": {"blue_units_lost": 10}})
    (observations, infos), totals, answered = env.reset(seed=2), {"blue": 0, "red": 0}, set()
    choices = env.encodings["blue"].choices
    env.action_space("red").seed(1)
    while env.agents:
        assert all(env.observation_space(seat).contains(each) for seat, each in observations.items())
        units, tracks = (observations["blue"][key][:, 0] for key in ("units", "tracks"))
        attacks = [index for index, each in enumerate(choices) if each.action == "attack"]
        allowed = np.array(infos["blue"]["action_mask"])[:, attacks]
        assert (allowed <= np.outer(units, tracks)).all() and allowed.any(axis=0).tolist() == tracks.tolist()
        wanted = [
            (each.action, each.number) in {("attack", 0), ("go_to", 2)}
            and each.by != ("track" if each.action == "go_to" else "")
            for each in choices
        ]
        blue = [np.flatnonzero(row & wanted)[-1] for row in infos["blue"]["action_mask"]]
        actions = {"blue": blue, "red": env.action_space("red").sample(infos["red"]["action_mask"])}
        observations, rewards, _, truncated, infos = env.step(actions)
        totals = {seat: totals[seat] + rewards[seat] for seat in totals}
        answered |= {each["state"] for view in env.views.values() for each in view.orders.values()}
    lost = {seat: sum(each["health"] == 0 for each in view.units) for seat, view in env.views.items()}
    assert totals == {"blue": lost["red"] - lost["blue"], "red": 10 * lost["blue"]} and any(lost.values())
    assert truncated == {"blue": True, "red": True} and "accepted" in answered and "refused" not in answered


@pytest.mark.long
def test_a_tournament_seats_agents_forfeits_a_faulty_one_and_plays_a_game_again(tmp_path):
    (tmp_path / "mine.py").write_text(
        CHARGE + "\nclass Faulty(Agent):\n    def act(self, view):\n        return 1 / 0\n"
    )
    entrants = ["--ai", "commander", "--ai", "mine.py:Charge", "--ai", "mine.py:Faulty"]
    options = [
        "--seeds",
        1,
        "--workers",
        1,
        "--decide-every",
        "30m",
        "--set",
        "until=8h",
        "--turn-limit",
        "5m",
        "--game-limit",
        "5m",
    ]
    done = warclock("tournament", "skirmish", *entrants, *options, "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    with (tmp_path / "out/games.csv").open(encoding="utf-8-sig") as file:
        rows = {(each["ai_a"], each["ai_b"]): each for each in csv.DictReader(file)}
    assert (
        rows["Charge", "Faulty"]["winner"] == "Charge"
        and "ZeroDivision" in rows["Charge", "Faulty"]["reason"]
    )
    fought = rows["commander", "Charge"]
    assert int(fought["casualties_a"]) + int(fought["casualties_b"]) > 0
    (tmp_path / "mine.py").unlink()
    assert warclock("rerun", "out", fought["game"], cwd=tmp_path).returncode == 0


def test_the_commander_holds_a_seat_in_a_live_game(tmp_path):
    with LiveGame(tmp_path, "skirmish", "--paused") as game:
        command = [sys.executable, "-m", "warclock.director", "agent", "red", "--hub", game.hub]
        with Background(tmp_path, "agent", command) as agent:
            game.wait_for(lambda status: status["events"].get("order_accepted", 0) >= 5)
            assert {(each["author"], each["side"]) for each in game.director.orders()} == {("red", "red")}
            game.director.stop()
            assert agent.wait() == 0, agent.stderr


def test_a_track_ends_when_its_side_sees_the_target_destroyed():
    tracks = Tracks({})
    tracks.note(Event(0, "contact", "navy", "blue", "eyes", 0, 0, "", {"target": "sub", "lon": 0, "lat": 0}))
    tracks.note(Event(1, "seen_destroyed", "navy", "red", "eyes", 0, 0, "", {"target": "sub"}))
    assert len(tracks.at("blue", 1)) == 1
    tracks.note(Event(2, "seen_destroyed", "navy", "blue", "eyes", 0, 0, "", {"target": "sub"}))
    assert tracks.at("blue", 1) == []


def test_a_side_does_not_bear_the_losses_of_one_whose_name_begins_with_its_own(tmp_path):
    (path := tmp_path / "game.yaml").write_text("""
        until: 20m
        coast: false
        sides: {red: {enemies: [red_rebels]}, red_rebels: {}}
        zones: {field: {points: [[-5, 48], [-3, 48], [-3, 50], [-5, 50]], side: red, mines: 100}}
        forces:
          - {id: r, type: merchant, side: red, at: [-4, 49.5]}
          - {id: x, type: merchant, side: red_rebels, at: [-4, 49], go_to: [[-3.5, 49]]}
    """)
    scenario = load_scenario(path)
    scores = play(scenario).scores
    lost = [sum(losses_in(scores, side, scenario.game).values()) for side in ("red", "red_rebels")]
    assert lost == [0, 1]
