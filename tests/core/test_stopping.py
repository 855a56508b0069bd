"""However a game is stopped, it goes on as it was. These are real processes."""

import json
import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing

import pytest

from support.federates import reference, write_scenario
from support.games import OPEN_SEA, WARCLOCK, Background, LiveGame, warclock
from support.machine import eventually, free_port
from warclock.bus import local_user
from warclock.spatial_store.reading import open_store

SAILORS = [("a", "Sailor", {}), ("b", "Sailor", {})]


def resumed(folder, *arguments, **options):
    return LiveGame(folder, folder / "game.gpkg", *arguments, command="resume", **options)


def has_stepped(status):
    return status["scores"].get("a_steps", 0) > 2


def steps_match_time(game):
    game.director.pause()
    game.wait_for(
        lambda status: status["scores"]["a_steps"] == int(status["sim_time"]), "no step lost or doubled"
    )


@pytest.mark.long
def test_a_shutdown_of_every_process_saves_the_real_world_and_names_the_late_joiner(tmp_path):
    with LiveGame(tmp_path, write_scenario(tmp_path, SAILORS, rate=20), console=True) as game:
        guest = game.join(reference("Sailor"), "guest", "--set", "step=2s")
        game.wait_for(lambda status: "guest_steps" in status["scores"])
        for process in [*guest.family(), *reversed(game.family())]:
            process.terminate()
        assert (game.wait(), guest.wait()) == (0, 0), game.stderr
        summary = json.loads(game.stdout)
        assert (summary["entities"], summary["ended"]["not_saved"]) == (3, None)
        assert summary["last_checkpoint"] == summary["sim_time"]
    with resumed(tmp_path) as game:
        eventually(
            lambda: re.search(r"guest had joined late.*Sailor --name guest --set=step=2s", game.stderr)
        )
        wrong = game.join(reference("Sailor"), "guest")
        assert wrong.wait() and "step_s = 2.0, which cannot change to 1.0" in wrong.stderr
        game.join(reference("Sailor"), "guest", "--set", "step=2s")
        assert game.wait_for(lambda status: status["sim_time"] > summary["sim_time"] + 3)["entities"] == 3
        steps_match_time(game)


@pytest.mark.parametrize("has_keys", [False, True])
def test_the_command_that_starts_a_resumed_clock_works_as_printed(tmp_path, has_keys):
    keys = tmp_path / "our keys"
    assert warclock("keys", keys).returncode == 0
    flags, access = (["--keys", keys], keys / "director.invitation") if has_keys else ([], None)
    with LiveGame(tmp_path, write_scenario(tmp_path, SAILORS, rate=20), *flags, access=access) as game:
        game.wait_for(has_stepped)
        game.director.pause()
        game.director.stop()
        assert game.wait() == 0, game.stderr
    with resumed(tmp_path, *flags, access=access) as game:
        printed = eventually(lambda: re.search("`warclock (.*)` starts the clock", game.stderr))
        assert game.director.status()["paused"]
        done = warclock(*shlex.split(printed[1]))
        assert done.returncode == 0, done.stderr
        assert not game.director.status()["paused"]


def test_a_listed_site_that_is_shut_down_is_lost_and_comes_back_to_its_ships(tmp_path):
    with LiveGame(tmp_path, write_scenario(tmp_path, SAILORS, rate=20)) as game:
        os.kill(game.wait_for(has_stepped)["scores"]["a_pid"], signal.SIGTERM)
        lost = game.wait_for_state("a", "lost")
        assert lost["entities"] == 2 and lost["last_checkpoint"] > 0
        game.join(reference("Sailor"), "a")
        game.wait_for(lambda status: status["sim_time"] > lost["horizon"] + 3)
        steps_match_time(game)


def test_a_killed_game_is_resumed_from_its_last_step_though_its_federates_cannot_repeat_theirs(tmp_path):
    with LiveGame(tmp_path, write_scenario(tmp_path, SAILORS, rate=20)) as game:
        game.wait_for(lambda status: status["last_checkpoint"] is not None and status["sim_time"] > 10)
        game.director.pause()
        reached_s = game.director.status()["sim_time"]
        game.kill()
    with resumed(tmp_path) as game:
        assert game.director.status()["sim_time"] == reached_s
        game.director.resume()
        status = game.wait_for(lambda status: status["sim_time"] > reached_s + 3)
        assert (status["run"], status["differs"]) == (1, ("a", "b"))
        steps_match_time(game)


