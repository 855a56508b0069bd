"""Which units a run lost, and to what."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from ..common.times import to_s, to_us
from ..model.acts import UMPIRED
from ..model.entities import MUNITION_KINDS
from ..model.events import Event
from ..model.frames import type_or_kind
from ..model.geodesy import distance_m
from ..spatial_store.database import position
from ..spatial_store.history import Lifetime
from ..spatial_store.reading import Run

LOSS_EVENTS = ("destroyed", UMPIRED)
# An owner hears of a blow at its next step. An older one is not what ended the unit.
_LONGEST_DYING_S = 300.0


class Loss(NamedTuple):
    time_s: float
    side: str
    kind: str
    entity: str
    lon: float | None
    lat: float | None
    weapon: str = ""
    shooter: str = ""
    type: str = ""  # or else its kind


class Blow(NamedTuple):
    time_s: float
    target: str | None
    place: tuple[float, float] | None
    radius_m: float
    weapon: str
    shooter: str
    munition: str | None
    event: Event

    def reaches(self, loss: Loss) -> bool:
        if self.target == loss.entity:
            return True
        # Where the unit was is known only for its last minutes.
        is_late = self.time_s >= loss.time_s - _LONGEST_DYING_S
        if not (is_late and self.place) or loss.lon is None or loss.lat is None:
            return False
        return bool(distance_m(*self.place, loss.lon, loss.lat) < self.radius_m)


def detonations_in(run: Run) -> list[Event]:
    """A shooter tells of a hit before the defences have had their turn. Here one that they stopped is a miss."""
    found, hits = (
        list[Event](),
        defaultdict[str, list[int]](list),
    )  # their places, by shot
    for event in run.events(("detonation", "intercepted")):
        shot = event.data.get("munition") or [event.data.get(key) for key in ("shooter", "weapon", "target")]
        places = hits[str(shot)]
        if event.kind == "detonation":
            places += [len(found)] if event.data.get("target") else []
            found.append(event)
        elif places:
            stopped = found[place := places.pop()]
            found[place] = stopped._replace(data=stopped.data | {"target": None, "radius_m": 0.0})
    return found


def blows_in(detonations: Iterable[Event]) -> list[Blow]:
    blows = []
    for event in detonations:
        data = event.data
        target, radius_m = data.get("target"), data.get("radius_m")
        if (target or radius_m) and data.get("damage") != 0:
            place = None if event.lon is None or event.lat is None else (event.lon, event.lat)
            reach_m = radius_m if place and isinstance(radius_m, int | float) else 0.0
            weapon, shooter = str(data.get("weapon", "weapon")), event.entity or ""
            blows.append(
                Blow(
                    to_s(event.time_us), target, place, reach_m, weapon, shooter, data.get("munition"), event
                )
            )
    return blows


def find_losses(run: Run, lives: Sequence[Lifetime], blows: Sequence[Blow]) -> list[Loss]:
    """Return a run's losses, each with its cause if that is known."""
    wrecks = {
        life: Loss(seconds, side, kind, entity, *position(point)[:2])
        for life, seconds, side, kind, entity, point in run.database.query(
            "SELECT life, sim_time, side, kind, entity_id, geom FROM entity_states WHERE id IN "
            "(SELECT min(id) FROM entity_states WHERE run_id = ? AND health <= 0 GROUP BY life) ORDER BY id",
            run.id,
        )
    }
    losses = losses_among(lives, wrecks, list(run.events(LOSS_EVENTS)))
    return [loss if loss.weapon else _with_last_blow(loss, blows) for loss in losses]


def losses_among(
    lives: Sequence[Lifetime], wrecks: Mapping[int, Loss], events: Sequence[Event]
) -> list[Loss]:
    """A unit is lost when its owner first logs it as destroyed, or else when its health first reaches 0.

    ``wrecks`` has the latter, by life. One that the umpire destroys is not lost, and one that the umpire mends
    can be lost again.
    """
    owners = {each.number: each.description.owner for each in lives}
    types = {each.number: type_or_kind(each.description) for each in lives}
    umpired = {(each.source, each.time_us) for each in events if each.kind == UMPIRED}
    losses = {
        life: each._replace(type=types.get(life, each.kind))
        for life, each in wrecks.items()
        if (owners.get(life), to_us(each.time_s)) not in umpired
    }
    lives_of: defaultdict[str | None, list[Lifetime]] = defaultdict(list)
    for life in lives:
        lives_of[life.description.id].append(life)
    logged, earlier = set[int](), list[Loss]()
    for event in events:
        seconds = to_s(event.time_us)
        life = next((each for each in reversed(lives_of[event.entity]) if each.created_s <= seconds), None)
        if life and event.kind == UMPIRED and life.number in logged:
            logged.remove(life.number)
            earlier.append(losses.pop(life.number))
        if life is None or event.kind == UMPIRED or life.number in logged:
            continue
        logged.add(life.number)
        unit = life.description
        loss = losses.get(life.number, Loss(seconds, unit.side, unit.kind, unit.id, event.lon, event.lat))
        if weapon := event.data.get("weapon"):
            loss = loss._replace(weapon=str(weapon), shooter=str(event.data.get("shooter") or ""))
        losses[life.number] = loss._replace(time_s=min(seconds, loss.time_s), type=types[life.number])
    units = (loss for loss in (*earlier, *losses.values()) if loss.kind not in MUNITION_KINDS)
    return sorted(units, key=attrgetter("time_s"))


def _with_last_blow(loss: Loss, blows: Sequence[Blow]) -> Loss:
    """Name the last direct hit or blast that reached a unit just before its loss, since its owner did not."""
    end = bisect_right(blows, loss.time_s, key=attrgetter("time_s"))
    start = bisect_left(blows, loss.time_s - _LONGEST_DYING_S, key=attrgetter("time_s"))
    last = next((blow for blow in reversed(blows[start:end]) if blow.reaches(loss)), None)
    return loss._replace(weapon=last.weapon, shooter=last.shooter) if last else loss
