"""Tells the rest of the game what the aircraft have seen, and what their missiles have done."""

import zlib
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from ...federate import Detonation, Fire, PlainMap, Step, Unit, distance_m, shifted
from .briefing import radar_for
from .sky import Sky
from .state import Rows, Shot

_MISSILE_INFIX = "-missile-"


@dataclass
class Launch:
    """What must be known of a missile in flight, even once its shooter has gone."""

    munition: str
    shooter: str
    side: str
    weapon: str
    blast_m: float

    @property
    def shot(self) -> PlainMap:
        return {"shooter": self.shooter, "side": self.side, "weapon": self.weapon, "munition": self.munition}


def _columns(row: Any, *names: str) -> PlainMap:
    return {name: row[name].item() for name in names}


def _motion(row: Any) -> PlainMap:
    return {"heading_deg": float(row["heading_deg"]) % 360, "speed_m_per_s": float(row["speed_m_per_s"])}


def missile_id(shooter: str, number: int) -> str:
    return f"{shooter[:180]}{_MISSILE_INFIX}{number}"


def _launch(step: Step, sky: Sky, missile: Any, launches: dict[int, Launch]) -> None:
    unit = sky.roster[missile["shooter"]]
    weapon, kind = list(unit.type.weapons.items())[missile["weapon"]]
    in_use = {each.munition for each in launches.values()}
    # An earlier aircraft of this id, here or in another federate, may still have some in flight.
    ids = ((n, missile_id(unit.id, n)) for n in count(unit.state.get("fired", 0) + 1))
    number = next(n for n, id in ids if id not in in_use and not step.entity(id))
    unit.state["fired"], missile["serial"] = number, max(launches, default=0) + 1
    unit.spend(weapon)
    launch = Launch(missile_id(unit.id, number), unit.id, unit.side, weapon, kind.blast_m)
    launches[int(missile["serial"])] = launch
    at = {"lon": float(missile["launch_lon"]), "lat": float(missile["launch_lat"]), "alt_m": unit.alt_m}
    step.emit(Fire.model_validate(launch.shot | at | {"target": sky.id_at(int(missile["target"]))}))
    step.count(**{f"{unit.side}_air_missiles_fired": 1})


def report_missiles(step: Step, sky: Sky, status_before: Rows, launches: dict[int, Launch]) -> None:
    """Tell of each launch, flight and end, and hurt this federate's own aircraft."""
    status = sky.fight.missiles["status"]
    for index in ((status != status_before) | (status == Shot.FLYING.value)).nonzero()[0].tolist():
        missile = sky.fight.missiles[index]
        if status_before[index] == Shot.CARRIED:
            _launch(step, sky, missile, launches)
        launch, at = launches[int(missile["serial"])], _columns(missile, "lon", "lat", "alt_m")
        if status[index] == Shot.FLYING:
            labels: PlainMap = {"side": launch.side, "kind": "missile", "domain": "air"}
            step.publish(
                launch.munition, attributes={"name": launch.weapon}, **labels, **at, **_motion(missile)
            )
            continue
        del launches[int(missile["serial"])]
        if status_before[index] == Shot.FLYING:
            step.remove(launch.munition)
        struck = sky.id_at(int(missile["target"])) if status[index] == Shot.HIT else None
        effect = _columns(missile, "damage", "penetration")
        effect |= {"target": struck, "radius_m": launch.blast_m if struck else 0.0, "is_missile": True}
        burst = Detonation.model_validate(launch.shot | at | effect)
        step.emit(burst)
        if struck:
            step.count(**{f"{launch.side}_air_missile_hits": 1})
            for unit, share in sky.units.harm_from(burst):
                unit.hurt(share, burst)
                sky.fight.bodies[sky.row_of[unit.id]]["health"] = unit.health


def lose_inherited_missiles(step: Step) -> None:
    """After a restart, those in flight have lost their guidance, and miss."""
    for entity in step.own:
        if entity.kind == "missile":
            step.remove(entity.id)
            where = entity.model_dump(include={"side", "lon", "lat", "alt_m"})
            shooter = entity.id.rpartition(_MISSILE_INFIX)[0] or entity.id
            weapon = entity.attributes.get("name", entity.kind)
            step.emit(Detonation(shooter=shooter, weapon=weapon, munition=entity.id, **where))


def report_contacts(step: Step, sky: Sky, seed: int) -> None:
    fight, count = sky.fight, len(sky.roster)
    flying = fight.bodies["health"] > 0
    tracked = fight.pairs["tracked"][:count] & flying & flying[:count, None]
    sides = np.array([unit.side for unit in sky.roster])
    for side in dict.fromkeys(sides.tolist()) if tracked.any() else ():
        held = tracked & (sides == side)[:, None]
        for row in np.flatnonzero(held.any(axis=0)).tolist():
            observers, (lon, lat) = np.flatnonzero(held[:, row]), fight.bodies[["lon", "lat"]][row].tolist()
            ranges_m = distance_m(fight.bodies["lon"][observers], fight.bodies["lat"][observers], lon, lat)
            _report(step, sky, sky.roster[observers[ranges_m.argmin()]], row, float(ranges_m.min()), seed)


def _report(step: Step, sky: Sky, observer: Unit, row: int, range_m: float, seed: int) -> None:
    body, entity = sky.fight.bodies[row], sky.outsiders.entities.get(row - len(sky.fight.pilots))
    domain, target = "surface" if body["is_ship"] else "air", sky.id_at(row) or ""
    radar = radar_for(observer.type, domain)
    assert radar
    kind, side = (entity.kind, entity.side) if entity else (sky.roster[row].type.kind, sky.roster[row].side)
    known = radar.tells(kind, side, range_m)
    if observer.is_due_to_report(target, known["target_side"]):
        # The error has its own random numbers, so that a live fight is the very one that learning would fly.
        noise = np.random.default_rng([abs(seed), round(step.time * 1000), zlib.crc32(target.encode())])
        error_m = radar.error_share * range_m
        lon, lat = shifted(body["lon"], body["lat"], *noise.normal(0, error_m, 2))
        seen = {"error_m": error_m, "domain": domain} | _columns(body, "alt_m") | _motion(body)
        observer.report(target, float(lon), float(lat), **seen, **known)