def test_a_hub_killed_before_time_starts_is_resumed_from_the_start(tmp_path):
    with LiveGame(tmp_path, write_scenario(tmp_path, SAILORS, rate=20, until=5), "--no-launch") as game:
        game.kill()
    assert warclock("resume", game.store, "--headless", "--bind", game.hub).returncode == 0
    with open_store(game.store) as store:
        assert store.run(1).scores["a_steps"] == 5


def page(link, route="api/status"):
    address, token = link.split("?token=")
    request = urllib.request.Request(address + route, headers={"Authorization": f"Bearer {token}"})
    with urllib.request.urlopen(request, timeout=120) as reply:
        return json.load(reply)


def links_of(game):
    return eventually(
        lambda: len(found := re.findall(r"http://\S+", game.stderr)) == 2 and found, "the links"
    )


@pytest.mark.long
def test_resume_brings_back_the_directors_rate_rules_pause_and_links(tmp_path):
    scenario = write_scenario(
        tmp_path, SAILORS, rate=20, sides={"blue": {}}, tempo=[{"when": "fire", "rate": 2}]
    )
    with LiveGame(tmp_path, scenario, console=True) as game:
        links = links_of(game)
        game.wait_for(has_stepped)
        game.director.set_rate(50)
        game.director.set_tempo([{"when": "message", "rate": 3, "quiet": "1h"}])
        game.director.pause()
        game.director.send("blue", "Hold your positions")
        before = game.finish()
    with resumed(tmp_path, console=None) as game:
        assert links_of(game) == links
        now = game.wait_for(lambda status: status["started"])
        assert now["paused"] and now["requested_rate"] == 50
        assert (now["tempo"], now["tempo_quiet_at"]) == (before["tempo"], before["tempo_quiet_at"])
        assert now["tempo_quiet_at"] == pytest.approx(before["sim_time"] + 3600)
        assert "Hold your positions" in str(page(links[1], "api/events"))
        game.finish()
    with resumed(tmp_path, "--no-paused", "--rate", "30") as game:
        now = game.director.status()
        assert (now["paused"], now["requested_rate"], now["tempo"]) == (False, 30, [])


def test_a_dead_console_is_started_again_and_says_who_is_playing(tmp_path):
    with LiveGame(tmp_path, write_scenario(tmp_path, SAILORS, sides={"blue": {}}), console=True) as game:
        directors, blues = links_of(game)
        assert page(directors)["players_present"] == []
        next(each for each in game.family() if "console.process" in str(each.cmdline())).kill()
        assert "sim_time" in page(blues)
        game.wait_for(lambda status: list(status["players_present"]) == ["blue"])
        eventually(lambda: "console stopped, and is started again" in game.stderr)


def test_edits_made_during_a_stop_take_effect_or_are_said_not_to(tmp_path):
    zones = {name: {"points": [[0, 0], [size, 0], [size, 1], [0, 1]]} for name, size in (("x", 1), ("y", 2))}
    scenario = write_scenario(tmp_path, SAILORS, rate=20, zones=zones)

    def delete(name):
        with closing(sqlite3.connect(tmp_path / "game.gpkg", timeout=60)) as database, database:
            database.execute("DELETE FROM features WHERE name = ?", [name])

    with LiveGame(tmp_path, scenario) as game:
        game.wait_for(lambda status: status["scores"].get("a_zone") == 3)
        delete("x")
        game.wait_for(lambda status: status["scores"]["a_zone"] == 2)
        game.finish()
    delete("y")
    scenario.write_text(scenario.read_text() + "\n")
    with resumed(tmp_path, "--set", "b.hold_lock_at=0.5", "--set", "seed=4") as game:
        game.wait_for(lambda status: status["scores"]["a_zone"] == 0)
        for words in ("scenario.yaml has changed", "b takes its new settings", "seed cannot change"):
            assert words in game.stderr
        assert "a takes" not in game.stderr


@pytest.mark.long
def test_a_step_that_holds_the_interpreter_is_slow_and_not_lost(tmp_path):
    scenario = write_scenario(
        tmp_path, [("a", "Sailor", {"hold_lock_at": 2})], rate=10, until=4, drop_after=0.5
    )
    with LiveGame(tmp_path, scenario) as game:
        assert game.wait() == 0
        summary = json.loads(game.stdout)
    assert summary["scores"]["a_steps"] == 4 and "lost" not in summary["events"]


