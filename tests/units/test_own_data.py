"""What a simulator keeps on its units is published, noted and saved, however it was changed."""

import numpy as np
import pytest

from support.virtual_units import AT, GOAL, Boats, boats


def append(unit):
    unit.attributes.setdefault("log", []).append(len(unit.attributes["log"]))
    unit.state.setdefault("book", {"pages": ([],)})["pages"][0].append("a")


def add_to_array(unit):
    unit.attributes.setdefault("log", np.zeros(2, np.int32))[0] += 1
    unit.state.setdefault("book", np.zeros((1, 2)))[0, 1] += 0.5


def change_what_was_set(unit):
    log, book = list(unit.attributes.get("log", ())), dict(unit.state.get("book", {}))
    unit.attributes["log"], unit.state["book"] = log, book
    log.append(len(log))
    book[len(book)] = "a"


def replace_the_mappings(unit):
    unit.attributes = {"log": unit.attributes.get("log", 0) + 1}
    unit.state |= {"book": unit.state.get("book", 0) + 1}


def boats_that(act):
    class Keeping(Boats):
        plays = "boats"

        def advance(self, step):
            act(self.units["a"])

    return Keeping("boats")


@pytest.mark.parametrize(
    ("act", "log", "book"),
    [
        (append, (0, 1, 2, 3, 4), {"pages": (["a"] * 5,)}),
        (add_to_array, (5, 0), np.array([[0, 2.5]])),
        (change_what_was_set, (0, 1, 2, 3, 4), dict.fromkeys(range(5), "a")),
        (replace_the_mappings, 5, 5),
    ],
)
def test_a_change_of_any_kind_is_published_and_outlasts_a_restart_and_a_checkpoint(act, log, book):
    with boats(boats_that(act)) as game:
        game.run(30)
        game.restart(boats_that(act))
        game.run(10)
        saved = game.checkpoint()
    with boats(resumed := boats_that(act), checkpoint=saved) as game:
        game.run(10)
        assert game.entities["a"].attributes["log"] == log
        assert repr(resumed.units["a"].state["book"]) == repr(book)


def test_what_is_cleared_or_shortened_in_place_goes_from_the_map():
    def act(unit):
        if unit.route:
            unit.route.pop(0)
            unit.attributes.clear()
        else:
            unit.route, unit.attributes["flag"] = [AT, AT, GOAL], "up"

    with boats(boats_that(act)) as game:
        game.run(20)
        assert "flag" not in game.entities["a"].attributes
        game.restart(boats_that(act))
        game.run(10)
        assert game.entities["a"].attributes["route"] == (GOAL,)
