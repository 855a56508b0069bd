"""The commands for units and orders, against a real game in a pause."""

import json

import pytest
import yaml
from typer.testing import CliRunner

from support.campaigns import INLAND, OFFSHORE, OPEN_SEA, SIDES, unit
from support.games import LiveGame
from warclock.common.errors import UserError
from warclock.director.commands.ctl import ctl as commands


@pytest.mark.long
def test_ctl_takes_the_names_on_the_map_and_says_what_came_of_each_act(tmp_path):
    forces = [
        {"id": "tg", "side": "blue", "name": "Task Group"},
        unit("f", "frigate", OPEN_SEA, name="Osprey", parent="tg"),
        unit("convoy", "merchant", OFFSHORE, count=2, parent="tg"),
        unit("b", "infantry-battalion", INLAND, "red"),
    ]
    (tmp_path / "game.yaml").write_text(yaml.safe_dump({"sides": SIDES, "forces": forces}))
    with LiveGame(tmp_path, "game.yaml", "--paused") as game:

        def ctl(*words):
            done = CliRunner().invoke(commands, ["--hub", game.hub, *words])
            if isinstance(done.exception, UserError):
                return f"refused: {done.exception}"
            assert done.exit_code == 0, done.exception
            return done.stdout

        def listed(key, *words):
            return [each[key] for each in json.loads(ctl(*words, "--json"))]

        game.wait_for(lambda _: len(game.director.units()) == 4)
        answers = ctl("order", "task group", "Go To", "--point=17.7,57.6")
        assert answers.count("is accepted") == 3 and ". Osprey: " in answers
        assert "Did you mean 'patrol'" in ctl("order", "TG", "patrl")
        assert listed("entity", "orders", "osprey") == ["f"]
        assert listed("entity", "orders", "convoy") == ["convoy-1", "convoy-2"]
        assert len(listed("id", "orders", "--side", "Blue")) == 3
        assert "Did you mean 'red'" in ctl("units", "--side", "redd")
        sent = [ctl("send", name, "Fog").split(".")[0] for name in ("osprey", "RED", "Naval")]
        assert sent == ["Sent to f", "Sent to red", "Sent to naval"]

        new = "unit", "add", "g", "--type", "frigate", "--side", "red", "--at=17.5,57.5"
        assert "one at a time" in ctl(*new, "count=2")
        assert ctl(*new, "patrol=[[17.5,57.5],[17.6,57.5]]") == "Added g.\n"
        assert listed("task", "units", "--side", "RED") == ["hold", "patrol"]

        assert "refused: b was given back" in ctl("unit", "set", "b", "federate=naval")
        assert ctl("unit", "set", "Osprey", "federate=units") == "Changed Osprey.\n"
        assert ctl("unit", "remove", "g") == "Removed g.\n"
        assert listed("id", "units") == ["convoy-1", "convoy-2", "f", "b"]

        before = listed("id", "orders", "--open")
        assert ctl("unit", "remove", "convoy, b").count("Removed") == 3
        assert (
            ctl("zone", "box", "--point=17,57", "--point=18,57", "--point=18,58", "mines=2")
            == "Drew the zone box.\n"
        )
        false = ctl("track", "plant", "--side", "Red", "--at=17,57", "domain=air").split()[1]
        assert "no track of" in ctl("track", "remove", false, "--side", "red")
        assert "sees Osprey already" in ctl("track", "reveal", "Osprey", "--side", "blue")
        assert ctl("track", "reveal", "tg", "--side", "red") == "Revealed f to red.\n"
        told = [
            "Revealed Osprey to red",
            "Took a track from red",
            "Planted a track for red",
            "Drew the zone box",
            "Removed 3 units",
        ]
        assert ctl("undo", "--list").splitlines()[:5] == told
        assert [ctl("undo") for _ in told] == [f"Undone: {each}.\n" for each in told]
        assert listed("id", "orders", "--open") == before != []

        ctl("unit", "add", "port", "--type", "air-base", "--side", "blue", f"--at={INLAND[0]},{INLAND[1]}")
        assert (
            ctl("unit", "add", "jet", "--type", "fighter", "--side", "blue", "aboard=port") == "Added jet.\n"
        )
        assert "aboard port" in ctl("units")