def test_a_suspended_command_finds_nobody_lost_and_its_own_federates_wait_without_limit(tmp_path):
    with LiveGame(tmp_path, write_scenario(tmp_path, SAILORS, rate=20, drop_after=0.1)) as game:
        before_s = game.wait_for(has_stepped)["sim_time"]
        command = [game.process.pid, game.director.status()["hub_pid"]]
        for pid in command:
            os.kill(pid, signal.SIGSTOP)
        eventually(lambda: game.stderr.count("is silent. Waiting.") == 2)
        for pid in reversed(command):
            os.kill(pid, signal.SIGCONT)
        assert "lost" not in game.wait_for(lambda status: status["sim_time"] > before_s + 20)["events"]


@pytest.mark.long
def test_a_checkpoint_that_waits_on_a_suspended_federate_gives_up_so_that_it_can_be_dropped(tmp_path):
    from warclock.federate import UserError

    with LiveGame(tmp_path, write_scenario(tmp_path, SAILORS, rate=20)) as game:
        pid = game.wait_for(has_stepped)["scores"]["b_pid"]
        game.director.pause()
        os.kill(pid, signal.SIGSTOP)
        time.sleep(0.05)
        with pytest.raises(UserError, match=r"b (fell silent|is away)"):
            game.director.checkpoint()
        game.director.drop("b")
        assert game.finish()["ended"]["not_saved"] is None


AS_NOBODY = """
import os, sys, zmq.utils.monitor, encodings.idna
from warclock.bus import connect
from warclock.federate import UserError
from warclock.federate.director_link import Director
from warclock.federate import Federate, remote
os.setuid(65534)
for attempt in (connect, Federate("spy").run, lambda hub: Director(hub).stop()):
    try:
        attempt(sys.argv[1])
    except UserError as error:
        print(error)
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_without_keys_only_the_games_owner_can_join_or_direct_it(tmp_path):
    with LiveGame(tmp_path, "empty") as game:
        tried = subprocess.run([sys.executable, "-c", AS_NOBODY, game.hub], capture_output=True, text=True)
        assert tried.stdout.count("only the user who started this game") == 3, tried.stderr
        assert not game.director.status()["ended"]


@pytest.mark.parametrize("find", [local_user._is_in_proc, local_user._is_among_processes])
def test_both_ways_of_finding_a_connections_owner(find):
    import socket

    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        assert find(client.getsockname(), client.getpeername())
        assert not find(("127.0.0.1", free_port()), client.getpeername())


def test_an_order_for_nobody_and_an_id_used_twice_are_told(tmp_path):
    federates = [("a", "Twin", {}), ("b", "Twin", {})]
    scenario = write_scenario(
        tmp_path, federates, rate=20, until=3, orders=[{"at": 1, "entity": "twim", "action": "go"}]
    )
    with LiveGame(tmp_path, scenario) as game:
        game.wait()
    assert "'twin' belongs to" in game.stderr
    assert "There is no entity 'twim'" in game.stderr and "Did you mean 'twin'?" in game.stderr


def test_a_stopped_game_gives_the_command_that_goes_on_with_the_same_links(tmp_path):
    url = "https://college.example/game"
    with LiveGame(tmp_path, *OPEN_SEA, "--console-url", url, "--no-launch", console=True) as game:
        link = eventually(lambda: re.search(r"director: (\S+)", game.stderr))[1]
        game.finish()
    assert link.startswith(f"{url}/?token=")
    assert "The game was stopped at" in game.stderr
    _, *words = shlex.split(re.search("To go on: (.*)", game.stderr)[1])
    assert {game.hub, "--no-launch"} <= {*words}
    with Background(tmp_path, "again", [*WARCLOCK, *words]) as again:
        eventually(lambda: "director:" in again.stderr or again.process.poll() is not None)
        assert link in again.stderr and "last hosted" not in again.stderr
        again.process.terminate()
        again.process.wait()
    with Background(
        tmp_path, "forgetful", [*WARCLOCK, *words[:2], "--bind", game.hub, "--headless"]
    ) as again:
        eventually(lambda: "last hosted" in again.stderr or again.process.poll() is not None)
        assert f"--console-url {url}" in again.stderr
