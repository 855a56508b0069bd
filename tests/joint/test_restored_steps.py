"""A federate that is restored must write what it wrote the first time, or each rewind would say that it differs."""

from dataclasses import replace

import pytest

from warclock.bus.requests import Requests
from warclock.common.times import to_us
from warclock.federate.exactness import ExactEntities
from warclock.federate.finding import create
from warclock.federate.local_game import LocalGame
from warclock.scenarios import load_scenario
from warclock.spatial_store.records import Checkpoint


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "saved_s", "until_s"),
    [("littoral", 60, 70), ("joint", 600, 630), ("subhunt", 1800, 1900), ("campaign", 1800, 2100)],
)
def test_the_steps_after_a_checkpoint_have_the_same_digests(monkeypatch, name, saved_s, until_s):
    digests, records, digest = [], [], ExactEntities.digest
    monkeypatch.setattr(ExactEntities, "digest", lambda *given: digests.append(digest(*given)) or digests[-1])

    def playing(checkpoint=None):
        scenario = load_scenario(name)
        federates = [create(simulator, name) for name, simulator in scenario.simulators.items()]
        game, options = replace(scenario.game, lockstep=True), replace(scenario.hub_options, keeps_log=True)
        return LocalGame(federates, game, options, records.append, checkpoint, True)

    def play_on(game):
        digests.clear()
        game.run_until(to_us(until_s))
        return sorted(digests)

    with playing() as game:
        game.run_until(to_us(saved_s))
        Requests(game.director(), lambda _: None).ask("checkpoint")
        checkpoint = [each for each in records if isinstance(each, Checkpoint)][-1].data
        first = play_on(game)
    with playing(checkpoint) as game:
        assert play_on(game) == first != []
