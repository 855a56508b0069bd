"""Plays a fleet on through time."""

import math
from functools import partial

from ...federate import to_s, to_us
from . import munitions, sensors, signals, tactics
from .fleet import Fleet
from .helm import ORDERED_SPEED
from .scene import NOTHING, Scene
from .state import Ship

_FIGHTING_SLICE_US, _QUIET_SLICE_US = 10_000_000, 60_000_000


def advance(fleet: Fleet, to_time_s: float, others: Scene) -> None:
    """Play on to a time. ``others`` are as at that time."""
    while (left_us := to_us(to_time_s) - fleet.now_us) > 0:
        slices = -(-left_us // _longest_slice_us(fleet))
        end_us = fleet.now_us + left_us // slices
        dt_s = to_s(end_us - fleet.now_us)
        fleet.now_us, fleet.now_s = end_us, to_s(end_us)
        _move(fleet, dt_s)
        look(fleet, others.earlier(to_s(to_us(to_time_s) - end_us)))
        fleet.munitions = [munition for munition in fleet.munitions if munitions.fly(fleet, munition, dt_s)]
        for detection in sensors.sweep(fleet, dt_s):
            signals.note_detection(fleet, *detection)
        fleet.watches.run_through(end_us, partial(_think, fleet))


def _longest_slice_us(fleet: Fleet) -> int:
    """A ship with a target near the range of its weapons thinks every few seconds."""
    soon_us = fleet.now_us + to_us(tactics.QUICK_ALERT_S)
    is_alert = any(each.wake_us <= soon_us for ships in fleet.warships().values() for each in ships)
    return _FIGHTING_SLICE_US if is_alert or fleet.munitions else _QUIET_SLICE_US


def look(fleet: Fleet, others: Scene) -> None:
    fleet.scene = others + fleet.own_scene() if fleet.needs_picture() else NOTHING


def _move(fleet: Fleet, dt_s: float) -> None:
    arrived, blocked = fleet.helm.move(fleet.chart, dt_s)
    ships = list(fleet.ships.values()) if arrived or blocked else []
    for column in blocked:
        if route := ships[column].route:
            fleet.sail(ships[column], route[-1], fleet.helm.read(ORDERED_SPEED, column))
    for ship in (ships[column] for column in arrived if column not in blocked):
        if len(ship.route) == 1 and ship.phase in ("passage", "transit"):
            ship.unit.route = ship.unit.route[1:]
        ship.route = ship.route[1:]
        fleet.set_speed(ship, fleet.helm.read(ORDERED_SPEED, ship.column))
        if not ship.route:
            fleet.wake(ship)


def _think(fleet: Fleet, ship: Ship) -> None:
    ship.unit.lon, ship.unit.lat = fleet.position(ship)
    wait_s = tactics.think(fleet, ship)
    if ship.id in fleet.ships:
        ship.wake_us = fleet.now_us + max(math.ceil(wait_s * 1e6), 1)
        fleet.touch(ship)
