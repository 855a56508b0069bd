"""What the log costs the 120-unit hunt, and how long a failover and a rewind take.

The hunt is `warclock run` at the highest rate, as in hunt_overhead.py but with the usual checkpoints. Its baseline
is the same command with the record of inputs, the hub's journal, syncing and the extra checkpoints patched out.
The two take turns, and the figures are the medians. The store's cost is the difference in the GeoPackage's size.

Failover is the time from killing the hub of `joint` until its clock has passed the old horizon. Rewind is the time
that `Director.rewind` takes to go back ten game minutes in that game, after playing it at the highest rate.
"""

import argparse
import os
import signal
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import harness
import yaml
from harness import report, running
from hunt_overhead import large_hunt

from warclock.federate.director_link import Director
from warclock.scenarios import __file__ as scenarios_package

MOST_SLOWING, MOST_GROWTH, WITHIN_S = 0.10, 0.25, 5.0
WITHOUT_THE_LOG = """
from dataclasses import replace
from warclock.director import cli, hub_journal, hub_loop
from warclock.spatial_store import journal
usual = hub_loop.hosted_options
hub_loop.hosted_options = lambda *arguments: replace(usual(*arguments), keeps_log=False)
hub_journal.HubJournal.snapshot = lambda self: None
journal.make_durable = lambda path: None
cli.main()
"""


def play_hunt(hours: float, lockstep: bool, keeps_log: bool) -> tuple[float, int]:
    """Return the rate achieved, and the store's size in bytes."""
    usual = harness.WARCLOCK
    harness.WARCLOCK = usual if keeps_log else [sys.executable, "-c", WITHOUT_THE_LOG]
    keys = {"rate": "max", "until": f"{hours}h", "tempo": [], "lockstep": lockstep, "checkpoint_every": "6h"}
    try:
        with running(**large_hunt() | keys) as game:
            return game.summary()["achieved_rate"], game.store.stat().st_size
    finally:
        harness.WARCLOCK = usual


def measure_hunt(hours: float, rounds: int) -> None:
    for label, lockstep in (("Free-running", False), ("Lockstep", True)):
        pairs = [
            (*play_hunt(hours, lockstep, True), *play_hunt(hours, lockstep, False)) for _ in range(rounds)
        ]
        rate, size, bare_rate, bare_size = map(statistics.median, zip(*pairs, strict=True))
        slowing, growth = 1 - rate / bare_rate, size / bare_size - 1
        by_round = " ".join(f"{1 - each[0] / each[2]:.0%}" for each in pairs)
        print(f"{label}: speed lost in each round: {by_round}")
        figure = f"{rate:,.0f}× against {bare_rate:,.0f}×: {slowing:.1%}"
        report(f"{label}: speed lost", figure, f"{MOST_SLOWING:.0%}", slowing <= MOST_SLOWING)
        figure = f"{size / 1e6:.1f} MB against {bare_size / 1e6:.1f} MB: {growth:.1%}"
        report(f"{label}: store added", figure, f"{MOST_GROWTH:.0%}", growth <= MOST_GROWTH)


def wait_until(director: Director, time_s: float) -> None:
    while director.status()["sim_time"] < time_s:
        time.sleep(0.02)


def measure_joint() -> None:
    bundled = Path(str(scenarios_package)).parent / "bundled" / "joint.yaml"
    keys: dict[str, Any] = {"rate": "max", "until": None, "tempo": [], "checkpoint_every": "6h"}
    with (
        running(**yaml.safe_load(bundled.read_text(encoding="utf-8")) | keys) as game,
        Director(game.hub) as director,
    ):
        wait_until(director, 15 * 60)
        hub_pid = director.status()["hub_pid"]
        assert hub_pid
        os.kill(hub_pid, signal.SIGKILL)
        began_s = time.monotonic()
        wait_until(director, director.status()["horizon"] + 1)
        took_s = time.monotonic() - began_s
        report("Failover in joint", f"{took_s:.1f} s", f"{WITHIN_S:g} s", took_s <= WITHIN_S)
        wait_until(director, 25 * 60)
        director.pause()
        began_s = time.monotonic()
        rewound = director.rewind(director.status()["sim_time"] - 10 * 60)
        took_s = time.monotonic() - began_s
        figure = f"{took_s:.1f} s; differing: {', '.join(rewound['differs']) or 'none'}"
        report(
            "Ten minutes back in joint",
            figure,
            f"{WITHIN_S:g} s",
            took_s <= WITHIN_S and not rewound["differs"],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="play a game day each time, and not 4 hours")
    parser.add_argument("--rounds", type=int, default=7, help="one round alone can be out by 20%%")
    parser.add_argument("--only", choices=["hunt", "joint"])
    arguments = parser.parse_args()
    if arguments.only != "joint":
        measure_hunt(24 if arguments.full else 4, arguments.rounds)
    if arguments.only != "hunt":
        measure_joint()


if __name__ == "__main__":
    main()
