"""What ships tell each other and hear: contact reports, launches and explosions."""

import math

from ...federate import Contact, Detonation, Fire, PlainMap, distance_m, later_than
from .classes import is_sonar
from .fleet import Fleet
from .helm import LAT
from .scene import Label
from .state import Ship, Track
from .tactics import ALERT_S

_DATUM_ERROR_M = 6000.0
# A report of a vessel that is past these says nothing of where to look.
_FASTEST_VESSEL_M_PER_S, _VAGUEST_REPORT_M = 200.0, 1e6
# Reports still on their way when a target is hit would send escorts to hunt a wreck.
_HIT_ECHO_S = 120.0
_REPORTED = ("lon", "lat", "alt_m", "error_m", "heading_deg", "speed_m_per_s", "domain")


def note_detection(fleet: Fleet, ship: Ship, target: Label, track: Track, told: PlainMap) -> None:
    """Report a contact, and give the ship its track unless it is known to be harmless."""
    if _just_hit(fleet, target.id, track.domain):
        return
    belief = {name: getattr(track, name) for name in _REPORTED}
    ship.unit.report(target.id, **belief, **told)
    its_side = told["target_side"] or ship.unit.side_known_of(target.id)
    is_prey = target.id == ship.target or (ship.raids and target.kind == "merchant")
    if its_side and not (is_prey or fleet.hostile(ship.side, its_side) or ship.unit.may_engage(target.id)):
        ship.tracks.pop(target.id, None)
        return
    known = ship.tracks.get(target.id)
    ship.tracks[target.id] = track
    # A ship that holds a track already looks at it every minute.
    if (known is None or known.time_s < fleet.now_s - ALERT_S) and not ship.is_escaping:
        fleet.wake(ship)


def hear_contact(fleet: Fleet, contact: Contact, sent_s: float) -> None:
    """Escorts act on their side's reports of enemy vessels. A dived submarine hears none."""
    if contact.domain not in ("surface", "subsurface") or _just_hit(fleet, contact.target, contact.domain):
        return
    if abs(contact.speed_m_per_s or 0) > _FASTEST_VESSEL_M_PER_S or contact.error_m > _VAGUEST_REPORT_M:
        return
    place = contact.lon, contact.lat, contact.alt_m, contact.error_m
    motion = contact.heading_deg or 0.0, contact.speed_m_per_s or 0.0
    track = Track(min(sent_s, fleet.now_s), *place, *motion, contact.domain)
    friends = contact.side, *fleet.game.allies_of(contact.side)
    ranges_m = distance_m(contact.lon, contact.lat, *fleet.helm.state[: LAT + 1]).tolist()
    for (_, side), ships in fleet.warships().items():
        is_enemy = contact.target_side is None or fleet.hostile(side, contact.target_side)
        for ship in ships if side in friends else ():
            if ship.role == "escort" and (is_enemy or ship.target == contact.target):
                if ranges_m[ship.column] < ship.kit.concern_m or ship.target == contact.target:
                    _tell(fleet, ship, contact.target, track)
            elif contact.target in ship.tracks and not (
                is_enemy or ship.raids or ship.unit.may_engage(contact.target)
            ):
                del ship.tracks[contact.target]


def hear_launch(fleet: Fleet, fire: Fire) -> None:
    """A submarine runs from a torpedo that is fired at it within earshot."""
    ship = fleet.ships.get(fire.target or "")
    if not (ship and ship.role == "submarine" and fire.weapon == "torpedo"):
        return
    range_m = fleet.range_m(ship, (fire.lon, fire.lat))
    if any(is_sonar(each) and range_m <= each.range_m for each in ship.kit.sensors):
        ship.threat = fire.lon, fire.lat
        fleet.wake(ship)


def hear_hit(fleet: Fleet, burst: Detonation, struck: str) -> None:
    """A side takes its own hit for a kill. An enemy's torpedo hit shows escorts where to search."""
    fleet.hit_s = later_than(fleet.hit_s, fleet.now_s - _HIT_ECHO_S)
    if burst.weapon != "shell":
        fleet.hit_s[struck] = fleet.now_s
    for (_, side), ships in fleet.warships().items():
        for ship in ships:
            if side == burst.side and burst.weapon != "shell":
                if ship.role == "escort" or ship.id == burst.shooter:
                    ship.tracks.pop(struck, None)
            elif ship.role == "escort" and burst.weapon == "torpedo" and fleet.hostile(side, burst.side):
                stale_s = fleet.now_s - ship.unit.figures.stale_after_s - 1
                datum = Track(stale_s, burst.lon, burst.lat, 0.0, _DATUM_ERROR_M, 0.0, 0.0, "subsurface")
                _tell(fleet, ship, burst.shooter, datum)


def _just_hit(fleet: Fleet, target: str, domain: str) -> bool:
    return domain != "air" and fleet.hit_s.get(target, -math.inf) > fleet.now_s - _HIT_ECHO_S


def _tell(fleet: Fleet, ship: Ship, target: str, track: Track) -> None:
    known = ship.tracks.get(target)
    if known is None or known.time_s < track.time_s:
        ship.tracks[target] = track
        if len(ship.tracks) == 1:
            fleet.wake(ship)
