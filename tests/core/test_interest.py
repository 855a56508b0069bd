"""A federate's picture comes to equal the hub's, however far ahead or behind it is when its domains grow."""

import pytest

from support.virtual import VirtualGame
from warclock.federate import Federate

S = 1_000_000
LAST_S = 60


class Owner(Federate):
    """In each step one boat moves for the last time, one is removed, and one dives."""

    def step(self, step):
        if (number := round(step.time)) == 1:
            for kind in ("mover", "leaver", "diver"):
                for each in range(2, LAST_S):
                    step.publish(f"{kind}{each}", domain="surface", lon=0, lat=0)
        elif number < LAST_S:
            step.publish(f"mover{number}", lon=1, lat=0)
            step.remove(f"leaver{number}")
            step.publish(f"diver{number}", domain="subsurface", lon=2, lat=0)


class Watcher(Federate):
    plays = "watcher"

    def step(self, step):
        if step.time >= 30:
            self.domains = ("surface", "subsurface")


def contents(picture):
    return {each.id: (each.domain, each.lon) for each in picture.visible(100 * S)}


@pytest.mark.parametrize("first_domains", [(), ("surface",)])
@pytest.mark.parametrize(("owners_cost_s", "watchers_cost_s"), [(0.02, 0.001), (0.001, 0.02)])
def test_new_domains_show_what_is_there_and_nothing_else(first_domains, owners_cost_s, watchers_cost_s):
    game = VirtualGame(rate=200, controller="fixed", max_lag_us=20 * S, start_paused=True)
    watcher = Watcher("watcher")
    watcher.domains = first_domains
    game.join("owner", federate=Owner("owner"), cost=owners_cost_s)
    node = game.join("watcher", federate=watcher, cost=watchers_cost_s)
    game.run(1)
    game.direct("resume")
    game.run(2)
    truth = contents(game.hub.state.entities.picture)
    assert len(truth) == 2 * (LAST_S - 2)
    assert contents(node.runner.picture) == truth
