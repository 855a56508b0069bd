"""Finding who is near a unit."""

from types import SimpleNamespace

import numpy as np
import pytest

from warclock.federate import Game, distance_m
from warclock.federate.kit.surroundings import Surroundings
from warclock.model.frames import COLUMNS, LAT, LON, Description
from warclock.model.picture import Entities


@pytest.mark.parametrize("centre", [(0.0, 0.0), (179.9, -17.0), (-180.0, 60.0), (-3.99, 50.0), (30.0, 88.0)])
@pytest.mark.parametrize("radius_m", [150e3, 900e3, 15_000e3, np.inf])
def test_a_search_finds_all_in_range_and_no_others_anywhere_on_earth(centre, radius_m):
    rng, frame = np.random.default_rng(1), np.ones((2000, len(COLUMNS)))
    frame[:, LON] = (centre[0] + rng.normal(0, 10, len(frame)) + 180) % 360 - 180
    frame[:, LAT] = (centre[1] + rng.normal(0, 4, len(frame))).clip(-89.9, 89.9)
    labels = [
        Description(f"ship-{row}", "red", "merchant", "surface", {}, "navy") for row in range(len(frame))
    ]
    everyone = Entities(labels, frame, np.zeros(len(frame), np.int64))
    around = Surroundings(SimpleNamespace(visible=lambda: everyone), Game())
    in_range = np.flatnonzero(distance_m(*centre, frame[:, LON], frame[:, LAT]) < radius_m).tolist()
    found = around.strangers_within("blue", centre, radius_m, ["surface"])
    assert in_range and [each.row for each, _ in found] == in_range
