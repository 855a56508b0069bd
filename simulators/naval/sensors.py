"""Sonar and radar. Detection is a Poisson process, so its chance does not depend on the step's length."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from ...federate import (
    MUNITION_KINDS,
    PlainMap,
    SensorType,
    metres_per_degree,
    radar_horizon_m,
    shifted,
    unwrap_lon,
    wrap_degrees,
)
from .classes import is_sonar
from .fleet import Fleet
from .helm import ALT, HEADING, HEALTH, LAT, LON, SEA_ROOM, SPEED
from .scene import Label
from .settings import KNOT
from .state import Ship, Track

_STANDARD_SPEED_M_PER_S = 10 * KNOT
_NOISE_AT_REST = 0.1
_OTHERS_EVERY_S = 120.0  # Those that are not enemies are looked for less often, and for longer.
_LEAST_ERROR_M = 30.0
_HEADING_ERROR_DEG = 5.0
_SPEED_ERROR_SHARE = 0.05

Detection = tuple[Ship, Label, Track, PlainMap]


def sonar_rate_per_s(sonar: SensorType, range_m: Any, speed_m_per_s: Any, reach_m: Any) -> Any:
    noise = _NOISE_AT_REST + (1 - _NOISE_AT_REST) * (speed_m_per_s / _STANDARD_SPEED_M_PER_S) ** 2
    return _fading(sonar, range_m, reach_m) * noise


def radar_rate_per_s(radar: SensorType, range_m: Any, alt_m: Any, reach_m: Any) -> Any:
    return _fading(radar, range_m, reach_m) * (range_m <= radar_horizon_m(0.0, alt_m))


def _fading(sensor: SensorType, range_m: Any, reach_m: Any) -> Any:
    return np.maximum(1 - range_m / np.maximum(reach_m, 1e-9), 0.0) ** 2 / sensor.mean_time_s


def sweep(fleet: Fleet, dt_s: float) -> Iterator[Detection]:
    """Yield what the fleet's warships detect over a short time."""
    is_time_for_others = fleet.now_s // _OTHERS_EVERY_S > (fleet.now_s - dt_s) // _OTHERS_EVERY_S
    labels = fleet.scene.labels
    for ships, nearest_m in _ranges_to_groups(fleet):
        first, side = ships[0], ships[0].side
        reach_m = max((sensor.range_m for sensor in first.kit.sensors), default=0.0)
        friends = side, *fleet.game.allies_of(side)
        ordered, raids = {ship.target for ship in ships}, any(ship.raids for ship in ships)
        wanted, others = [], []
        for column in (nearest_m < reach_m).nonzero()[0].tolist():
            label = labels[column]
            if label.side in friends or label.kind in MUNITION_KINDS:
                continue
            if fleet.hostile(side, label.side) or label.id in ordered or (raids and label.kind == "merchant"):
                wanted.append(column)
            elif is_time_for_others:
                others.append(column)
        for columns, look_s in ((wanted, dt_s), (others, _OTHERS_EVERY_S)):
            for sensor in first.kit.sensors if columns else ():
                seen = [
                    column
                    for column in columns
                    if labels[column].domain in sensor.detects and nearest_m[column] < sensor.range_m
                ]
                yield from _detect(fleet, ships, seen, sensor, look_s)


def _ranges_to_groups(fleet: Fleet) -> Iterator[tuple[list[Ship], Any]]:
    """Yield each group of like warships, with the range from the nearest of them to everything in the scene."""
    if groups := list(fleet.warships().values()):
        lon, lat = fleet.helm.state[: LAT + 1].take(
            [each.column for ships in groups for each in ships], axis=1
        )
        per_lon_m, per_lat_m = metres_per_degree(lat[:, None])
        east_m = unwrap_lon(fleet.scene.state[LON] - lon[:, None], 0.0) * per_lon_m
        north_m = (fleet.scene.state[LAT] - lat[:, None]) * per_lat_m
        starts = [0, *accumulate(map(len, groups[:-1]))]
        yield from zip(groups, np.minimum.reduceat(east_m**2 + north_m**2, starts) ** 0.5, strict=True)


def _detect(
    fleet: Fleet, ships: list[Ship], columns: list[int], sensor: SensorType, dt_s: float
) -> Iterator[Detection]:
    if not columns:
        return
    own = fleet.helm.state[: LAT + 1].take([ship.column for ship in ships], axis=1)
    targets = fleet.scene.state.take(columns, axis=1)
    per_lon_m, per_lat_m = metres_per_degree(own[LAT])
    # Latitude alone rules out most pairs.
    north_m = (targets[LAT] - own[LAT, :, None]) * per_lat_m[:, None]
    observers, found = (np.abs(north_m) < sensor.range_m).nonzero()
    east_m = wrap_degrees(targets[LON][found] - own[LON][observers]) * per_lon_m[observers]
    range_m = np.hypot(east_m, north_m[observers, found])
    if not (is_near := range_m < sensor.range_m).any():
        return
    observers, found, range_m = observers[is_near], found[is_near], range_m[is_near]
    reaches_m = {each: ships[each].unit.reach_of(sensor) for each in set(observers.tolist())}
    reach_m = np.array([reaches_m[each] for each in observers.tolist()])
    if is_sonar(sensor):
        rate_per_s = sonar_rate_per_s(sensor, range_m, targets[SPEED][found], reach_m)
    else:
        rate_per_s = radar_rate_per_s(sensor, range_m, targets[ALT][found], reach_m)
    if sensor.kind == "esm":
        rate_per_s *= [sensor.can_notice(fleet.scene.labels[columns[each]].attributes) for each in found]
    detected = fleet.rng.standard_exponential(len(found)) < rate_per_s * dt_s * (targets[HEALTH][found] > 0)
    if not detected.any():
        return
    observers, found, range_m = observers[detected], found[detected], range_m[detected]
    truth = targets[:, found]
    beliefs = _with_errors(truth, np.maximum(range_m * sensor.error_share, _LEAST_ERROR_M), fleet.rng)
    for pair, (observer, target) in enumerate(zip(observers.tolist(), found.tolist(), strict=True)):
        ship, label = ships[observer], fleet.scene.labels[columns[target]]
        may_be_masked = label.domain != "air" and range_m[pair] > fleet.helm.read(SEA_ROOM, ship.column)
        if not (
            may_be_masked
            and fleet.chart.land_between(fleet.position(ship), (truth[LON, pair], truth[LAT, pair]))
        ):
            track = Track(fleet.now_s, *beliefs[pair], label.domain)  # pyright: ignore[reportCallIssue]
            yield ship, label, track, sensor.tells(label.kind, label.side, range_m[pair])


def _with_errors(truth: Any, error_m: Any, rng: np.random.Generator) -> list[list[float]]:
    """Return each target's position, altitude, error, heading and speed, as a sensor gives them."""
    east, north, turn, pace = rng.standard_normal((4, len(error_m)))
    lon, lat = shifted(truth[LON], truth[LAT], east * error_m, north * error_m)
    heading_deg = (truth[HEADING] + turn * _HEADING_ERROR_DEG) % 360
    speed = truth[SPEED] * (1 + pace * _SPEED_ERROR_SHARE)
    return np.array([lon, lat, truth[ALT], error_m, heading_deg, speed]).T.tolist()
