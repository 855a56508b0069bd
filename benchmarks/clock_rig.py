"""What the clock benchmarks share: a real game in real processes, and sums over its status. It measures nothing."""

import contextlib
import json
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from harness import WARCLOCK, RunningGame, running

from warclock.federate.director_link import Director

Status = dict[str, Any]
_PATIENCE_S = 120.0


class Rig:
    """A game that `playing` has started. It is paused until ``director.resume()``."""

    def __init__(self, game: RunningGame, director: Director) -> None:
        self.hub, self.director = game.hub, director
        self.joiners: list[subprocess.Popen[bytes]] = []

    def join(self, simulator: str, name: str, settings: dict[str, Any]) -> subprocess.Popen[bytes]:
        """Start a late joiner. It leaves the game when its process is terminated."""
        assignments = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        command = [*WARCLOCK, "join", self.hub, simulator, "--name", name, *assignments]
        self.joiners.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        return self.joiners[-1]

    def watch(self, seconds: float, every_s: float = 0.1) -> Iterator[Status]:
        """Yield the status, with the seconds since the call as ``elapsed_s``."""
        started_s = time.monotonic()
        for tick in range(round(seconds / every_s) + 1):
            time.sleep(max(0.0, started_s + tick * every_s - time.monotonic()))
            yield self.director.status() | {"elapsed_s": time.monotonic() - started_s}


@contextlib.contextmanager
def playing(scenario: dict[str, Any]) -> Iterator[Rig]:
    with running(record_every="1d", **scenario) as game:
        rig = Rig(game, Director(game.hub, patience_s=_PATIENCE_S))
        try:
            rig.director.pause()  # Its federates are still starting.
            while not rig.director.status()["started"]:
                time.sleep(0.1)
            yield rig
        finally:
            rig.director.abandon()
            for joiner in rig.joiners:
                joiner.terminate()
                joiner.wait()


def late_share(first: dict[str, Any], last: dict[str, Any]) -> float:
    """Return the share of measures over the limit between two readings of a game, or of one federate."""
    late, measures = (last[key] - first.get(key, 0) for key in ("measures_over_limit", "measures"))
    return late / max(1, measures)


def worst_late_share(first: Status, last: Status) -> float:
    before = {each["name"]: each for each in first["federates"]}
    return max(late_share(before.get(each["name"], {}), each) for each in last["federates"])
